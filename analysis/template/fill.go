package template

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers/promql"
)

var (
	referencePattern = regexp.MustCompile(`\$\([\w.-]+\)`)
	// foreignPattern is how other tools refer to an argument. Between quotes it would match nothing, unnoticed.
	foreignPattern = regexp.MustCompile(`\$\{([A-Za-z_]\w*)\}|\{\{ *(?:args)?\.?(\w+) *\}\}|\$([A-Za-z_]\w*)`)
	maxPattern     = regexp.MustCompile(`^max\( *([^,]+?) *, *([^,]+?) *\)$`)
	// wordPattern is what means only itself in the query language of every provider.
	wordPattern = regexp.MustCompile(`^[\w./-]*$`)
)

// fill writes the arguments' values into the template, and lists the faults of the result.
func (b *binder) fill() field.ErrorList {
	spec, path := &b.template.Spec, field.NewPath("spec")
	if len(spec.Metrics) <= maxTemplateMetrics {
		for i := range spec.Metrics {
			b.fillMetric(&spec.Metrics[i], path.Child("metrics").Index(i))
		}
	}
	b.fillSettings(spec, path)
	for i := range spec.Aliases[:min(len(spec.Aliases), maxAliases)] {
		alias, path := &spec.Aliases[i], path.Child("aliases").Index(i)
		fillField(b, &alias.Metric, path.Child("metric"))
		fillField(b, &alias.Label, path.Child("label"))
		alias.Values = b.fillText(alias.Values, true, path.Child("values"))
		for j := range alias.Also {
			fillField(b, &alias.Also[j], path.Child("also").Index(j))
		}
	}
	if len(b.faults) > 0 {
		return b.faults
	}
	_, faults := Parse(b.template)
	return slices.DeleteFunc(faults, func(fault *field.Error) bool { return slices.Contains(b.unsure, fault.Field) })
}

func (b *binder) fillSettings(spec *v1alpha1.AnalysisTemplateSpec, path *field.Path) {
	before := len(b.unsure)
	fillField(b, &spec.Step, path.Child("step"))
	fillField(b, &spec.MinDuration, path.Child("minDuration"))
	fillField(b, &spec.MaxDuration, path.Child("maxDuration"))
	fillField(b, &spec.WarmUp, path.Child("warmUp"))
	if len(b.unsure) > before {
		b.unsure = append(b.unsure, path.Child("maxDuration").String()) // it is checked against the others
	}
	fillField(b, &spec.IngestionDelay, path.Child("ingestionDelay"))
	if rates := spec.ErrorRates; rates != nil {
		fillField(b, &rates.FalseRollback, path.Child("errorRates", "falseRollback"))
		fillField(b, &rates.BadPromotion, path.Child("errorRates", "badPromotion"))
	}
	labels := spec.Labels
	if labels == nil {
		return
	}
	path = path.Child("labels")
	fillField(b, &labels.Pod, path.Child("pod"))
	if labels.Namespace != nil {
		fillField(b, labels.Namespace, path.Child("namespace"))
	}
	if group := labels.Group; group != nil {
		fillField(b, &group.Name, path.Child("group", "name"))
		group.Canary = b.fillText(group.Canary, group.Regex, path.Child("group", "canary"))
		group.Control = b.fillText(group.Control, group.Regex, path.Child("group", "control"))
		group.Main = b.fillText(group.Main, group.Regex, path.Child("group", "main"))
	}
}

func (b *binder) fillMetric(metric *v1alpha1.Metric, path *field.Path) {
	fillField(b, &metric.Provider, path.Child("provider"))
	fillField(b, &metric.Limit, path.Child("limit"))
	fillField(b, &metric.Tolerance.Relative, path.Child("tolerance", "relative"))
	fillField(b, &metric.Tolerance.Absolute, path.Child("tolerance", "absolute"))
	metric.Tolerance.Relative, metric.Tolerance.Absolute = larger(metric.Tolerance.Relative), larger(metric.Tolerance.Absolute)
	if ratio := metric.Ratio; ratio != nil {
		b.fillQuery(&ratio.Bad, metric.Language, path.Child("ratio", "bad"))
		b.fillQuery(&ratio.Good, metric.Language, path.Child("ratio", "good"))
		b.fillQuery(&ratio.Total, metric.Language, path.Child("ratio", "total"))
	}
	if histogram := metric.Histogram; histogram != nil {
		b.fillQuery(&histogram.Series, metric.Language, path.Child("histogram", "series"))
		fillField(b, &histogram.Quantile, path.Child("histogram", "quantile"))
	}
	if mean := metric.Mean; mean != nil {
		b.fillQuery(&mean.Sum, metric.Language, path.Child("mean", "sum"))
		b.fillQuery(&mean.Count, metric.Language, path.Child("mean", "count"))
	}
	if gauge := metric.Gauge; gauge != nil {
		b.fillQuery(&gauge.Query, metric.Language, path.Child("gauge", "query"))
	}
	for i := range metric.Strata {
		fillField(b, &metric.Strata[i], path.Child("strata").Index(i))
	}
	metric.Strata = splitStrata(metric.Strata)
}

// larger works out max(A, B) of two shares, by which one tolerance can follow another's argument. It returns a faulty one,
// and any other text, as it is.
func larger(text v1alpha1.Number) v1alpha1.Number {
	parts := maxPattern.FindStringSubmatch(string(text))
	if parts == nil {
		return text
	}
	first, firstErr := config.ParseShare(v1alpha1.Number(parts[1]))
	second, secondErr := config.ParseShare(v1alpha1.Number(parts[2]))
	if firstErr != nil || secondErr == nil && first >= second {
		return v1alpha1.Number(parts[1])
	}
	return v1alpha1.Number(parts[2])
}

// fillField fills in a field that is no query. Its own parser checks the result.
func fillField[T ~string](b *binder, text *T, path *field.Path) {
	*text = T(b.fillText(string(*text), false, path))
}

// fillText fills in plain text, or a regular expression, in which text matches only itself.
func (b *binder) fillText(text string, regex bool, path *field.Path) string {
	filled, err := b.expand(text, func(a *argument) (string, error) {
		if a.guessed {
			b.unsure = append(b.unsure, path.String())
		}
		if regex {
			return a.in(promql.InRegex)
		}
		return a.value, nil
	})
	if err != nil {
		b.invalid(path, text, "%v", err)
	}
	return filled
}

func (b *binder) fillQuery(query *string, language v1alpha1.Language, path *field.Path) {
	filled, err := *query, error(nil)
	switch {
	case len(*query) > promql.MaxLength: // it is refused later, for its length
	case !isPromQL(language):
		filled, err = b.expand(*query, asWord)
	default:
		filled, err = promql.Rewrite(*query, func(text string, place promql.Place) (string, error) {
			return b.expand(text, func(a *argument) (string, error) { return a.in(place) })
		})
		if filled != *query && len(filled) <= promql.MaxLength {
			filled = promql.QuoteNames(filled)
		}
	}
	if err != nil {
		b.invalid(path, *query, "%v", err)
	}
	*query = filled
}

// expand replaces each $(name) in a text with what write makes of that argument.
func (b *binder) expand(text string, write func(*argument) (string, error)) (string, error) {
	for _, match := range foreignPattern.FindAllStringSubmatch(text, -1) {
		if name := strings.Join(match[1:], ""); b.argument(name) != nil {
			return "", fmt.Errorf("%s is the wrong syntax for an argument: write $(%s)", match[0], name)
		}
	}
	var first error
	return referencePattern.ReplaceAllStringFunc(text, func(reference string) (value string) {
		if first != nil {
			return ""
		}
		if a := b.argument(reference[2 : len(reference)-1]); a == nil {
			first = fmt.Errorf("%.66s is not declared: add it to spec.args, or fix its name", reference)
		} else if value, first = write(a); first != nil {
			first = fmt.Errorf("%s %w", reference, first)
		} else if b.filledIn += len(value); b.filledIn > maxFilledIn {
			first = fmt.Errorf("the arguments add more than %d KiB to the template: refer to them less often, or shorten them", maxFilledIn>>10)
		}
		return value
	}), first
}

// in returns the value as it is written at a place in PromQL. Outside quotes stand only values that a parser has read.
func (a *argument) in(place promql.Place) (string, error) {
	switch {
	case a.Type == v1alpha1.ArgumentMatchers && place != promql.InBraces:
		return "", errors.New("contains matchers: put it last between a selector's braces, without quotes")
	case a.Type == v1alpha1.ArgumentRegex && place != promql.InRegex:
		return "", errors.New("is a regular expression: put it between quotes, after =~ or !~")
	case a.Type == v1alpha1.ArgumentRegex:
		return "(?:" + a.value + ")", nil
	case place == promql.InRegex:
		return regexp.QuoteMeta(a.value), nil
	case place == promql.InString:
		return a.value, nil
	case a.Type == v1alpha1.ArgumentString:
		return "", errors.New("is text: put it between quotes, or declare it as a name, a number, a duration or matchers")
	case a.Type == v1alpha1.ArgumentNumber:
		return numberInQuery(v1alpha1.Number(a.value))
	}
	return a.value, nil
}

// numberInQuery drops the unit, which PromQL would not read, or would read as an operator.
func numberInQuery(text v1alpha1.Number) (string, error) {
	value, unit, ok := config.SplitNumber(text)
	if unit == "%" {
		value = config.ShiftPoint(value, -2)
	} else if !ok || unit != "" {
		return "", fmt.Errorf("is %q, but a number in a query cannot have a unit: use a plain number or a percentage", text)
	}
	if value < 0 {
		return fmt.Sprintf("(%g)", value), nil
	}
	return fmt.Sprintf("%g", value), nil
}

func asWord(a *argument) (string, error) {
	if !wordPattern.MatchString(a.value) {
		return "", fmt.Errorf("is %.80q, which can be quoted only in PromQL: use letters, digits and . / _ -", a.value)
	}
	return a.value, nil
}
