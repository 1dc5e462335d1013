package clouddeploy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// Shape gives a Canary the stage's phases, jobs and traffic, and leaves it the rest, such as its analysis.
// Without Skaffold's file, the jobs that it would define are left out.
func (s *Stage) Shape(spec *v1alpha1.CanarySpec, skaffold *Skaffold) error {
	before := spec.Phases
	spec.Percentages, spec.Phases, spec.Jobs = nil, nil, nil
	spec.Traffic, spec.Overprovision, spec.ManifestsOnly = s.traffic.Traffic, s.traffic.Overprovision, s.traffic.ManifestsOnly
	spec.Service, spec.PodSelectorLabel = s.traffic.Service, s.traffic.PodSelectorLabel
	for _, from := range s.Phases {
		phase := v1alpha1.Phase{Name: from.Name, Percent: v1alpha1.Number(fmt.Sprint(from.percent)), Profiles: from.Profiles}
		if i := slices.IndexFunc(before, func(p v1alpha1.Phase) bool { return p.Name == from.Name }); i >= 0 {
			phase.Analysis = before[i].Analysis
		}
		// Cloud Deploy waits for a person. Here the judge may stand in for one.
		if judged := spec.Analysis != nil || phase.Analysis != nil; from.Name != rollout.StablePhase {
			if phase.Gate = from.gate; !judged {
				phase.Gate = cmp.Or(from.gate, "manual")
			}
		}
		if err := s.addJobs(spec, &phase, from, skaffold); err != nil {
			return err
		}
		spec.Phases = append(spec.Phases, phase)
	}
	return nil
}

// NeedsSkaffold reports whether the stage has jobs that only Skaffold's file defines.
func (s *Stage) NeedsSkaffold() bool {
	return slices.ContainsFunc(s.Phases, func(p Phase) bool { return p.verify.tests || len(p.predeploy.actions)+len(p.postdeploy.actions) > 0 })
}

func (s *Stage) addJobs(spec *v1alpha1.CanarySpec, phase *v1alpha1.Phase, from Phase, skaffold *Skaffold) (err error) {
	var profile *Profile
	if skaffold != nil {
		profile = &Profile{}
		if *profile, err = skaffold.With(slices.Concat(s.Profiles, from.Profiles)); err != nil {
			return err
		}
	}
	hooks := []hook{from.predeploy, from.verify, from.postdeploy}
	for i, into := range []*v1alpha1.JobNames{&phase.Predeploy, &phase.Verify, &phase.Postdeploy} {
		actions, err := hooks[i].resolve(profile)
		if err != nil {
			return err
		}
		for _, a := range actions {
			*into = append(*into, addJob(spec, s.job(a)))
		}
	}
	return nil
}

func (h hook) resolve(profile *Profile) ([]action, error) {
	actions := slices.Clone(h.tasks)
	if profile == nil {
		return actions, nil
	}
	if h.tests && len(profile.tests) == 0 {
		return nil, h.at.Remark("Skaffold's file has no verify under this phase's profiles; add one, or set this to false")
	} else if h.tests {
		actions = append(actions, profile.tests...)
	}
	for _, name := range h.actions {
		i := slices.IndexFunc(profile.actions, func(a action) bool { return a.name == name })
		if i < 0 {
			return nil, h.at.Remark("Skaffold's file has no %.63q among its customActions under this phase's profiles; add it, or fix the name", name)
		}
		actions = append(actions, profile.actions[i])
	}
	return actions, nil
}

// job holds on a failure, since in Cloud Deploy a person may then retry or ignore it.
func (s *Stage) job(a action) v1alpha1.Job {
	var containers []any
	for _, container := range a.containers {
		container := maps.Clone(container.(map[string]any))
		container["env"] = append([]variable{
			{"CLOUD_DEPLOY_DELIVERY_PIPELINE", s.Pipeline}, {"CLOUD_DEPLOY_TARGET", s.Target}, {"CLOUD_DEPLOY_RELEASE", "$(HALDANE_RELEASE)"},
			{"CLOUD_DEPLOY_ROLLOUT", "$(HALDANE_ROLLOUT)"}, {"CLOUD_DEPLOY_PHASE", "$(HALDANE_PHASE)"},
		}, container["env"].([]variable)...)
		containers = append(containers, container)
	}
	pod, _ := json.Marshal(map[string]any{"containers": containers}) // plain text always encodes
	job := v1alpha1.Job{Name: asLabel(a.name), Pod: &runtime.RawExtension{Raw: pod}, OnFailure: "hold", Timeout: "1h"}
	if a.timeout > 0 {
		job.Timeout = v1alpha1.Duration(fmt.Sprint(a.timeout, "s"))
	}
	return job
}

// addJob returns the job's name, which has a number where a profile has made another of the same.
func addJob(spec *v1alpha1.CanarySpec, job v1alpha1.Job) string {
	for n, name := 2, job.Name; ; n++ {
		i := slices.IndexFunc(spec.Jobs, func(other v1alpha1.Job) bool { return other.Name == job.Name })
		if i < 0 {
			spec.Jobs = append(spec.Jobs, job)
		}
		if i < 0 || bytes.Equal(spec.Jobs[i].Pod.Raw, job.Pod.Raw) && spec.Jobs[i].Timeout == job.Timeout {
			return job.Name
		}
		job.Name = fmt.Sprint(name, "-", n)
	}
}

var notInLabels = regexp.MustCompile(`[^a-z0-9]+`)

func asLabel(name string) string {
	return cmp.Or(strings.Trim(fmt.Sprintf("%.58s", notInLabels.ReplaceAllString(strings.ToLower(name), "-")), "-"), "job")
}

// check holds the stage to what a Canary allows, beyond the faults that have a place of their own.
func (s *Stage) check() {
	canary := v1alpha1.Canary{Spec: v1alpha1.CanarySpec{Deployment: cmp.Or(s.Deployment, "unnamed")}}
	if s.At.Faulty() || s.Shape(&canary.Spec, nil) != nil {
		return
	}
	_, errs := policy.ReadCanary(&canary)
	for _, err := range errs {
		s.At.Get("strategy").Fail("as a Canary, %s: %.300s", err.Field, err.ErrorBody())
	}
}
