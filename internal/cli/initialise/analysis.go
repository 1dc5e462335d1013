package initialise

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli/survey"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// anyOfInterest selects one series for each counter and histogram that a proposal could use.
const anyOfInterest = `{__name__=~".*request.*|http_server_duration.*|django_http_responses.*|response_total|grpc_server_hand.*|container_memory_working_set_bytes",le=~"\\+Inf|"}`

// labelPairs are the usual names for a pod's namespace and name, from scrape configs old and new and from OpenTelemetry.
func labelPairs() [][2]string {
	return [][2]string{{"namespace", "pod"}, {"kubernetes_namespace", "kubernetes_pod_name"}, {"k8s_namespace_name", "k8s_pod_name"}, {"namespace", "pod_name"}, {"k8s.namespace.name", "k8s.pod.name"}}
}

// chooseAnalysis keeps each proposal all of whose queries have data.
func (d *draft) chooseAnalysis(ctx context.Context, store *survey.Store) error {
	const byHand = "so each phase waits until a person advances it"
	switch {
	case store == nil:
		d.warn("analysis", "No metrics store is known, %s. Name one with --prometheus URL.", byHand)
		return nil
	case len(d.app.Pods) == 0:
		d.warn("analysis", "No pod runs whose metrics could be found, %s.", byHand)
		return nil
	}
	proposals, err := d.findProposals(ctx, store)
	if err != nil {
		return err
	}
	if d.canary.Spec.Traffic != nil && d.canary.Spec.Traffic.Traefik != nil {
		proposals = append(proposals, proposal{template: "traefik", fallback: true, about: "Traefik's counts of the requests to each group"})
	}
	if d.canary.Spec.Traffic != nil && d.canary.Spec.Traffic.Nginx != nil {
		// The Prometheus Operator renames the labels that it sets itself.
		for _, args := range []map[string]string{nil, {"serviceLabel": "exported_service", "namespaceLabel": "exported_namespace"}} {
			proposals = append(proposals, proposal{template: "ingress-nginx", args: args, fallback: true, about: "nginx's counts of the requests to the canary and to main, with no control"})
		}
	}
	slices.SortStableFunc(proposals, func(a, b proposal) int { return a.rank() - b.rank() })
	for _, p := range proposals {
		if p.fallback && d.canary.Spec.Analysis != nil {
			continue
		}
		if err := d.adopt(ctx, store, p); err != nil {
			return err
		}
	}
	if d.canary.Spec.Analysis == nil {
		d.warn("analysis", "The store has no metrics of requests or memory for the pods, %s. Have them scraped, with the labels namespace and pod, and send them some requests.", byHand)
	}
	return nil
}

func (d *draft) findProposals(ctx context.Context, store *survey.Store) (all []proposal, err error) {
	for _, pair := range labelPairs() {
		dotted := strings.Contains(pair[1], ".")
		answer, err := store.Fetch(ctx, d.app.Query(providers.Counter, anyOfInterest, providers.PromQL, v1alpha1.SeriesLabels{Namespace: &pair[0], Pod: pair[1]}))
		if err != nil && !dotted { // Prometheus 2 refuses a name with dots
			return nil, err
		}
		// The app's series and the kubelet's often come from different scrape configs.
		for _, p := range propose(answer.Series, pair, d.app.Deployment) {
			if !slices.ContainsFunc(all, func(earlier proposal) bool { return earlier.template == p.template }) {
				all = append(all, p)
			}
		}
	}
	// In Istio's ambient mode the series are a waypoint's, and name only the Deployment.
	query := d.app.Query(providers.Counter, `istio_requests_total{reporter="waypoint"}`, providers.PromQL, v1alpha1.SeriesLabels{
		Namespace: new("destination_workload_namespace"), Pod: "pod", Group: &v1alpha1.GroupLabel{Name: "destination_workload", Main: d.app.Deployment.Name},
	})
	query.Trusted = true
	answer, err := store.Fetch(ctx, query)
	if len(answer.Series) > 0 {
		all = append(all, proposal{template: "istio-ambient", fallback: true, about: "errors and latency as the waypoint sees them"})
	}
	return all, err
}

func (d *draft) adopt(ctx context.Context, store *survey.Store, p proposal) error {
	names, args := []string{p.template}, policy.CanaryArguments(&d.canary, v1alpha1.PhaseAnalysis{Args: p.args})
	templates, err := template.Resolve(names, args, func(string) *v1alpha1.AnalysisTemplate { return p.own })
	if err != nil {
		return err
	}
	trial, err := d.app.Try(ctx, store, templates, template.Trusted(names, args))
	if err != nil {
		return err
	}
	for _, metric := range trial.Metrics {
		if metric.Problem != "" {
			d.note("analysis", "Template %s is left out: %s.", p.template, metric.Problem)
		}
		if metric.Problem != "" || metric.Failure != nil {
			return metric.Failure
		}
	}
	spec := &d.canary.Spec
	if spec.Analysis == nil {
		spec.Analysis = &v1alpha1.Analysis{Args: map[string]string{}}
	}
	spec.Analysis.Templates = append(spec.Analysis.Templates, p.template)
	for _, name := range slices.Sorted(maps.Keys(p.args)) {
		spec.Analysis.Args[p.template+"."+name] = p.args[name]
	}
	if p.own != nil {
		d.template = p.own
	}
	d.trial.Metrics = append(d.trial.Metrics, trial.Metrics...)
	d.note("analysis", "%s compares %s.", p.template, p.about)
	if p.template == "resources" && spec.Service != "" {
		d.warn("analysis", "No metric counts the app's errors, so a version that fails its requests could pass.")
	}
	if p.own == nil && !strings.Contains(strings.Join(d.notes["analysis"], ""), "haldane template") {
		d.note("analysis", "`haldane template show %s` lists its tolerances and durations, which args can change.", p.template)
	}
	return nil
}
