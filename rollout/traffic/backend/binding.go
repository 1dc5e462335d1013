package backend

import "strings"

// Binding is what a TargetGroupBinding says. The AWS Load Balancer Controller makes one once a listener's rule has a Service's
// target group, and deletes it once no rule has.
type Binding struct {
	Service string
	// Registered says that the controller has registered the Service's pods or nodes. Where pods have its readiness gate, they are healthy too.
	Registered bool
}

// Bind reads a TargetGroupBinding. The controller names its own after their target groups, and any other belongs to no Ingress.
func (p *Policy) Bind(spec map[string]any, observed bool) {
	if ref, _ := spec["serviceRef"].(object); strings.HasPrefix(p.Name, "k8s-") {
		p.Binding = &Binding{text(ref, "name"), observed}
		p.Targets = []Target{{Namespace: p.Namespace, Service: p.Binding.Service}}
	}
}

// Bound has each Service that has a target group, and whether all of those have their targets.
func Bound(policies []*Policy) map[string]bool {
	bound := map[string]bool{}
	for _, p := range policies {
		if b := p.Binding; b != nil && p.DeletionTimestamp == nil {
			others, found := bound[b.Service]
			bound[b.Service] = b.Registered && (others || !found)
		}
	}
	return bound
}
