package kubelet

import (
	"crypto/tls"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-dev/haldane/lab/internal/shop"
)

// conduct keeps a pod's shop behaving as configured, plus the disturbances that match the pod.
type conduct struct {
	changed chan struct{}

	mu         sync.Mutex
	configured shop.Behaviour
	changes    []func(*shop.Behaviour)
	current    shop.Behaviour
	server     *shop.Shop
}

func newConduct() *conduct { return &conduct{changed: make(chan struct{}, 1)} }

func (c *conduct) attach(server *shop.Shop, configured shop.Behaviour) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.server, c.configured = server, configured
	c.apply()
}

func (c *conduct) disturb(changes []func(*shop.Behaviour)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changes = changes
	if c.server != nil {
		c.apply()
	}
}

func (c *conduct) apply() {
	c.current = c.configured
	for _, change := range c.changes {
		change(&c.current)
	}
	c.server.Set(c.current)
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *conduct) shop() *shop.Shop {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.server
}

func (c *conduct) behaviour() shop.Behaviour {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current
}

// runShop serves until the shop crashes or is told to stop.
func (c *container) runShop(env map[string]string) *corev1.ContainerStateTerminated {
	configured, err := shop.Configure(c.spec.Image, env)
	if err != nil {
		return exited(1, err.Error())
	}
	ports := []uint16{shop.Port}
	for _, port := range c.spec.Ports {
		if port.ContainerPort != shop.TLSPort {
			ports = append(ports, uint16(port.ContainerPort))
		}
	}
	server := shop.New(c.pod.Name, configured)
	c.conduct.attach(server, configured)
	listener := c.kubelet.options.Proxy.listen(c.ip, ports)
	defer func() { _ = listener.Close() }() // a crash may come before Serve has taken it
	go server.Serve(listener)
	secure := c.kubelet.options.Proxy.listen(c.ip, []uint16{shop.TLSPort})
	defer func() { _ = secure.Close() }()
	go server.Serve(tls.NewListener(secure, &tls.Config{Certificates: []tls.Certificate{c.kubelet.options.Certificate}, NextProtos: []string{"h2", "http/1.1"}}))
	defer server.Kill()

	if crash := c.supervise(time.Now(), c.conduct.behaviour, c.conduct.changed); crash != "" {
		return crashed(crash)
	}
	if configured.UnreadyWhenStopping && c.spec.ReadinessProbe != nil {
		c.status.Ready = false
		c.report()
	}
	grace, cancel := c.preStop()
	defer cancel()
	if server.Shutdown(grace) != nil {
		return exited(exitKilled, "")
	}
	return exited(0, "")
}
