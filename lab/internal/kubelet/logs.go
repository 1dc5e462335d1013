package kubelet

import (
	"cmp"
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// printed is the log of a container's present run, and of the one before.
type printed struct{ present, previous string }

func (c *container) beginLog() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.printed[c.spec.Name] = printed{"starting " + c.spec.Image + "\n", c.printed[c.spec.Name].present}
}

func (c *container) endLog(exit *corev1.ContainerStateTerminated, env map[string]string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if log := c.printed[c.spec.Name]; exit.Reason == "Error" {
		log.present += cmp.Or(env["SHOP_LAST_WORDS"], "crashing, as this version does") + "\n"
		c.printed[c.spec.Name] = log
	}
}

// logOf is what a program has written to its file, or else what the container is taken to have printed.
func (w *worker) logOf(container string, previous bool) (log string, found bool) {
	file := filepath.Join(w.kubelet.options.Dir, logName(w.pod.Namespace, w.pod.Name))
	if text, err := os.ReadFile(file); err == nil && container == w.pod.Spec.Containers[0].Name && !previous {
		return string(text), true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	logs := w.printed[container]
	// While a container waits to be restarted, its last run counts as both.
	if log = logs.present; previous && w.statuses[container].State.Waiting == nil {
		log = logs.previous
	}
	return log, log != ""
}

func (k *Kubelet) workerOf(namespace, pod string) *worker {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, w := range k.workers {
		if w.pod.Namespace == namespace && w.pod.Name == pod {
			return w
		}
	}
	return nil
}

// serveLogs answers the API server for `kubectl logs`, with what has been printed so far. It knows --previous and --tail.
func (k *Kubelet) serveLogs() *httptest.Server {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		pod := k.workerOf(r.PathValue("namespace"), r.PathValue("pod"))
		if pod == nil {
			http.NotFound(w, r)
			return
		}
		log, found := pod.logOf(r.PathValue("container"), r.FormValue("previous") == "true")
		if !found {
			http.Error(w, "the container has had no such run", http.StatusBadRequest)
			return
		}
		lines := slices.Collect(strings.Lines(log))
		if tail, err := strconv.Atoi(r.FormValue("tailLines")); err == nil {
			lines = lines[max(0, len(lines)-tail):]
		}
		_, _ = io.WriteString(w, strings.Join(lines, ""))
	})
	server := httptest.NewUnstartedServer(routes)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{k.options.Certificate}}
	server.StartTLS()
	return server
}

func logName(namespace, pod string) string { return filepath.Base(namespace + "_" + pod + ".log") }

// warn gives the pod an event, once for each container and reason.
func (c *container) warn(reason, message string) {
	_, _ = c.kubelet.options.Client.Events(c.pod.Namespace).Create(c.needed, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: strings.ToLower(string(c.pod.UID) + "." + c.spec.Name + "." + reason)},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: c.pod.Namespace, Name: c.pod.Name, UID: c.pod.UID},
		Type:           corev1.EventTypeWarning, Reason: reason, Message: message, Count: 1, LastTimestamp: metav1.Now(),
	}, metav1.CreateOptions{}) // a real kubelet drops events too
}
