package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/cli/survey"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
)

const nameAStore = "name the store with --prometheus URL, say through kubectl port-forward, or with --providers FILE"

// analyses tries each distinct analysis once, and its traffic in the first phase that gives it a share.
func (c *checker) analyses(ctx context.Context, s subject) (found []finding) {
	size, _ := policy.SizeOf(s.Deployment.Spec.Strategy, s.Replicas()) // the API server has validated it
	tried, phases := map[string]bool{"": true}, rollout.Plan(s.settings.Policy, size)
	for i, phase := range phases {
		if name := phase.Rules.Analysis; !tried[name] {
			tried[name] = true
			if j := slices.IndexFunc(phases, func(p rollout.Phase) bool { return p.Rules.Analysis == name && p.Achieved > 0 }); j >= 0 {
				phase = phases[j]
			}
			found = append(found, c.analysis(ctx, s, s.settings.Analyses[i], phase)...)
		}
	}
	if len(tried) == 1 {
		return []finding{passed("analysis", "there is none, so no metric decides")}
	}
	if c.daemon.Deployment != nil && c.daemon.Flag("prometheus")+c.daemon.Flag("providers") == "" {
		found = append(found, failed("analysis", "the daemon has no metrics store", "upgrade the chart with --set prometheus=URL"))
	}
	return found
}

func (c *checker) analysis(ctx context.Context, s subject, spec v1alpha1.PhaseAnalysis, phase rollout.Phase) []finding {
	const check = "analysis"
	var unread error
	args, lookup := policy.CanaryArguments(s.canary, spec), func(name string) *v1alpha1.AnalysisTemplate {
		template, err := c.template(ctx, s.canary.Namespace, name)
		unread = errors.Join(unread, err)
		return template
	}
	templates, err := template.Resolve(spec.Templates, args, lookup)
	switch {
	case unread != nil:
		return []finding{unchecked(check, unread)}
	case err != nil:
		return []finding{failed(check, err.Error(), "create the template, or mend analysis.templates and analysis.args")}
	case len(s.Pods) == 0:
		return []finding{skipped(check, "no pod of the Deployment runs, so there is nothing to query", "check again once one does")}
	}
	trial, err := s.Try(ctx, c.store, templates, template.Trusted(spec.Templates, args, lookup))
	if err != nil {
		return []finding{failed(check, err.Error(), "mend the templates")}
	}
	var found []finding
	for _, metric := range trial.Metrics {
		found = append(found, query(metric, c.store))
	}
	return append(found, s.traffic(trial, phase)...)
}

// template looks where the daemon will, once the files are applied. A built-in one is nil.
func (c *checker) template(ctx context.Context, namespace, name string) (*v1alpha1.AnalysisTemplate, error) {
	if c.files != nil {
		for _, manifest := range c.files.Templates {
			if t := manifest.Object; t.Name == name && (t.Namespace == "" || t.Namespace == namespace) {
				if t = t.DeepCopy(); t.Kind != config.ClusterTemplateKind {
					t.Namespace = namespace
				}
				return t, nil
			}
		}
	}
	var own v1alpha1.AnalysisTemplate
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &own); err == nil || client.IgnoreNotFound(err) != nil {
		return &own, err
	}
	var shared v1alpha1.ClusterAnalysisTemplate
	err := c.Get(ctx, client.ObjectKey{Name: name}, &shared)
	switch {
	case err == nil:
		return &v1alpha1.AnalysisTemplate{ObjectMeta: shared.ObjectMeta, Spec: shared.Spec}, nil
	case template.BuiltIn(name) != nil:
		return nil, nil // a namespace's role cannot read the cluster's templates, and few take such a name
	}
	return nil, client.IgnoreNotFound(err)
}

func query(m survey.TriedMetric, store *survey.Store) finding {
	const check = "query"
	spoilt := failed
	if m.Advisory {
		spoilt = warned
	}
	switch {
	case m.Untried:
		return skipped(check, m.Name+": its metrics store is not known here", nameAStore)
	case m.Failure != nil && store.Borrowed:
		return spoilt(check, m.Name+": "+m.Failure.Error(), "mend the query or the daemon's address; if only you cannot reach it, "+nameAStore)
	case m.Failure != nil:
		return spoilt(check, m.Name+": "+m.Failure.Error(), "mend the query, or the store's address and credentials")
	case m.Problem != "":
		return spoilt(check, m.Name+": "+m.Problem,
			"have the pods scraped and send them some requests, or mend the names in template "+m.Template+"; `haldane init` finds those that exist")
	case m.Shared:
		return passed(check, m.Name+" has data")
	case m.Asked == 0:
		return passed(check, m.Name+": the store has its metrics; the groups' own series come with a rollout")
	case m.Pods < m.Asked:
		return warned(check, fmt.Sprintf("%s: only %d of %d pods have data", m.Name, m.Pods, m.Asked), "check that each is scraped, and gets requests")
	}
	return passed(check, fmt.Sprintf("%s has data from %s", m.Name, cli.Count(m.Pods, "pod")))
}

func (s subject) traffic(trial survey.Trial, phase rollout.Phase) []finding {
	const check = "traffic"
	slowest, counted := trial.Slowest()
	share := phase.Achieved.Float() / 100
	if !counted || share == 0 {
		return nil
	}
	rate := survey.PerSecond(slowest.Rate)
	if !trial.Starved(share) {
		wait := time.Duration(slowest.LeastRequests / (slowest.Rate * share) * float64(time.Second))
		return []finding{passed(check, fmt.Sprintf("at %s, %s takes %s to serve the %.0f that %s needs", rate, phase.Name, duration.HumanDuration(wait), slowest.LeastRequests, slowest.Name))}
	}
	return []finding{warned(check,
		fmt.Sprintf("at %s, %s serves %.0f in its %s, and %s needs %.0f or more to pass", rate, phase.Name,
			slowest.Rate*share*trial.MaxDuration.Seconds(), duration.HumanDuration(trial.MaxDuration), slowest.Name, slowest.LeastRequests),
		"start at a higher percentage, raise maxDuration or the tolerance, or set analysis.onInconclusive: advance")}
}
