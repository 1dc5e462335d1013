package groups

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/bridge"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/policy"
)

func (s Services) shares() bool {
	return s.app.Canary != nil && policy.SharesService(s.app.Canary, s.app.Settings)
}

func (s Services) ports(users *cluster.Service, role rollout.Role) []corev1.ServicePort {
	if role != cluster.SharedRole {
		return s.app.PortsFor(users, role)
	}
	ports, _ := s.sharedPorts(users)
	return ports
}

func (s Services) sharedPorts(users *cluster.Service) (ports []corev1.ServicePort, unreachable *corev1.ServicePort) {
	app := s.app.Versions()
	return bridge.PortsForBoth(users.Bridge, users.Ports, app, app.Next, bridge.VersionOf(s.app.Approved))
}

// unshareable says why one Service cannot reach both the canary and the control, where it has to.
func (s Services) unshareable() rollout.Cause {
	users := s.users()
	// Only a bridged Service has targets that differ between the versions.
	if users == nil || users.Bridge.Note == nil || s.app.Main == nil || !s.shares() {
		return rollout.Cause{}
	}
	if _, port := s.sharedPorts(users); port != nil {
		return rollout.Because(rollout.ReasonRouteUnusable, "nginx reaches the canary and the control through one Service, but port %d of Service %s "+
			"targets a different container port in each version; give that port the same name in both, or set spec.controlUpTo to 0 for this release", port.Port, s.Users)
	}
	return rollout.Cause{}
}
