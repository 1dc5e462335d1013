// Package policy says what a Canary means. [ReadCanary] validates one and fills in its defaults, which gives the
// rollout's policy; [Misfits] and [Cautions] hold that against the app. ClusterSchedules and Commands are checked here
// too. The daemon, its webhooks and `haldane validate` share these rules, so nothing here reads a cluster.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/schedule"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

const (
	maxPhases = 20
	maxDrain  = 10 * time.Minute

	// Canary and control together must leave main a share; by pod count, the pods needed explode near a half.
	maxControlByPodCount rollout.Percent = 33_00
	maxControlByRouter   rollout.Percent = 50_00
)

// Settings is a valid Canary with its defaults filled in.
type Settings struct {
	// Policy lacks what depends on other objects: the analysis's length and the fingerprint, and the
	// progress deadline where the Deployment's applies.
	Policy           rollout.Policy
	Service          string
	PodSelectorLabel string
	// Analyses has an entry for each of the policy's rules.
	Analyses []v1alpha1.PhaseAnalysis
	// Auto says that an analysis names the template auto. What the Canary's status says that it has found stands in its place.
	Auto     bool
	Schedule *schedule.Schedule
	Drain    time.Duration
	// KeepFailedPod is zero where none is kept.
	KeepFailedPod time.Duration
	// AnnotationPrefix is set only where a pipeline runs the groups.
	AnnotationPrefix string
}

// ReadCanary validates a Canary on its own, and fills in its defaults. Where there are errors, the
// settings hold what could be read.
func ReadCanary(canary *v1alpha1.Canary) (Settings, field.ErrorList) {
	spec, path := withDefaults(canary), field.NewPath("spec")
	r := &canaryReader{}
	settings := Settings{
		Service:          cmp.Or(spec.Service, spec.Deployment),
		PodSelectorLabel: cmp.Or(spec.PodSelectorLabel, "app"),
		Drain:            r.duration(path.Child("drain"), cmp.Or(spec.Drain, "5s"), 0),
		Policy: rollout.Policy{
			Overprovision: spec.Overprovision == nil || *spec.Overprovision,
			Routed:        spec.Traffic != nil,
			ManifestsOnly: spec.ManifestsOnly,
			Deadlines:     rollout.Deadlines{Gate: r.duration(path.Child("gateDeadline"), cmp.Or(spec.GateDeadline, "7d"), time.Second)},
		},
	}
	policy := &settings.Policy
	r.mode(path.Child("mode"), spec.Mode)
	r.name(path.Child("deployment"), spec.Deployment, "Deployment", validation.IsDNS1123Subdomain)
	if spec.Service != "" {
		r.name(path.Child("service"), spec.Service, "Service", validation.IsDNS1123Label)
	}
	r.name(path.Child("podSelectorLabel"), settings.PodSelectorLabel, "label", validation.IsQualifiedName)
	r.errs = append(r.errs, metavalidation.ValidateLabels(spec.GroupMetadata.Labels, path.Child("groupMetadata", "labels"))...)
	r.errs = append(r.errs, apivalidation.ValidateAnnotations(spec.GroupMetadata.Annotations, path.Child("groupMetadata", "annotations"))...)
	if settings.Drain > maxDrain {
		r.invalid(path.Child("drain"), spec.Drain, "must be at most 10m; if a pod needs longer, add a preStop hook")
	}
	settings.KeepFailedPod = r.keepFailedPod(path.Child("keepFailedPod"), spec)
	if spec.Pipeline != nil {
		settings.AnnotationPrefix = r.pipeline(path, spec)
		r.nginxPipeline(path.Child("traffic", "nginx"), spec.Traffic)
		return settings, r.errs
	}
	if spec.ProgressDeadline != "" {
		policy.Deadlines.Progress = r.duration(path.Child("progressDeadline"), spec.ProgressDeadline, time.Second)
	}
	if r.steps(path, spec, &settings); spec.ManifestsOnly {
		r.manifestsOnly(path, spec, *policy)
	}
	settings.expandAuto(canary.Status.Auto)
	policy.ControlUpTo = r.controlUpTo(path.Child("controlUpTo"), spec.ControlUpTo, policy.Routed, settings.Judged())
	if policy.Routed && len(traffic.Routers(spec.Traffic)) == 0 && spec.ControlUpTo == "" && !settings.Judged() {
		policy.ControlUpTo = 0 // nothing would reach a control, or look at it
	}
	if policy.Routed {
		if spec.Traffic.PreviewService != "" && spec.Traffic.PreviewService == settings.Service {
			r.invalid(path.Child("traffic", "previewService"), settings.Service, "is the Service that your users reach; name a different Service")
		}
		r.traffic(path.Child("traffic"), spec.Traffic, policy.Percentages)
		r.nginxControl(path.Child("controlUpTo"), spec, &settings)
		if !policy.Overprovision {
			r.invalid(path.Child("overprovision"), false, "applies only when traffic is split by pod count; remove it, or remove spec.traffic")
		}
	}
	if spec.Schedule != nil {
		settings.Schedule = new(r.schedule(path.Child("schedule"), *spec.Schedule, "the Canary's schedule"))
	}
	return settings, r.errs
}

// steps reads the phases, named or not, with what judges them.
func (r *canaryReader) steps(path *field.Path, spec v1alpha1.CanarySpec, settings *Settings) {
	policy, analysis := &settings.Policy, ptr.Deref(spec.Analysis, v1alpha1.Analysis{})
	inherited := v1alpha1.PhaseAnalysis{Templates: analysis.Templates, Args: analysis.Args}
	policy.RequireApproval = spec.RequireApproval
	policy.Jobs = r.jobs(path.Child("jobs"), spec.Jobs, spec.Phases)
	if len(spec.Phases) == 0 {
		policy.Percentages = r.percentages(path.Child("percentages"), spec.Percentages, policy.Routed)
		settings.plainPhases(inherited)
	} else {
		if len(spec.Percentages) > 0 {
			r.forbidden(path.Child("percentages"), "cannot be used with spec.phases, where each phase has its own percent; remove one of the two")
		}
		r.phases(path.Child("phases"), spec.Phases, inherited, settings)
	}
	r.analysis(path.Child("analysis"), &analysis, policy)
}

type canaryReader struct{ errs field.ErrorList }

func (r *canaryReader) invalid(path *field.Path, value any, cure string) {
	r.errs = append(r.errs, field.Invalid(path, value, cure))
}

func (r *canaryReader) forbidden(path *field.Path, cure string) {
	r.errs = append(r.errs, field.Forbidden(path, cure))
}

func (r *canaryReader) tooMany(path *field.Path, count, most int) bool {
	if count > most {
		r.errs = append(r.errs, field.TooMany(path, count, most))
	}
	return count > most
}

func (r *canaryReader) name(path *field.Path, name, kind string, check func(string) []string) {
	if name == "" {
		r.errs = append(r.errs, field.Required(path, "name the "+kind))
	} else if len(check(name)) > 0 {
		r.invalid(path, name, "is not a valid "+kind+" name; write only the name, as kubectl get shows it")
	}
}

func (r *canaryReader) duration(path *field.Path, text v1alpha1.Duration, least time.Duration) time.Duration {
	d, err := config.ParseDuration(text)
	if err != nil {
		r.invalid(path, text, err.Error())
	} else if d < least {
		r.invalid(path, text, "must be at least "+least.String())
	}
	return d
}

// ParsePercent reads 5, 0.5 or 5%. A bare number is a percentage.
func ParsePercent(text string) (rollout.Percent, error) {
	value, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(text), "%")), 64)
	hundredths := math.Round(value * 100)
	switch {
	case err != nil || math.IsNaN(value):
		return 0, errors.New("must be one percentage, with a point for decimals, such as 5, 0.5 or 5%")
	case value < 0 || value > 100:
		return 0, errors.New("must be from 0 to 100")
	case math.Abs(hundredths-value*100) > 1e-6:
		return 0, errors.New("must have at most two decimals")
	}
	return rollout.Percent(hundredths), nil
}

func (r *canaryReader) percent(path *field.Path, number v1alpha1.Number) (percent rollout.Percent, ok bool) {
	percent, err := ParsePercent(string(number))
	if err != nil {
		r.invalid(path, number, err.Error())
	}
	return percent, err == nil
}

func (r *canaryReader) percentages(path *field.Path, numbers []v1alpha1.Number, routed bool) []rollout.Percent {
	if len(numbers) == 0 {
		r.errs = append(r.errs, field.Required(path, "list the canary's share of traffic in each phase, such as [5, 25, 50], or leave the field out"))
	} else if r.tooMany(path, len(numbers), maxPhases) {
		return nil
	}
	var percentages []rollout.Percent
	for i, number := range numbers {
		percentages = r.nextPercentage(path.Index(i), number, percentages, routed)
	}
	return percentages
}

func (r *canaryReader) nextPercentage(path *field.Path, number v1alpha1.Number, before []rollout.Percent, routed bool) []rollout.Percent {
	switch percent, ok := r.percent(path, number); {
	case !ok:
	case percent == rollout.Whole:
		r.invalid(path, number, "must be below 100; remove it, because the stable phase always follows")
	case percent == 0 && !routed:
		r.invalid(path, number, "needs a router, because a pod behind a Service always gets traffic; leave it out, or set spec.traffic")
	case len(before) > 0 && percent <= before[len(before)-1]:
		r.invalid(path, number, fmt.Sprintf("must be above the %s before it; list the percentages once each, in ascending order", before[len(before)-1]))
	default:
		return append(before, percent)
	}
	return before
}

func (r *canaryReader) controlUpTo(path *field.Path, number v1alpha1.Number, routed, judged bool) rollout.Percent {
	most := maxControlByPodCount
	if routed {
		most = maxControlByRouter
	}
	if number == "" && judged {
		return most
	}
	percent, _ := r.percent(path, cmp.Or(number, "25"))
	if percent > most {
		r.invalid(path, number, "must be at most 33 when traffic is split by pod count, and at most 50 with a router")
	}
	return min(percent, most)
}

func (r *canaryReader) analysis(path *field.Path, analysis *v1alpha1.Analysis, policy *rollout.Policy) {
	policy.Deadlines.Inconclusive = r.duration(path.Child("holdDeadline"), cmp.Or(analysis.HoldDeadline, "1d"), time.Second)
	policy.Deadlines.NoData = r.duration(path.Child("noDataDeadline"), cmp.Or(analysis.NoDataDeadline, "10m"), time.Second)

	policy.OnInconclusive = cmp.Or(rollout.OnInconclusive(analysis.OnInconclusive), rollout.HoldInconclusive)
	choices := []rollout.OnInconclusive{rollout.HoldInconclusive, rollout.RollBackInconclusive, rollout.AdvanceInconclusive}
	if !slices.Contains(choices, policy.OnInconclusive) {
		r.errs = append(r.errs, field.NotSupported(path.Child("onInconclusive"), analysis.OnInconclusive, choices))
	}
	policy.MinRequests = int(ptr.Deref(analysis.MinRequests, 100))
	if policy.MinRequests < 1 {
		r.invalid(path.Child("minRequests"), policy.MinRequests, "must be at least 1, because a canary cannot pass without requests")
	}

	r.templateNames(path.Child("templates"), analysis.Templates)
}

func (r *canaryReader) templateNames(path *field.Path, names []string) {
	if r.tooMany(path, len(names), template.MaxPerAnalysis) {
		return
	}
	for i, name := range names {
		r.name(path.Index(i), name, "AnalysisTemplate", validation.IsDNS1123Subdomain)
		if slices.Contains(names[:i], name) {
			r.errs = append(r.errs, field.Duplicate(path.Index(i), name))
		}
	}
}
