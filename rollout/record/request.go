package record

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// Request returns the analysis of one phase that has begun serving. It depends on the Rollout alone,
// so whoever runs it against the same metrics reaches the same verdict.
func Request(r *v1alpha1.Rollout, phase int) analysis.Request {
	status := r.Status.Phases[phase]
	request := analysis.Request{
		Namespace: r.Namespace,
		Start:     status.ServingAt.Time,
		Phases:    len(r.Status.Phases) - 1,
		Canary:    analysis.Group{Namespace: r.Namespace, ReplicaSets: []string{status.ReplicaSets.Canary}, Created: r.Status.StartedAt.Time},
	}
	if control := status.ReplicaSets.Control; control != "" {
		request.Control = analysis.Group{Namespace: r.Namespace, ReplicaSets: []string{control}, Created: r.Status.StartedAt.Time}
	}
	if main := status.ReplicaSets.Main; len(main) > 0 {
		request.Main = analysis.Group{Namespace: r.Namespace, ReplicaSets: main}
	}
	for _, template := range r.Spec.Templates {
		if template.Analysis == status.Rules.Analysis {
			request.Templates = append(request.Templates, v1alpha1.AnalysisTemplate{
				ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: template.Name}, Spec: template.Spec,
			})
			// The copies that an earlier release made are not marked, so their rollouts end as they began.
			if !template.Confined {
				request.Trusted = append(request.Trusted, template.Name)
			}
		}
	}
	return request
}
