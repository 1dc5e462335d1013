package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AnalysisTemplate says which metrics decide a canary, and how much worse each may get.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=haldane
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Min",type=string,JSONPath=`.spec.minDuration`
// +kubebuilder:printcolumn:name="Max",type=string,JSONPath=`.spec.maxDuration`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Judge",type=string,priority=1,JSONPath=`.spec.judge`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type AnalysisTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Unchecked is set on an object that was written while Haldane had no webhook to check its author's permissions. The
	// object is not used to decide a release until it is applied again.
	Unchecked bool `json:"unchecked,omitempty"`

	Spec AnalysisTemplateSpec `json:"spec"`
	// +optional
	Status AnalysisTemplateStatus `json:"status,omitzero"`
}

// AnalysisTemplateSpec is an analysis: its metrics and its timing.
//
// +kubebuilder:validation:XValidation:rule="self.metrics.exists(m, !has(m.advisory) || !m.advisory)",message="at least one metric must decide: remove advisory from one"
type AnalysisTemplateSpec struct {
	// The arguments that a Canary, or another user of the template, can set. Write $(name) where the value belongs: in a
	// query, a number, a duration, a provider or a label.
	//
	// +kubebuilder:validation:MaxItems=50
	// +listType=map
	// +listMapKey=name
	Args []Argument `json:"args,omitempty"`

	// How often the judge checks the metrics, from 1s to 1h. The default is the detected scrape interval.
	Step Duration `json:"step,omitempty"`

	// How long the canary is watched before it can pass. It can fail at any time. The default is 5m.
	MinDuration Duration `json:"minDuration,omitempty"`

	// How long an analysis may run without a pass or a fail before it is inconclusive. The default is 30m.
	MaxDuration Duration `json:"maxDuration,omitempty"`

	// How long each new pod may be slow. During that time, only crashes and very large increases in errors count.
	WarmUp Duration `json:"warmUp,omitempty"`

	// How long a sample takes to reach the metrics store. Each step is judged this long after it ends.
	// The default is one step, but at least 2s and at most 10s. Raise it for a store fed by remote write.
	IngestionDelay Duration `json:"ingestionDelay,omitempty"`

	// The metrics that are compared between the canary and the control.
	//
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=50
	// +listType=map
	// +listMapKey=name
	Metrics []Metric `json:"metrics"`

	// The weight of each group of metrics in the score from 0 to 100. By default all groups have the same weight.
	//
	// +kubebuilder:validation:MaxItems=50
	// +listType=map
	// +listMapKey=name
	MetricGroups []MetricGroup `json:"metricGroups,omitempty"`

	// How often the sequential judge may be wrong. Lower rates need more evidence.
	ErrorRates *ErrorRates `json:"errorRates,omitempty"`

	// Which judge decides. The default, sequential, stops as soon as it has enough evidence. With kayenta, Kayenta's rank
	// test decides.
	Judge JudgeName `json:"judge,omitempty"`

	// The score thresholds of the kayenta judge.
	Kayenta *KayentaThresholds `json:"kayenta,omitempty"`

	// The labels that identify which series belong to the canary, the control and main.
	Labels *SeriesLabels `json:"labels,omitempty"`

	// Other names under which an app may export a metric or a label that the template's PromQL selectors name.
	//
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	Aliases []Alias `json:"aliases,omitempty"`
}

// Alias gives one counter, histogram or label several names. An app that exports two of them is read under the first.
//
// +kubebuilder:validation:XValidation:rule="has(self.metric) != has(self.label)",message="set exactly one of metric and label"
type Alias struct {
	// A counter's or a histogram's name in the template.
	//
	// +kubebuilder:validation:MaxLength=256
	Metric string `json:"metric,omitempty"`

	// A label's name in the template.
	//
	// +kubebuilder:validation:MaxLength=256
	Label string `json:"label,omitempty"`

	// Its other names, in order of preference.
	//
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:items:MaxLength=256
	// +listType=atomic
	Also []string `json:"also"`

	// For a label, a regular expression. One of the other names is used only where its value matches.
	//
	// +kubebuilder:validation:MaxLength=256
	Values string `json:"values,omitempty"`
}

// JudgeName chooses a judge.
//
// +kubebuilder:validation:Enum=sequential;kayenta
type JudgeName string

// The judges.
const (
	JudgeSequential JudgeName = "sequential"
	JudgeKayenta    JudgeName = "kayenta"
)

// Metric is one signal to compare, with how much worse it may get.
//
// +kubebuilder:validation:XValidation:rule="[has(self.ratio), has(self.histogram), has(self.mean), has(self.gauge)].exists_one(x, x)",message="set exactly one of ratio, histogram, mean and gauge"
type Metric struct {
	// The metric's name in reports, unique among the templates of a Canary.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// The name of the provider to query, as the admin configured it. If it is not set, the default provider is used. If
	// that reads another language, the only provider that reads this metric's language is used.
	//
	// +kubebuilder:validation:MaxLength=63
	Provider string `json:"provider,omitempty"`

	// The language of this metric's queries: promql (the default), datadog, cloudwatch, kubernetes or json.
	Language Language `json:"language,omitempty"`

	// Compares the share of bad events, or of good ones, from two counters.
	Ratio *RatioMetric `json:"ratio,omitempty"`

	// Compares a quantile, from a histogram's buckets.
	Histogram *HistogramMetric `json:"histogram,omitempty"`

	// Compares a mean: a sum divided by a count, from two counters, such as a summary's.
	Mean *MeanMetric `json:"mean,omitempty"`

	// Compares the value of any query.
	Gauge *GaugeMetric `json:"gauge,omitempty"`

	// How much worse the canary may be: it may reach control * (1 + relative) + absolute or,
	// where lower is worse, fall to control * (1 - relative) - absolute.
	//
	// +optional
	Tolerance Tolerance `json:"tolerance,omitzero"`

	// A hard limit, such as 5%, 500ms or 1Gi. A canary that is beyond it fails if the control is within it. If every group
	// is beyond it, that is an incident, and the rollout waits. With no tolerance, only the limit decides.
	Limit Number `json:"limit,omitempty"`

	// A shared metric belongs to no pod, such as a queue's lag. Its query is run as written, and is checked only with its
	// limit.
	Shared bool `json:"shared,omitempty"`

	// The labels that separate different kinds of request, so that only similar requests are compared. By default Haldane
	// finds the labels of the route and the zone. Write [none] to compare each group as a whole.
	//
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=256
	// +listType=atomic
	Strata []string `json:"strata,omitzero"`

	// Whether the metric counts every request that the pods receive. If so, a count that is too low means that the canary
	// loses requests. The default depends on the name: true for http_requests_total, false for cache_lookups_total.
	CountsRequests *bool `json:"countsRequests,omitempty"`

	// An advisory metric is reported, but never decides.
	Advisory bool `json:"advisory,omitempty"`

	// The group of metrics in which this one counts toward the score.
	//
	// +kubebuilder:validation:MaxLength=63
	Group string `json:"group,omitempty"`

	// How the kayenta judge treats this metric.
	Kayenta *KayentaMetric `json:"kayenta,omitempty"`
}

// Language is what a metric's queries are written in. Each type of provider reads one.
//
// +kubebuilder:validation:Enum=promql;datadog;cloudwatch;kubernetes;json
type Language string

// The languages. The empty Language is LanguagePromQL.
const (
	LanguagePromQL     Language = "promql"
	LanguageDatadog    Language = "datadog"
	LanguageCloudWatch Language = "cloudwatch"
	LanguageKubernetes Language = "kubernetes"
	LanguageJSON       Language = "json"
)

// RatioMetric is a share of events. Its queries are plain selectors of counters, without rate or sum.
// Several may be joined by or.
//
// +kubebuilder:validation:XValidation:rule="has(self.bad) != has(self.good)",message="set exactly one of bad and good"
type RatioMetric struct {
	// Selects the events whose share should not rise, such as http_requests_total{code=~"5.."}.
	//
	// +kubebuilder:validation:MaxLength=4096
	Bad string `json:"bad,omitempty"`

	// Allows bad to name a metric that the store has never seen, which then counts as no bad events. Without this, such a
	// metric counts as no data, so that a misspelled name cannot pass.
	BadMayBeAbsent bool `json:"badMayBeAbsent,omitempty"`

	// Set this if clients cause these events in bursts, such as the 404s of a scanner. A short burst then does not count
	// as the canary's fault.
	Bursty bool `json:"bursty,omitempty"`

	// Selects the events whose share should not fall, such as orders_total.
	//
	// +kubebuilder:validation:MaxLength=4096
	Good string `json:"good,omitempty"`

	// Selects all events, such as http_requests_total.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Total string `json:"total"`
}

// HistogramMetric is a quantile that should not rise.
type HistogramMetric struct {
	// A plain selector of the histogram, such as http_request_duration_seconds{handler="/cart"}.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Series string `json:"series"`

	// The quantile to compare, such as 0.95 or 95%.
	Quantile Number `json:"quantile"`
}

// MeanMetric is a sum divided by a count. Its queries are plain selectors of counters, as in a ratio.
type MeanMetric struct {
	// Selects the sum of the values, such as job_duration_seconds_sum.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Sum string `json:"sum"`

	// Selects the number of those events, such as job_duration_seconds_count.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Count string `json:"count"`

	// Which way is worse: increase (the default), decrease or either.
	Direction Direction `json:"direction,omitempty"`
}

// GaugeMetric is a level, such as memory in use.
type GaugeMetric struct {
	// Any PromQL expression over the pods' own series. Haldane adds each group's matchers and the
	// grouping by pod. Several series of one pod are averaged.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Query string `json:"query"`

	// Which way is worse: increase (the default), decrease or either.
	Direction Direction `json:"direction,omitempty"`
}

// Direction says which way a change is worse.
//
// +kubebuilder:validation:Enum=increase;decrease;either
type Direction string

// The directions.
const (
	DirectionIncrease Direction = "increase"
	DirectionDecrease Direction = "decrease"
	DirectionEither   Direction = "either"
)

// Tolerance is how much worse a metric may get. Its two parts are added together.
type Tolerance struct {
	// A share of the control's value, such as 20% or 0.2.
	Relative Number `json:"relative,omitempty"`

	// An amount in the metric's own unit, such as 0.2% for a ratio, 10ms or 50Mi.
	Absolute Number `json:"absolute,omitempty"`
}

// MetricGroup gives the metrics that name it a weight in the score.
type MetricGroup struct {
	// The name that metrics use in their group field.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// The group's weight, relative to the others.
	//
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Weight int32 `json:"weight"`
}

// ErrorRates are the chances of a wrong verdict that the template's owner accepts.
type ErrorRates struct {
	// The chance of rolling back a healthy release, over all its metrics and phases, such as 0.5%.
	FalseRollback Number `json:"falseRollback,omitempty"`

	// The chance of passing a canary that is beyond a tolerance, such as 1%.
	BadPromotion Number `json:"badPromotion,omitempty"`
}

// KayentaThresholds turn the kayenta judge's score into a verdict.
type KayentaThresholds struct {
	// The lowest score that passes. The default is 95.
	//
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Pass int32 `json:"pass,omitempty"`

	// The lowest score that does not fail. The default is 75.
	//
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Marginal int32 `json:"marginal,omitempty"`
}

// KayentaMetric holds Kayenta's settings for one metric.
type KayentaMetric struct {
	// A critical metric that fails makes the score 0.
	Critical bool `json:"critical,omitempty"`
}

// SeriesLabels name the labels that identify which pod or group a series belongs to.
type SeriesLabels struct {
	// The label that holds a pod's namespace. The default is namespace. Set it to "" if there is none.
	//
	// +kubebuilder:validation:MaxLength=128
	Namespace *string `json:"namespace,omitempty"`

	// The label that holds a pod's name. The default is pod.
	//
	// +kubebuilder:validation:MaxLength=128
	Pod string `json:"pod,omitempty"`

	// Finds the groups by a label of the app's own, instead of by the names of their pods.
	Group *GroupLabel `json:"group,omitempty"`
}

// GroupLabel is a label whose value says which group a series belongs to.
type GroupLabel struct {
	// The label's name, such as group.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Name string `json:"name"`

	// Its value on the canary's series. The default is canary.
	//
	// +kubebuilder:validation:MaxLength=128
	Canary string `json:"canary,omitempty"`

	// Its value on the control's series. The default is control.
	//
	// +kubebuilder:validation:MaxLength=128
	Control string `json:"control,omitempty"`

	// Its value on main's series. The default is main.
	//
	// +kubebuilder:validation:MaxLength=128
	Main string `json:"main,omitempty"`

	// Treats the three values as regular expressions, which must match the label's whole value.
	Regex bool `json:"regex,omitempty"`
}

// AnalysisTemplateStatus says whether the template can be used.
type AnalysisTemplateStatus struct {
	// The generation that the conditions describe.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Ready is true if the template is valid. If it is not, the message names the field and says how to fix it.
	//
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// AnalysisTemplateList is a list of AnalysisTemplates.
//
// +kubebuilder:object:root=true
type AnalysisTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []AnalysisTemplate `json:"items"`
}
