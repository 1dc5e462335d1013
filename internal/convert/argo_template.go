package convert

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// usualMinDuration is a template's default.
const usualMinDuration = 5 * time.Minute

// argoBuilder converts an AnalysisTemplate or a ClusterAnalysisTemplate.
type argoBuilder struct {
	templateBuilder
	args map[string]variable
	// written are the arguments whose values went into a threshold or a duration.
	written []string
	// delays holds each converted metric's initialDelay.
	delays map[*document.Value]time.Duration
}

func convertArgoTemplate(o *object) {
	b := &argoBuilder{templateBuilder: templateBuilder{object: o}, args: map[string]variable{}, delays: map[*document.Value]time.Duration{}}
	spec := o.root.Get("spec")
	b.readArgs(spec.Get("args"))
	for _, metric := range spec.Get("metrics").Items() {
		b.addMetric(metric, spec.Get("dryRun"))
	}
	for _, included := range spec.Get("templates").Items() {
		included.Skip()
		o.note(Changed, included, "a template cannot include another. A Canary that is converted with this template lists both")
	}
	b.reportDelays()
	o.borrowed = append(o.borrowed, b.timedRouterUses()...)
	if o.template = b.finish(o.kind, o.name); o.template == nil && len(b.spec.Metrics) > 0 {
		o.note(Lost, o.root, "no template is written, because only dry-run metrics could be converted. A template needs a metric that affects the verdict")
	}
	for _, arg := range spec.Get("args").Items() {
		name := arg.Get("name").Text()
		if skip(arg, "value", "valueFrom"); o.template != nil && !declares(o.template, name) && !slices.Contains(b.written, name) {
			arg.Skip()
			o.note(Changed, arg, "the argument %.63s is removed, because no converted query uses it", name)
		}
	}
	if o.template == nil {
		skip(o.root.Get("metadata"), "labels", "annotations")
	}
	o.loseEach(spec, historyAdvice, "measurementRetention")
	o.reportUnread()
}

func declares(template *v1alpha1.AnalysisTemplate, argoName string) bool {
	return slices.ContainsFunc(template.Spec.Args, func(arg v1alpha1.Argument) bool { return arg.Name == argumentName(argoName) })
}

func (b *argoBuilder) readArgs(list *document.Value) {
	for _, arg := range list.Items() {
		name, value, from := arg.Get("name").Text(), arg.Get("value"), arg.Get("valueFrom")
		v := variable{name: argumentName(name), value: value.Text(), hasValue: value.Exists()}
		v.secret = from.Get("secretKeyRef").Exists() || namesSecret(name) || redact(v.value) != v.value
		if len(b.uses) > 0 {
			// Only a value on which all of the Rollouts at hand agree may be written into a query or a threshold.
			values, fromHash := b.valuesInForce(name)
			v.value, v.group = values[0], fromHash || slices.ContainsFunc(values, groupValue.MatchString)
			v.hasValue = len(values) == 1 && v.value != ""
		}
		b.args["args."+name] = v
	}
}

// valuesInForce lists the different values that the Rollouts among the input run this template's argument with. One that is not known is empty.
func (b *argoBuilder) valuesInForce(name string) (values []string, fromHash bool) {
	for _, ref := range b.uses {
		arg := argumentFor(name, ref.holder, b.object)
		value, known := ref.rollout.argumentValue(arg)
		if fromHash = fromHash || isPodHash(arg); !known {
			value = ""
		}
		values = appendOnce(values, value)
	}
	return values, fromHash
}

func isPodHash(arg *document.Value) bool {
	if arg == nil {
		return false
	}
	return arg.Get("valueFrom", "podTemplateHashValue").Exists() || strings.Contains(arg.Get("value").Text(), "{{templates.")
}

func (b *argoBuilder) lookUp(placeholder string) variable {
	if v, declared := b.args[placeholder]; declared {
		return v
	}
	return variable{name: argumentName(placeholder[strings.LastIndex(placeholder, ".")+1:])}
}

// text reads a field that is no query, with the values of its arguments written in.
func (b *argoBuilder) text(at *document.Value) string {
	return placeholderPattern.ReplaceAllStringFunc(at.Text(), func(placeholder string) string {
		name := placeholderPattern.FindStringSubmatch(placeholder)[1]
		v := b.args[name]
		if !v.hasValue || v.secret {
			return placeholder
		}
		name = strings.TrimPrefix(name, "args.")
		b.written = appendOnce(b.written, name)
		b.note(Changed, at, "the argument %.63s is replaced by its value here", name)
		return v.value
	})
}

func (b *argoBuilder) addMetric(metric, dryRun *document.Value) {
	from := theirMetric{name: metric.Get("name").Text(), at: metric}
	for _, rule := range dryRun.Items() {
		pattern, err := regexp.Compile(rule.Get("metricName").Text())
		from.advisory = from.advisory || err == nil && pattern.MatchString(from.name)
	}
	providers := metric.Get("provider").Fields()
	if len(providers) == 0 {
		b.leaveOut(from, "it has no provider")
		return
	}
	provider := providers[0]
	if r, asksHaldane := argoRequest(provider); asksHaldane && !from.advisory {
		if uses, ok := b.accept(metric, r); ok {
			b.borrowed = append(b.borrowed, uses...)
			return
		}
	}
	switch provider.Key() {
	case "prometheus", "datadog":
		from.datadog = provider.Key() == "datadog"
		b.addQueryMetric(from, provider)
	case "job":
		b.addJobMetric(from, provider)
	case "kayenta":
		b.useKayentaConfig(metric, provider)
	default:
		b.leaveOut(from, "%s", providerAdvice(provider.Key()))
	}
}

func (b *argoBuilder) addQueryMetric(from theirMetric, provider *document.Value) {
	metric := from.at
	b.readConditions(metric, &from)
	if !b.addQuery(from, argoQuery(provider), b.lookUp) {
		return
	}
	if !from.advisory && !metric.Get("successCondition").Exists() && !metric.Get("failureCondition").Exists() {
		b.note(Changed, metric, "has no condition, so Argo never failed a release on its value. It now fails a canary that is worse than the control")
	}
	b.loseEach(provider, addressAdvice, "address", "authentication", "headers", "insecure", "timeout", "secretRef")
	b.waiveEach(provider, "Haldane chooses the API itself", "apiVersion")
	b.waiveEach(provider, "is not needed: Haldane reads the metric at every step of the analysis", "rangeQuery", "interval", "aggregator")
	b.waiveEach(metric, countAdvice, "failureLimit", "consecutiveSuccessLimit")
	b.waiveEach(metric, "the Canary's analysis.onInconclusive says what follows. By default, a person decides", "inconclusiveLimit")
	b.waiveEach(metric, "a failed query never passes, and the Canary's analysis.noDataDeadline ends the wait", "consecutiveErrorLimit")
	delay := metric.Get("initialDelay")
	b.delays[delay] = b.readDuration(delay, b.text(delay))
	// With no count, the analysis still has to outlast its delay.
	measuring := b.measuringTime(metric)
	if measuring == 0 && b.delays[delay] > 0 {
		measuring = usualMinDuration
	}
	b.minDuration = max(b.minDuration, b.delays[delay]+measuring)
}

var formulaName = regexp.MustCompile(`\b[A-Za-z_]\w*`)

// argoQuery reads a provider's query, or Datadog's formula with its queries written in.
func argoQuery(provider *document.Value) string {
	queries, formula := provider.Get("queries"), provider.Get("formula").Text()
	if named := queries.Fields(); len(named) == 1 && formula == "" {
		return named[0].Text()
	}
	if formula == "" {
		return provider.Get("query").Text()
	}
	room := maxQueryLength
	return formulaName.ReplaceAllStringFunc(formula, func(name string) string {
		query := queries.Get(name).Text()
		if query == "" || room < 0 {
			return name
		}
		room -= len(query)
		return "(" + query + ")"
	})
}

func providerAdvice(name string) string {
	switch strings.ToLower(name) {
	case "web":
		return "it reads a result from a URL, but Haldane compares time series of the canary's and the control's pods. Write it as a job"
	case "cloudwatch":
		return "CloudWatch's queries are not converted, because they select no pods. Write the metric again with `language: cloudwatch`"
	}
	return "Haldane has no provider for " + strconv.Quote(name[:min(len(name), 40)])
}

// readConditions takes the bounds within which a result succeeded. Where Argo paused between two conditions, that is the stricter.
func (b *argoBuilder) readConditions(metric *document.Value, from *theirMetric) {
	from.threshold = metric
	for _, key := range []string{"failureCondition", "successCondition"} {
		at := metric.Get(key)
		text := b.text(at)
		if strings.TrimSpace(text) == "" {
			continue
		}
		limits, mindsNoData, err := readCondition(text, key == "successCondition")
		switch {
		case err != nil && placeholderPattern.MatchString(text):
			b.loseThreshold(*from, at, "uses an argument that has no single value, so it cannot become a limit. Set the metric's limit yourself")
		case err != nil:
			b.loseThreshold(*from, at, "%v, so it cannot become a limit", err)
		case limits == bounds{} && key == "successCondition" && !asksForData.MatchString(text), limits == bounds{} && key == "failureCondition" && asksForData.MatchString(text):
			b.loseThreshold(*from, at, "fails the canary for any result, so it cannot become a limit")
		case limits != bounds{}:
			both := from.bounds.and(limits)
			if from.bounds != (bounds{}) && from.bounds.leavesGap(limits) {
				b.note(Changed, at, "Argo paused for a result between the two conditions. The stricter one is now the limit")
			}
			from.bounds, from.threshold = both, at
			from.everySeries = from.everySeries || overEverySeries.MatchString(text)
		}
		if mindsNoData {
			b.note(Changed, at, "missing data now neither passes nor fails. The canary waits, and is removed after noDataDeadline")
		}
	}
}

// measuringTime is how long a metric was measured for, at the least. It is zero where that is not known.
func (b *argoBuilder) measuringTime(metric *document.Value) time.Duration {
	interval := b.readDuration(metric.Get("interval"), b.text(metric.Get("interval")))
	var most uint64
	for _, key := range []string{"count", "consecutiveSuccessLimit"} {
		text := strings.TrimSpace(b.text(metric.Get(key)))
		count, err := strconv.ParseUint(text, 10, 16)
		if err != nil && text != "" {
			b.loseCheck(metric.Get(key), "is not a whole number up to 65535, so the length of the analysis is not known")
			continue
		}
		most = max(most, count)
	}
	if most == 0 && !metric.Get("interval").Exists() && !metric.Get("count").Exists() {
		b.note(Changed, metric, "was measured only once. Haldane checks it after every scrape for at least minDuration, which is 5m by default")
	} else if most == 0 {
		b.endless = b.endless || interval > 0
		b.waive(metric.Get("interval"), "is not needed: Haldane checks the metric after every scrape, for at least minDuration")
	} else if interval == 0 {
		b.waive(metric.Get("count"), "is not needed: Haldane checks the metric after every scrape, for at least minDuration")
	}
	return time.Duration(most) * min(interval, 24*time.Hour)
}

// reportDelays makes the shortest initialDelay the warm-up, so that no metric is ignored for longer than it was.
func (b *argoBuilder) reportDelays() {
	if len(b.delays) == 0 {
		return
	}
	b.warmUp = slices.Min(slices.Collect(maps.Values(b.delays)))
	for _, metric := range b.root.Get("spec", "metrics").Items() {
		if at := metric.Get("initialDelay"); b.delays[at] > b.warmUp {
			b.note(Changed, at, "a template has one warmUp, which is the shortest of its metrics' delays, so this metric is judged sooner")
		}
	}
}
