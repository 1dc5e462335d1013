// Package template says what an AnalysisTemplate means. [Resolve] finds templates by name, the built-in ones too;
// [Bind] fills in their arguments; and [Parse] puts one in the judge's terms, with its defaults. [Validate] checks a
// template whose arguments are not known yet. Nothing here reads a cluster or a metrics store.
package template

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

const (
	defaultMinDuration = 5 * time.Minute
	maxTemplateMetrics = 50
)

// Parsed is an AnalysisTemplate in the judge's terms. MinDuration, Judge and Labels have their defaults;
// any other setting that was left out is zero.
type Parsed struct {
	// Settings has the metrics in the template's order.
	judge.Settings
	IngestionDelay time.Duration
	Labels         v1alpha1.SeriesLabels
	Aliases        *providers.Aliases // nil if there are none
}

// Parse reads a template that [Bind] has filled in, or that has no arguments.
// The result is of use only if there are no faults.
func Parse(template *v1alpha1.AnalysisTemplate) (Parsed, field.ErrorList) {
	spec, path := &template.Spec, field.NewPath("spec")
	r := &templateReader{}
	if len(spec.Args) > 0 {
		r.forbidden(path.Child("args"), "have not been filled in: bind the template first")
		return r.parsed, r.faults
	}
	r.readTiming(spec, path)
	r.readJudge(spec, path)
	r.readLabels(spec.Labels, path.Child("labels"))
	r.readAliases(spec.Aliases, path.Child("aliases"))
	r.readMetrics(spec.Metrics, path.Child("metrics"))
	r.readMetricGroups(spec, path.Child("metricGroups"))
	return r.parsed, r.faults
}

// templateReader goes on after a fault, so that the author sees them all at once.
type templateReader struct {
	parsed Parsed
	faults field.ErrorList
}

func (r *templateReader) invalid(path *field.Path, value any, format string, args ...any) {
	r.faults = append(r.faults, field.Invalid(path, fmt.Sprintf("%.200s", fmt.Sprint(value)), fmt.Sprintf(format, args...)))
}

func (r *templateReader) required(path *field.Path, cure string) {
	r.faults = append(r.faults, field.Required(path, cure))
}

func (r *templateReader) forbidden(path *field.Path, cure string) {
	r.faults = append(r.faults, field.Forbidden(path, cure))
}

// duration reads a duration that, if it is set, must lie within bounds.
func (r *templateReader) duration(text v1alpha1.Duration, least, most time.Duration, path *field.Path) time.Duration {
	value, err := config.ParseDuration(text)
	switch {
	case err != nil:
		r.invalid(path, text, "%v", err)
	case text != "" && (value < least || value > most):
		r.invalid(path, text, "must be from %s to %s; leave it out for the default", model.Duration(least), model.Duration(most))
	}
	return value.Round(time.Millisecond)
}

func (r *templateReader) readTiming(spec *v1alpha1.AnalysisTemplateSpec, path *field.Path) {
	const month = 30 * 24 * time.Hour
	before := len(r.faults)
	step := r.duration(spec.Step, time.Second, time.Hour, path.Child("step"))
	least := r.duration(spec.MinDuration, 0, month, path.Child("minDuration"))
	most := r.duration(spec.MaxDuration, time.Second, month, path.Child("maxDuration"))
	warmUp := r.duration(spec.WarmUp, 0, month, path.Child("warmUp"))
	r.parsed.IngestionDelay = r.duration(spec.IngestionDelay, time.Millisecond, time.Hour, path.Child("ingestionDelay"))
	if spec.MinDuration == "" {
		least = defaultMinDuration
	}
	r.parsed.Step, r.parsed.WarmUp = judge.Duration(step), judge.Duration(warmUp)
	r.parsed.MinDuration, r.parsed.MaxDuration = judge.Duration(least), judge.Duration(most)
	if len(r.faults) > before {
		return
	}
	most = cmp.Or(most, judge.DefaultMaxDuration)
	switch path, shown := path.Child("maxDuration"), model.Duration(most); {
	case most < least:
		r.invalid(path, shown, "is less than minDuration, %s, so nothing could pass: raise it, or lower minDuration", model.Duration(least))
	case most <= warmUp:
		r.invalid(path, shown, "ends before warmUp, %s, so nothing could pass: raise it, or lower warmUp", model.Duration(warmUp))
	case most < 3*step:
		r.invalid(path, shown, "is less than the three steps of %s that a pass needs: raise it, or lower step", model.Duration(step))
	}
}

func (r *templateReader) readJudge(spec *v1alpha1.AnalysisTemplateSpec, path *field.Path) {
	r.parsed.Judge = cmp.Or(judge.Method(spec.Judge), judge.MethodSequential)
	if known := []judge.Method{judge.MethodSequential, judge.MethodKayenta}; !slices.Contains(known, r.parsed.Judge) {
		r.faults = append(r.faults, field.NotSupported(path.Child("judge"), spec.Judge, known))
	}
	if rates := spec.ErrorRates; rates != nil {
		if r.parsed.Judge == judge.MethodKayenta {
			r.forbidden(path.Child("errorRates"), "the kayenta judge cannot guarantee error rates: remove them, or use `judge: sequential`")
		}
		r.parsed.FalseRollbackRate = r.number(rates.FalseRollback, parseErrorRate, path.Child("errorRates", "falseRollback"))
		r.parsed.BadPromotionRate = r.number(rates.BadPromotion, parseErrorRate, path.Child("errorRates", "badPromotion"))
	}
	if scores := spec.Kayenta; scores != nil {
		r.needKayenta(path.Child("kayenta"))
		r.parsed.PassScore, r.parsed.MarginalScore = float64(scores.Pass), float64(scores.Marginal)
		if p := r.parsed.WithDefaults(); p.MarginalScore < 1 || p.MarginalScore > p.PassScore || p.PassScore > 100 {
			r.invalid(path.Child("kayenta"), fmt.Sprintf("pass %g, marginal %g", p.PassScore, p.MarginalScore),
				"scores must be from 1 to 100, with marginal no higher than pass")
		}
	}
}

func (r *templateReader) needKayenta(path *field.Path) {
	if r.parsed.Judge != judge.MethodKayenta {
		r.forbidden(path, "only the kayenta judge reads this: remove it, or set `judge: kayenta`")
	}
}

func parseErrorRate(text v1alpha1.Number) (float64, error) {
	rate, err := config.ParseShare(text)
	if err == nil && (rate < 1e-9 || rate > 0.5) {
		return 0, errors.New("must be from 1e-9 to 50%, such as 0.5%")
	}
	return rate, err
}

func (r *templateReader) readLabels(given *v1alpha1.SeriesLabels, path *field.Path) {
	labels := *cmp.Or(given, &v1alpha1.SeriesLabels{})
	labels.Namespace = cmp.Or(labels.Namespace, new("namespace"))
	labels.Pod = cmp.Or(labels.Pod, "pod")
	used := []string{model.MetricNameLabel, model.BucketLabel}
	check := func(name string, path *field.Path) {
		if r.labelName(name, path) && slices.Contains(used, name) {
			r.invalid(path, name, "already has another meaning: name a different label")
		}
		used = append(used, name)
	}
	if *labels.Namespace != "" {
		check(*labels.Namespace, path.Child("namespace"))
	}
	check(labels.Pod, path.Child("pod"))
	if g := labels.Group; g != nil {
		g = &v1alpha1.GroupLabel{
			Name: g.Name, Canary: cmp.Or(g.Canary, "canary"), Control: cmp.Or(g.Control, "control"), Main: cmp.Or(g.Main, "main"),
			Regex: g.Regex,
		}
		labels.Group = g
		check(g.Name, path.Child("group", "name"))
		if g.Regex {
			r.pattern(g.Canary, path.Child("group", "canary"))
			r.pattern(g.Control, path.Child("group", "control"))
			r.pattern(g.Main, path.Child("group", "main"))
		}
		if g.Canary == g.Control || g.Canary == g.Main || g.Control == g.Main {
			r.invalid(path.Child("group"), fmt.Sprintf("canary %s, control %s, main %s", g.Canary, g.Control, g.Main),
				"a group would be compared with itself: use a different value for each group")
		}
	}
	r.parsed.Labels = labels
}

func (r *templateReader) labelName(name string, path *field.Path) (valid bool) {
	if valid = namePattern.MatchString(name) && !strings.Contains(name, ":"); !valid {
		r.invalid(path, name, "not a label's name: use letters, digits, _ and dots, as in kubernetes_pod_name or k8s.pod.name")
	}
	return valid
}

func (r *templateReader) pattern(text string, path *field.Path) {
	if err := promql.CheckPattern(text); err != nil {
		r.invalid(path, text, "%v", err)
	} else if _, err := regexp.Compile(text); err != nil {
		r.invalid(path, text, "not a regular expression: %v", err)
	}
}

func (r *templateReader) readMetricGroups(spec *v1alpha1.AnalysisTemplateSpec, path *field.Path) {
	if len(spec.MetricGroups) > maxTemplateMetrics {
		r.faults = append(r.faults, field.TooMany(path, len(spec.MetricGroups), maxTemplateMetrics))
		return
	}
	r.parsed.GroupWeights = map[string]float64{}
	for i, group := range spec.MetricGroups {
		_, repeated := r.parsed.GroupWeights[group.Name]
		switch path := path.Index(i); {
		case group.Name == "":
			r.required(path.Child("name"), "set the name that its metrics use in their group field")
		case repeated:
			r.invalid(path.Child("name"), group.Name, "is listed twice: keep one")
		case !slices.ContainsFunc(spec.Metrics, func(m v1alpha1.Metric) bool { return m.Group == group.Name }):
			r.invalid(path.Child("name"), group.Name, "no metric is in this group: set it as a metric's group, or remove it")
		case group.Weight < 1 || group.Weight > 100:
			r.invalid(path.Child("weight"), group.Weight, "must be from 1 to 100")
		}
		r.parsed.GroupWeights[group.Name] = float64(group.Weight)
	}
}
