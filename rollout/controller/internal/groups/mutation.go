package groups

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// checkMutations refuses a canary that other webhooks would make run something else than its revision, since main
// would then get what was never judged. It asks by a dry run.
func checkMutations(ctx context.Context, a *cluster.App, action rollout.ScaleGroup, probe *unstructured.Unstructured) error {
	if action.Role != rollout.Canary {
		return nil
	}
	// The dry run's answer takes the place of the probe's fields.
	text, _ := probe.MarshalJSON() // plain data always encodes
	var sent unstructured.Unstructured
	if err := sent.UnmarshalJSON(text); err != nil {
		return err
	}
	if Find(a, action.Role) != nil {
		probe.SetName(workload.GroupName(a.Name, "dry-run"))
	}
	if err := a.Client.Create(ctx, probe, client.DryRunAll); err != nil {
		return err
	}
	// A webhook may well put the Deployment's own name in the template.
	asMain := func(object *unstructured.Unstructured) workload.Template {
		return workload.Template(strings.ReplaceAll(string(workload.TemplateOf(object.Object)), probe.GetName(), a.Name))
	}
	if what := asMain(&sent).Overridden(asMain(probe)); what != "" {
		return cluster.Refusal("another admission webhook changes " + what + " in the canary, so main would not run the version that was judged; " +
			"apply the Deployment again so that it gets the same change, or configure that webhook to skip the canary")
	}
	return nil
}
