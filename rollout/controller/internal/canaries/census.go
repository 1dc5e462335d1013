package canaries

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/fleet"
)

// CensusDelay gathers a burst of changes into one pass over the fleet.
const CensusDelay = time.Second

// ReportPolicies writes the status of each policy. Every shard watches every app, and so comes to the same counts.
func ReportPolicies(ctx context.Context, c *cluster.Cluster) error {
	policies, censuses := cluster.ByAge(c.CanaryPolicies.All()), map[*fleet.Policy]*fleet.Census{}
	if len(policies) == 0 {
		return nil
	}
	for _, p := range policies {
		censuses[p] = &fleet.Census{Policy: p}
	}
	for _, d := range c.Deployments.All() {
		app, _ := c.Selected(d, policies)
		if len(app.Policies) == 0 || d.DeletionTimestamp != nil {
			continue
		}
		var canary *v1alpha1.FilledIn
		if oldest := cluster.Oldest(c.Canaries.ByKey(cluster.OfDeployment(d.Namespace, d.Name))); oldest != nil {
			canary = oldest.FilledIn
		}
		for _, p := range app.Policies {
			censuses[p].Count(app, canary)
		}
	}
	var errs []error
	for _, p := range policies {
		updated := p.DeepCopy()
		if updated.Status = censuses[p].Status(time.Now()); equality.Semantic.DeepEqual(p.Status, updated.Status) {
			continue
		}
		if err := c.NewClient("").UpdateStatus(ctx, updated); err != nil {
			errs = append(errs, fmt.Errorf("reporting on %s %s: %w", fleet.Kind, p.Name, err))
		}
	}
	return errors.Join(errs...)
}
