package template

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/dialect"
	"github.com/haldane-dev/haldane/providers/promql"
)

// amountParser reads an absolute tolerance or a limit in one metric's terms.
type amountParser func(v1alpha1.Number) (float64, error)

func (r *templateReader) readMetrics(metrics []v1alpha1.Metric, path *field.Path) {
	switch {
	case len(metrics) > maxTemplateMetrics:
		r.faults = append(r.faults, field.TooMany(path, len(metrics), maxTemplateMetrics))
		return
	case len(metrics) == 0:
		r.required(path, "there is no metric to judge: add a ratio, a histogram, a mean or a gauge")
	case !slices.ContainsFunc(metrics, func(m v1alpha1.Metric) bool { return !m.Advisory }):
		r.required(path, "all metrics are advisory, so none can decide the verdict: remove advisory from one")
	}
	for i := range metrics {
		switch name, path := metrics[i].Name, path.Index(i).Child("name"); {
		case strings.TrimSpace(name) == "":
			r.required(path, "name the metric, such as errors")
		case utf8.RuneCountInString(name) > 63:
			r.invalid(path, name, "is too long: use at most 63 characters")
		case slices.ContainsFunc(metrics[:i], func(m v1alpha1.Metric) bool { return m.Name == name }):
			r.invalid(path, name, "is used twice: give each metric its own name")
		}
		r.parsed.Metrics = append(r.parsed.Metrics, r.readMetric(&metrics[i], path.Index(i)))
		r.checkStrata(&metrics[i], path.Index(i).Child("strata"))
	}
}

func (r *templateReader) readMetric(given *v1alpha1.Metric, path *field.Path) judge.Metric {
	metric := judge.Metric{Name: given.Name, Advisory: given.Advisory, Group: given.Group}
	var amount amountParser
	switch kinds := []bool{given.Ratio != nil, given.Histogram != nil, given.Mean != nil, given.Gauge != nil}; {
	case len(slices.DeleteFunc(kinds, func(set bool) bool { return !set })) != 1:
		r.invalid(path, given.Name, "set exactly one of ratio, histogram, mean and gauge")
		return metric
	case given.Ratio != nil:
		amount = r.readRatio(given.Ratio, given.Language, &metric, path.Child("ratio"))
	case given.Histogram != nil:
		r.inDialect(given.Language, providers.Histogram, given.Histogram.Series, path.Child("histogram", "series"))
		amount = r.readHistogram(given.Histogram, &metric, path.Child("histogram"))
	case given.Mean != nil:
		amount = r.readMean(given.Mean, given.Language, &metric, path.Child("mean"))
	default:
		amount = r.readGauge(given.Gauge, given.Language, &metric, path.Child("gauge"))
	}
	if given.Kayenta != nil {
		r.needKayenta(path.Child("kayenta"))
		metric.Critical = given.Kayenta.Critical
	}
	r.readLimit(given, &metric, amount, path)
	r.readTolerance(given.Tolerance, &metric, amount, path.Child("tolerance"))
	r.readCounting(given, &metric, path.Child("countsRequests"))
	return metric
}

func (r *templateReader) readLimit(given *v1alpha1.Metric, metric *judge.Metric, amount amountParser, path *field.Path) {
	compared := given.Tolerance != v1alpha1.Tolerance{}
	if given.Limit != "" {
		metric.Limit = new(r.number(given.Limit, amount, path.Child("limit")))
		if metric.Direction == judge.Either {
			r.forbidden(path.Child("limit"), "a limit must be either a maximum or a minimum: set the direction to increase or decrease")
		}
		// Kayenta's judge compares without a tolerance.
		metric.LimitOnly = !compared && r.parsed.Judge == judge.MethodSequential
	}
	if !given.Shared {
		return
	}
	metric.Global, metric.LimitOnly = true, true
	if given.Limit == "" {
		r.required(path.Child("limit"), "a shared metric has no control to be compared with: set a limit")
	}
	if compared {
		r.forbidden(path.Child("tolerance"), "a shared metric has no control to be compared with: remove this, and keep the limit")
	}
}

func (r *templateReader) readTolerance(given v1alpha1.Tolerance, metric *judge.Metric, amount amountParser, path *field.Path) {
	if given == (v1alpha1.Tolerance{}) && !metric.Advisory && !metric.LimitOnly && r.parsed.Judge == judge.MethodSequential {
		r.required(path, "without a tolerance, even an unchanged canary cannot pass: set how much worse is acceptable, such as {relative: 20%}, or set a limit")
	}
	metric.Tolerance.Relative = r.number(given.Relative, config.ParseShare, path.Child("relative"))
	metric.Tolerance.Absolute = r.number(given.Absolute, amount, path.Child("absolute"))
	if metric.Tolerance.Absolute < 0 {
		r.invalid(path.Child("absolute"), given.Absolute, "must not be negative: write a positive value, and use direction to say which way is worse")
	}
	if metric.Kind == judge.Ratio && metric.Direction == judge.Decrease && metric.Tolerance.Relative >= 1 {
		r.invalid(path.Child("relative"), given.Relative, "allows good events to fall to zero, so nothing could fail: write less than 100%%")
	}
}

// number reads a number, which is zero if it was left out.
func (r *templateReader) number(text v1alpha1.Number, parse amountParser, path *field.Path) float64 {
	if text == "" {
		return 0
	}
	value, err := parse(text)
	if err != nil {
		r.invalid(path, text, "%v", err)
	} else if value < -1e30 || value > 1e30 {
		r.invalid(path, text, "is out of range: write a number between -1e30 and 1e30")
	}
	return value
}

// selectors reads one selector, or several joined by or. It returns none if one is faulty.
func (r *templateReader) selectors(text string, parse func(string) (promql.Selector, error), path *field.Path) (all []promql.Selector) {
	const most = 5
	alternatives := promql.Alternatives(text)
	if len(alternatives) > most {
		r.invalid(path, text, "joins more than %d selectors, and each needs its own query: match several values with =~", most)
		return nil
	}
	for _, alternative := range alternatives {
		selector, err := parse(alternative)
		if err != nil {
			r.invalid(path, text, "%v", err)
			return nil
		}
		all = append(all, selector)
	}
	return all
}

func isPromQL(language v1alpha1.Language) bool {
	return language == "" || language == v1alpha1.LanguagePromQL
}

// inDialect checks a query that is not PromQL, and tells whether it is one.
func (r *templateReader) inDialect(language v1alpha1.Language, kind providers.Kind, text string, path *field.Path) bool {
	if isPromQL(language) {
		return false
	}
	if err := dialect.Check(providers.Language(language), kind, text); err != nil {
		r.invalid(path, text, "%v", err)
	}
	return true
}

// counter reads a query of counters. It returns a form in which equal queries are equal, or nothing if it is faulty.
func (r *templateReader) counter(text string, language v1alpha1.Language, path *field.Path) string {
	if r.inDialect(language, providers.Counter, text, path) {
		return strings.TrimSpace(text)
	}
	return strings.Trim(fmt.Sprint(r.selectors(text, promql.ParseSelector, path)), "[]")
}

func (r *templateReader) readRatio(given *v1alpha1.RatioMetric, language v1alpha1.Language, metric *judge.Metric, path *field.Path) amountParser {
	metric.Kind, metric.Bursty = judge.Ratio, given.Bursty
	events, name := given.Bad, "bad"
	if given.Good != "" {
		events, name, metric.Direction = given.Good, "good", judge.Decrease
	}
	total := r.counter(given.Total, language, path.Child("total"))
	if (given.Bad == "") == (given.Good == "") {
		r.invalid(path, metric.Name, `set exactly one of bad and good, such as bad: 'http_requests_total{code=~"5.."}'`)
	} else if part := r.counter(events, language, path.Child(name)); part != "" && part == total {
		r.invalid(path.Child(name), events, "is the same as total, so the share is always 100%%: select only the %s events", name)
	}
	return config.ParseShare
}

func (r *templateReader) readHistogram(given *v1alpha1.HistogramMetric, metric *judge.Metric, path *field.Path) amountParser {
	metric.Kind = judge.Histogram
	var err error
	if metric.Quantile, err = config.ParseShare(given.Quantile); err != nil || metric.Quantile <= 0 || metric.Quantile >= 1 {
		r.invalid(path.Child("quantile"), given.Quantile, "must be between 0 and 1: for the 95th percentile write 0.95 or 95%%")
	}
	return r.readUnit(given.Series, promql.ParseBuckets, metric, path.Child("series"))
}

// readUnit reads selectors, whose names must all give one unit.
func (r *templateReader) readUnit(text string, parse func(string) (promql.Selector, error), metric *judge.Metric, path *field.Path) amountParser {
	amount := amountIn(time.Second)
	for i, selector := range r.selectors(text, parse, path) {
		unit, timeUnit := unitOf(selector.Name())
		if i > 0 && unit != metric.Unit {
			r.invalid(path, text, "joins metrics that have different units in their names: define a separate metric for each")
		}
		metric.Unit, amount = unit, amountIn(timeUnit)
	}
	return amount
}

func (r *templateReader) readMean(given *v1alpha1.MeanMetric, language v1alpha1.Language, metric *judge.Metric, path *field.Path) amountParser {
	metric.Kind, metric.Direction = judge.Mean, r.direction(given.Direction, path.Child("direction"))
	sum, count := r.counter(given.Sum, language, path.Child("sum")), r.counter(given.Count, language, path.Child("count"))
	named := func(query, suffix string) bool { return strings.HasSuffix(strings.Split(query, "{")[0], suffix) }
	switch {
	case sum == "":
		return amountIn(time.Second)
	case sum == count:
		r.invalid(path.Child("sum"), given.Sum, "is the same as count, so the mean is always 1: select the sum of the values, such as job_duration_seconds_sum")
	case named(sum, "_count") && named(count, "_sum"):
		r.invalid(path.Child("sum"), given.Sum, "names a count, and count names a sum: swap them")
	}
	if !isPromQL(language) {
		return amountIn(0) // the store's unit of time is not known
	}
	return r.readUnit(given.Sum, promql.ParseSelector, metric, path.Child("sum"))
}

func (r *templateReader) direction(given v1alpha1.Direction, path *field.Path) judge.Direction {
	if known := []judge.Direction{judge.Increase, judge.Decrease, judge.Either}; given != "" && !slices.Contains(known, judge.Direction(given)) {
		r.faults = append(r.faults, field.NotSupported(path, given, known))
	}
	return judge.Direction(given)
}

func (r *templateReader) readGauge(given *v1alpha1.GaugeMetric, language v1alpha1.Language, metric *judge.Metric, path *field.Path) amountParser {
	metric.Kind, metric.Direction = judge.Gauge, r.direction(given.Direction, path.Child("direction"))
	if r.inDialect(language, providers.Gauge, given.Query, path.Child("query")) {
		if language == v1alpha1.LanguageKubernetes && strings.Contains(strings.Split(given.Query, "{")[0], "memory") {
			metric.Unit = "bytes"
		}
		return amountIn(0) // the store's unit of time is not known
	}
	gauge, err := promql.ParseGauge(given.Query, nil, r.parsed.Labels.Pod)
	if err != nil {
		r.invalid(path.Child("query"), given.Query, "%v", err)
		return amountIn(time.Second)
	}
	if selector, ok := gauge.Plain(); ok {
		unit, timeUnit := unitOf(selector.Name())
		metric.Unit = unit
		return amountIn(timeUnit)
	}
	// Arithmetic may have changed the unit. Seconds are taken for granted only where nothing else goes in.
	for _, selector := range gauge.Selectors() {
		if _, timeUnit := unitOf(selector.Name()); timeUnit != time.Second {
			return amountIn(0)
		}
	}
	return amountIn(time.Second)
}

func amountIn(timeUnit time.Duration) amountParser {
	return func(text v1alpha1.Number) (float64, error) { return config.ParseAmount(text, timeUnit) }
}

// Unit is the unit that a metric's name gives, as the judge names it, or empty.
func Unit(name string) string {
	unit, _ := unitOf(name)
	return unit
}

// unitOf reads the unit from a metric's name, and says what a time such as 10ms is counted in: zero if it is no time.
func unitOf(name string) (unit string, timeUnit time.Duration) {
	for _, word := range slices.Backward(strings.Split(strings.ReplaceAll(name, ".", "_"), "_")) {
		switch word {
		case "seconds":
			return "seconds", time.Second
		case "milliseconds", "millis", "ms":
			return "ms", time.Millisecond
		case "microseconds", "micros":
			return "µs", time.Microsecond
		case "nanoseconds", "nanos":
			return "ns", time.Nanosecond
		case "bytes":
			return "bytes", 0
		}
	}
	return "", time.Second
}
