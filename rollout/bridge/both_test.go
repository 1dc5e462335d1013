package bridge_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haldane-dev/haldane/rollout/bridge"
)

func TestOneServiceReachesTwoVersionsByTheirPortsName(t *testing.T) {
	version := func(hash, name string, number int32) bridge.Version {
		return bridge.Version{Hash: hash, Labels: map[string]string{"app": "shop"}, Ports: []bridge.ContainerPort{{Name: name, Number: number, Protocol: "TCP"}}}
	}
	spec := corev1.ServiceSpec{Selector: map[string]string{"app": "shop"}, Ports: []corev1.ServicePort{{Port: 80, Protocol: "TCP", TargetPort: intstr.FromInt32(9090)}}}
	for _, c := range []struct {
		old, next bridge.Version
		target    string
	}{
		{version("a", "", 9090), version("b", "", 9090), "9090"},
		{version("a", "http", 8080), version("b", "http", 9090), "http"},
		{version("a", "", 8080), version("b", "", 9090), ""},
	} {
		app := bridge.App{Main: []bridge.Version{c.old}, Next: c.next}
		ports, unreachable := bridge.PortsForBoth(bridge.Read(&metav1.ObjectMeta{}, &spec), spec.Ports, app, c.next, c.old)
		if assert.Equal(t, c.target == "", unreachable != nil, c) && c.target != "" {
			assert.Equal(t, c.target, ports[0].TargetPort.String())
		}
	}
}
