package check

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/cli/survey"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/status"
)

const nameAStore = "specify the metrics store with --prometheus URL (for example, through kubectl port-forward) or with --providers FILE"

// analyses tries each distinct analysis once, and forecasts a release from what they read.
func (c *checker) analyses(ctx context.Context, s subject) (found []finding) {
	tried, all := map[string]bool{"": true}, survey.Trial{}
	for i, rules := range s.settings.Policy.Rules {
		if !tried[rules.Analysis] {
			tried[rules.Analysis] = true
			trial, findings := c.analysis(ctx, s, s.settings.Analyses[i])
			found, all.Metrics = append(found, findings...), append(all.Metrics, trial.Metrics...)
		}
	}
	found = append(found, c.traffic(ctx, s, all)...)
	if len(tried) == 1 && !s.settings.Auto {
		return []finding{passed("analysis", "the Canary has no analysis, so no metrics are checked")}
	}
	if c.daemon.Deployment != nil && c.daemon.Flag("prometheus")+c.daemon.Flag("providers") == "" {
		found = append(found, failed("analysis", "the daemon has no metrics store", "upgrade the chart with --set prometheus=URL"))
	}
	return found
}

func (c *checker) analysis(ctx context.Context, s subject, spec v1alpha1.PhaseAnalysis) (trial survey.Trial, found []finding) {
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
		return trial, []finding{unchecked(check, unread)}
	case errors.Is(err, template.ErrAuto):
		return trial, nil // fillIn has said why it has not looked
	case err != nil:
		return trial, []finding{failed(check, err.Error(), "create the template, or fix analysis.templates and analysis.args")}
	case len(s.Pods) == 0:
		return trial, []finding{skipped(check, "the Deployment has no running pod, so there is nothing to query", "check again when a pod is running")}
	}
	trial, err = s.Try(ctx, c.store, templates, template.Trusted(spec.Templates, args, lookup))
	if err != nil {
		return trial, []finding{failed(check, err.Error(), "fix the templates")}
	}
	for _, metric := range trial.Metrics {
		found = append(found, query(metric, c.store))
	}
	return trial, found
}

// template looks where the daemon will, once the files are applied. A built-in one is nil.
func (c *checker) template(ctx context.Context, namespace, name string) (*v1alpha1.AnalysisTemplate, error) {
	if template.IsChosen(name) {
		return nil, nil
	}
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
	case template.BuiltIn(name) != nil || name == template.Auto:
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
		return skipped(check, m.Name+": this command does not know its metrics store", nameAStore)
	case m.Failure != nil && store.Borrowed:
		return spoilt(check, m.Name+": "+m.Failure.Error(), "fix the query or the daemon's address; if the daemon can reach the store and you cannot, "+nameAStore)
	case m.Failure != nil:
		return spoilt(check, m.Name+": "+m.Failure.Error(), "fix the query, or the store's address and credentials")
	case m.Problem != "":
		return spoilt(check, m.Name+": "+m.Problem,
			"make sure that the pods are scraped and get some requests, or fix the names in template "+m.Template+
				"; to find the app's metrics, run `haldane init DEPLOYMENT`")
	case m.Shared:
		return passed(check, m.Name+" has data")
	case m.Asked == 0:
		return passed(check, m.Name+": the store has its metrics; the canary's and the control's series appear during a rollout")
	case m.Pods < m.Asked:
		return warned(check, fmt.Sprintf("%s: only %d of %d pods have data", m.Name, m.Pods, m.Asked), "check that each pod is scraped and gets requests")
	}
	return passed(check, fmt.Sprintf("%s has data from %s", m.Name, cli.Count(m.Pods, "pod")))
}

func (c *checker) traffic(ctx context.Context, s subject, trial survey.Trial) []finding {
	const check = "traffic"
	load, counted := trial.Load()
	if !counted {
		return nil
	}
	resolved := policy.Resolve(s.canary, s.settings, &s.Deployment.Spec, func(name string) *v1alpha1.AnalysisTemplate {
		template, _ := c.template(ctx, s.canary.Namespace, name) // analysis has told of any error
		return template
	})
	if !resolved.Problem.IsZero() {
		return nil
	}
	size, _ := policy.SizeOf(s.Deployment.Spec.Strategy, s.Replicas()) // the API server has validated it
	forecast := resolved.Forecast(size, load)
	message := fmt.Sprintf("at %s, %s", status.PerSecond(load.Rate), forecast.Describe())
	if forecast.Overdue != "" {
		return []finding{warned(check, message, "raise the percentages, maxDuration or the tolerance, or set analysis.onInconclusive: advance")}
	}
	if forecast.Slow {
		return []finding{warned(check, message, "for a faster verdict, raise the last percentage or the tolerance")}
	}
	return []finding{passed(check, message)}
}
