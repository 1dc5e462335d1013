package kayenta

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers/promql"
)

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

type translator struct {
	config   *Config
	template *v1alpha1.AnalysisTemplate
	losses   []document.Fault
}

func (t *translator) lose(field, format string, args ...any) {
	t.losses = append(t.losses, document.Fault{Field: field, Message: fmt.Sprintf(format, args...)})
}

// Template translates the config into a valid template for the kayenta judge, and lists what it lost, by field.
// The template is nil if no deciding metric carried over.
func (c *Config) Template() (*v1alpha1.AnalysisTemplate, []document.Fault) {
	name := strings.Trim(fmt.Sprintf("%.63s", notInName.ReplaceAllString(strings.ToLower(c.Name), "-")), "-")
	t := &translator{config: c, template: &v1alpha1.AnalysisTemplate{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: "AnalysisTemplate"},
		ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(name, "kayenta")},
		Spec:       v1alpha1.AnalysisTemplateSpec{Judge: v1alpha1.JudgeKayenta},
	}}
	if c.Judge.Name != "" && c.Judge.Name != NetflixJudge {
		t.lose("judge.name", "the judge %.80q is unknown, so %s decides", c.Judge.Name, NetflixJudge)
	}
	for i, metric := range c.Metrics {
		path := fmt.Sprintf("metrics[%d]", i)
		if err := t.addMetric(metric, path); err != nil {
			t.lose(path, "the metric %.80q is left out: %v", metric.Name, err)
		}
	}
	if !slices.ContainsFunc(t.template.Spec.Metrics, func(m v1alpha1.Metric) bool { return !m.Advisory }) {
		t.lose("metrics", "no metric that affects the verdict could be converted, so there is no template")
		return nil, t.losses
	}
	t.addWeights()
	t.addThresholds()
	return t.template, t.losses
}

func (t *translator) addMetric(given Metric, path string) error {
	query, args, err := t.gaugeQuery(given.Query)
	if err != nil {
		return err
	}
	before, options := len(t.losses), given.Analysis.Canary.Options()
	metric := v1alpha1.Metric{
		Name:  fmt.Sprintf("%.63s", given.Name),
		Gauge: &v1alpha1.GaugeMetric{Query: query, Direction: v1alpha1.Direction(options.Direction)},
	}
	if options.Critical {
		metric.Kayenta = &v1alpha1.KayentaMetric{Critical: true}
	}
	if len(given.Groups) > 0 {
		metric.Group = fmt.Sprintf("%.63s", given.Groups[0])
	}
	metric.Tolerance.Relative = t.tolerance(given.Analysis.Canary, path+".analysisConfigurations.canary.effectSize")
	t.listLosses(given, path)

	// It is checked as a deciding one, since the template may have no other yet.
	trial := t.template.DeepCopy()
	trial.Spec.Metrics = append(trial.Spec.Metrics, metric)
	for _, arg := range args {
		if !slices.ContainsFunc(trial.Spec.Args, func(other v1alpha1.Argument) bool { return other.Name == arg.Name }) {
			trial.Spec.Args = append(trial.Spec.Args, arg)
		}
	}
	if faults := template.Validate(trial); len(faults) > 0 {
		t.losses = t.losses[:before]
		return errors.New(faults[0].ErrorBody())
	}
	trial.Spec.Metrics[len(trial.Spec.Metrics)-1].Advisory = given.Analysis.Canary.Muted
	t.template = trial
	return nil
}

// gaugeQuery takes out the matchers that pick a side, since Haldane adds its own. Other variables become arguments.
func (t *translator) gaugeQuery(query Query) (text string, args []v1alpha1.Argument, err error) {
	// A resource type may be left to each request's scope. Any will do here, since its matchers are taken out.
	text, err = t.config.outline(query, map[string]string{"resourceType": "gce_instance", "scope": "any"})
	if err != nil {
		return "", nil, err
	}
	if len(text) > maxQueryLength {
		return "", nil, errTooLong
	}
	// A scope may be whole matchers, as in x{code="500",${scope}}.
	text, err = promql.Rewrite(markVariables(text), func(piece string, place promql.Place) (string, error) {
		if place == promql.InBraces {
			piece = strings.NewReplacer("$(scope)", `scope="$(scope)"`, "$(location)", `location="$(location)"`).Replace(piece)
		}
		return piece, nil
	})
	if err != nil {
		return "", nil, fmt.Errorf("its query %w", err)
	}
	expr, err := parser.NewParser(parser.Options{}).ParseExpr(text)
	if err != nil {
		return "", nil, fmt.Errorf("its query is not PromQL with variables only between quotes: %w", err)
	}
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		zeroForEachPod(node)
		if selector, ok := node.(*parser.VectorSelector); ok {
			t.notePodLabel(selector.LabelMatchers)
			selector.LabelMatchers = slices.DeleteFunc(selector.LabelMatchers, picksSide)
			for _, matcher := range selector.LabelMatchers {
				args = append(args, argumentsIn(matcher)...)
			}
		}
		return nil
	})
	return expr.String(), args, nil
}

// zeroForEachPod rewrites (a or vector(0)) / b as (a or 0 * b) / b, since a vector belongs to no pod.
func zeroForEachPod(node parser.Node) {
	division, ok := node.(*parser.BinaryExpr)
	if !ok || division.Op != parser.DIV {
		return
	}
	if above, ok := division.LHS.(*parser.ParenExpr); ok {
		if either, ok := above.Expr.(*parser.BinaryExpr); ok && either.Op == parser.LOR && either.RHS.String() == "vector(0)" {
			either.RHS = &parser.BinaryExpr{Op: parser.MUL, LHS: &parser.NumberLiteral{}, RHS: division.RHS}
			either.VectorMatching = &parser.VectorMatching{Card: parser.CardManyToMany}
		}
	}
}

// notePodLabel takes over the labels of Prometheus's older scrape config, where a query picks its side by them.
func (t *translator) notePodLabel(matchers []*labels.Matcher) {
	if slices.ContainsFunc(matchers, func(m *labels.Matcher) bool { return m.Name == "kubernetes_pod_name" && picksSide(m) }) {
		t.template.Spec.Labels = &v1alpha1.SeriesLabels{Namespace: new("kubernetes_namespace"), Pod: "kubernetes_pod_name"}
	}
}

func picksSide(matcher *labels.Matcher) bool {
	return strings.Contains(matcher.Value, "$(scope)") || strings.Contains(matcher.Value, "$(location)") ||
		matcher.Name == "namespace" && variable.MatchString(matcher.Value)
}

func argumentsIn(matcher *labels.Matcher) (args []v1alpha1.Argument) {
	for _, match := range variable.FindAllStringSubmatch(matcher.Value, -1) {
		arg := v1alpha1.Argument{Name: match[1]}
		if matcher.Type == labels.MatchRegexp || matcher.Type == labels.MatchNotRegexp {
			arg.Type = v1alpha1.ArgumentRegex
		}
		args = append(args, arg)
	}
	return args
}

// tolerance is the allowed ratio of the means, as a share.
func (t *translator) tolerance(given Comparison, path string) v1alpha1.Number {
	o := given.Options()
	if o.CLES {
		t.lose(path, "only the ratio of the means can be a tolerance, not cles: the metric has none")
		return ""
	}
	up, down := max(*cmp.Or(o.AllowedIncrease, new(1.0))-1, 0), max(1-*cmp.Or(o.AllowedDecrease, new(1.0)), 0)
	share := min(up, down)
	switch {
	case o.Direction == judge.Increase:
		share = up
	case o.Direction == judge.Decrease:
		share = down
	case math.Abs(up-down) > 1e-9:
		t.lose(path, "a tolerance is the same in both directions, so the smaller one is kept")
	}
	if o.Critical && (o.CriticalIncrease != nil || o.CriticalDecrease != nil) {
		t.lose(path, "criticalIncrease and criticalDecrease have no equivalent: any failure of the metric is critical")
	}
	if share == 0 {
		return ""
	}
	return v1alpha1.Number(strconv.FormatFloat(math.Round(share*1e6)/1e4, 'f', -1, 64) + "%")
}

func (t *translator) listLosses(given Metric, path string) {
	o := given.Analysis.Canary.Options()
	if o.ReplaceNaN {
		t.lose(path+".analysisConfigurations.canary.nanStrategy", "missing values are not replaced by 0: no data never passes; for errors, use a ratio")
	}
	if o.RemoveOutliers {
		t.lose(path+".analysisConfigurations.canary.outliers", "outliers are kept")
	}
	if len(given.Groups) > 1 {
		t.lose(path+".groups", "a metric is in one group: the first is kept")
	}
	if len(given.Query.GroupByFields) > 0 {
		t.lose(path+".query.groupByFields", "a pod's series are averaged, not judged separately: write a metric for each that matters")
	}
	if given.ScopeName != "" && given.ScopeName != "default" {
		t.lose(path+".scopeName", "the scope %.80q is not kept: every metric reads the canary's and the control's own pods", given.ScopeName)
	}
}

func (t *translator) addWeights() {
	spec, weights := &t.template.Spec, t.config.Classifier.GroupWeights
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		path, weight := "classifier.groupWeights."+name, min(max(math.Round(weights[name]), 1), 100)
		if name == "" || !slices.ContainsFunc(spec.Metrics, func(m v1alpha1.Metric) bool { return m.Group == name }) {
			t.lose(path, "no metric is in this group, so its weight goes to the others")
			continue
		}
		if weight != weights[name] {
			t.lose(path, "a weight is a whole number from 1 to 100: %g becomes %g", weights[name], weight)
		}
		spec.MetricGroups = append(spec.MetricGroups, v1alpha1.MetricGroup{Name: name, Weight: int32(weight)})
	}
}

func (t *translator) addThresholds() {
	switch given := t.config.Classifier.ScoreThresholds; {
	case given == nil:
	case given.Pass == nil || given.Marginal == nil || *given.Marginal < 1 || *given.Marginal > *given.Pass || *given.Pass > 100:
		t.lose("classifier.scoreThresholds", "the scores must be from 1 to 100, and marginal must be the lower one, so the defaults apply")
	default:
		t.template.Spec.Kayenta = &v1alpha1.KayentaThresholds{Pass: int32(math.Ceil(*given.Pass)), Marginal: int32(math.Ceil(*given.Marginal))}
	}
}
