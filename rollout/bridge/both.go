package bridge

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// PortsForBoth is PortsFor for a Service over the pods of two versions. It names the first port that no one target reaches in both.
func PortsForBoth(s Service, ports []corev1.ServicePort, app App, x, y Version) (both []corev1.ServicePort, unreachable *corev1.ServicePort) {
	both = PortsFor(s, ports, app, x)
	for i, other := range PortsFor(s, ports, app, y) {
		port := &both[i]
		inX, inY := x.declared(port.TargetPort, port.Protocol), y.declared(other.TargetPort, other.Protocol)
		switch number := x.number(port.TargetPort, port.Protocol); {
		case port.TargetPort == other.TargetPort:
		case inX.Name != "" && inX.Name == inY.Name:
			port.TargetPort = intstr.FromString(inX.Name)
		case number != 0 && number == y.number(other.TargetPort, other.Protocol):
			port.TargetPort = intstr.FromInt32(number)
		default:
			unreachable = cmp.Or(unreachable, port)
		}
	}
	return both, unreachable
}
