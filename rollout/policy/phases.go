package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

// These sizes are the CRD's too.
const (
	maxPhaseName = 40
	maxProfiles  = 10
)

// plainPhases gives each percentage the Canary's analysis, or with none a gate for a person.
func (s *Settings) plainPhases(analysis v1alpha1.PhaseAnalysis) {
	for range s.Policy.Percentages {
		s.addPhase(rollout.Rules{Manual: len(analysis.Templates) == 0}, analysis)
	}
	s.addPhase(rollout.Rules{}, v1alpha1.PhaseAnalysis{})
}

func (s *Settings) addPhase(rules rollout.Rules, analysis v1alpha1.PhaseAnalysis) {
	// The first phase with the very same analysis lends it its number.
	if s.Analyses = append(s.Analyses, analysis); len(analysis.Templates) > 0 {
		rules.Analysis = fmt.Sprint(1 + slices.IndexFunc(s.Analyses, func(a v1alpha1.PhaseAnalysis) bool {
			return slices.Equal(a.Templates, analysis.Templates) && maps.Equal(a.Args, analysis.Args)
		}))
	}
	s.Policy.Rules = append(s.Policy.Rules, rules)
}

func (r *canaryReader) phases(path *field.Path, phases []v1alpha1.Phase, inherited v1alpha1.PhaseAnalysis, s *Settings) {
	if r.tooMany(path, len(phases), maxPhases+1) {
		return
	}
	last := len(phases) - 1
	for i, phase := range phases {
		path := path.Index(i)
		r.phaseName(path.Child("name"), phase.Name, phases[:i], i == last)
		r.profiles(path.Child("profiles"), phase.Profiles)
		rules := rollout.Rules{
			Predeploy: r.jobNames(path.Child("predeploy"), phase.Predeploy, s), Verify: r.jobNames(path.Child("verify"), phase.Verify, s),
			Postdeploy: r.jobNames(path.Child("postdeploy"), phase.Postdeploy, s),
		}
		if i == last {
			r.stablePhase(path, phase)
			s.addPhase(rules, v1alpha1.PhaseAnalysis{})
			return
		}
		s.Policy.Percentages = r.nextPercentage(path.Child("percent"), phase.Percent, s.Policy.Percentages, s.Policy.Routed || s.Policy.ManifestsOnly)
		s.Policy.Names = append(s.Policy.Names, phase.Name)
		analysis := inherited
		if phase.Analysis != nil {
			analysis = *phase.Analysis
			r.templateNames(path.Child("analysis", "templates"), analysis.Templates)
		}
		r.gate(path.Child("gate"), phase.Gate, len(analysis.Templates)+len(phase.Verify) > 0, &rules)
		s.addPhase(rules, analysis)
	}
}

func (r *canaryReader) phaseName(path *field.Path, name string, earlier []v1alpha1.Phase, last bool) {
	switch {
	case last && name != rollout.StablePhase:
		r.invalid(path, name, "must be stable, because this is the last phase; add {name: stable, percent: 100} after it")
	case !last && name == rollout.StablePhase:
		r.invalid(path, name, "is reserved for the last phase; move this phase to the end, or rename it")
	case len(name) > maxPhaseName || len(validation.IsDNS1123Label(name)) > 0:
		r.invalid(path, name, "must be a DNS label of up to 40 characters: lower-case letters, digits and -")
	case slices.ContainsFunc(earlier, func(p v1alpha1.Phase) bool { return p.Name == name }):
		r.invalid(path, name, "is already used by an earlier phase; use a different name for each phase")
	}
}

func (r *canaryReader) stablePhase(path *field.Path, phase v1alpha1.Phase) {
	if phase.Name != rollout.StablePhase {
		return
	}
	if percent, ok := r.percent(path.Child("percent"), phase.Percent); ok && percent != rollout.Whole {
		r.invalid(path.Child("percent"), phase.Percent, "must be 100 in stable")
	}
	if phase.Analysis != nil {
		r.forbidden(path.Child("analysis"), "the stable phase has no old version to compare with; use a verify job, which can run `haldane verify`")
	}
	if phase.Gate != "" {
		r.forbidden(path.Child("gate"), "the stable phase is the last one, so it cannot have a gate; move the gate to the phase before it")
	}
}

func (r *canaryReader) gate(path *field.Path, gate string, checked bool, rules *rollout.Rules) {
	switch strings.ToLower(gate) {
	case "":
		rules.Manual = !checked
	case "manual":
		rules.Manual = true
	case "automatic":
	default:
		soak, err := config.ParseDuration(v1alpha1.Duration(gate))
		if rules.Soak = soak; err != nil || soak < time.Second {
			r.invalid(path, gate, "must be automatic, manual, or how long to wait, such as 30m")
		}
	}
}

func (r *canaryReader) jobNames(path *field.Path, names v1alpha1.JobNames, s *Settings) []string {
	if r.tooMany(path, len(names), maxJobsInHook) {
		return nil
	}
	for i, name := range names {
		if _, defined := s.Policy.Jobs[name]; !defined {
			known := strings.Join(slices.Sorted(maps.Keys(s.Policy.Jobs)), ", ")
			r.invalid(path.Index(i), name, "is not in spec.jobs, which has "+cmp.Or(known, "none")+"; add it there")
		} else if slices.Contains(names[:i], name) {
			r.errs = append(r.errs, field.Duplicate(path.Index(i), name))
		}
	}
	return names
}

func (r *canaryReader) profiles(path *field.Path, names []string) {
	if !r.tooMany(path, len(names), maxProfiles) {
		for i, name := range names {
			r.name(path.Index(i), name, "profile", validation.IsValidLabelValue)
		}
	}
}

func (r *canaryReader) manifestsOnly(path *field.Path, spec v1alpha1.CanarySpec, policy rollout.Policy) {
	if len(spec.Phases) == 0 {
		r.errs = append(r.errs, field.Required(path.Child("phases"), "spec.manifestsOnly applies each phase's profiles; list the phases"))
	}
	if spec.Traffic != nil || !policy.Overprovision {
		r.forbidden(path.Child("manifestsOnly"), "does not move traffic or scale pods; remove it, or remove spec.traffic and spec.overprovision")
	}
	if slices.ContainsFunc(policy.Rules, func(rules rollout.Rules) bool { return rules.Analysis != "" }) {
		r.forbidden(path.Child("manifestsOnly"), "runs no canary or control pods for an analysis to compare; use a verify job, which can run `haldane verify`")
	}
}

// Judged reports whether any phase has an analysis.
func (s Settings) Judged() bool {
	return slices.ContainsFunc(s.Analyses, func(a v1alpha1.PhaseAnalysis) bool { return len(a.Templates) > 0 })
}
