package convert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// maxJobs keeps every list of jobs within a phase's limit, however the phases are joined.
const maxJobs = 10

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

// addJob returns the name under which the Canary has the job, or none if it cannot have it, which is a lost check.
func (o *object) addJob(at *document.Value, job v1alpha1.Job) (names []string) {
	spec := &o.canary.Spec
	base := cmp.Or(strings.Trim(fmt.Sprintf("%.58s", notInLabel.ReplaceAllString(strings.ToLower(job.Name), "-")), "-"), "job")
	job.Name = base
	trial := v1alpha1.CanarySpec{Deployment: "any", Jobs: []v1alpha1.Job{job}, Phases: []v1alpha1.Phase{{Name: rollout.StablePhase, Percent: "100", Verify: []string{base}}}}
	if _, faults := policy.ReadCanary(&v1alpha1.Canary{Spec: trial}); len(faults) > 0 {
		o.note(Lost, at, "the job %s would not be valid, so it is left out: %s: %.200s", base, strings.TrimPrefix(faults[0].Field, "spec.jobs[0]."), faults[0].Detail)
		return nil
	}
	for n := 2; ; n++ {
		i := slices.IndexFunc(spec.Jobs, func(other v1alpha1.Job) bool { return other.Name == job.Name })
		switch {
		case i >= 0 && !reflect.DeepEqual(spec.Jobs[i], job):
			job.Name = fmt.Sprint(base, "-", n)
			continue
		case i < 0 && len(spec.Jobs) == maxJobs:
			o.note(Lost, at, "at most %d jobs are converted for one Canary, so %s is left out", maxJobs, base)
			return nil
		case i < 0:
			spec.Jobs = append(spec.Jobs, job)
		}
		return []string{job.Name}
	}
}

func raw(value any) *runtime.RawExtension {
	text, _ := json.Marshal(value) // it was read from YAML as plain values
	return &runtime.RawExtension{Raw: text}
}

// service names the Canary's own Service.
func (o *object) service() string { return cmp.Or(o.canary.Spec.Service, o.canary.Spec.Deployment) }

// groupService names the Service that Haldane makes for a group.
func (o *object) groupService(role string) string { return workload.GroupName(o.service(), role) }

// replaceHost replaces a Service's name wherever it stands as a word of its own.
func replaceHost(text, from, to string) string {
	if from == "" {
		return text
	}
	return regexp.MustCompile(`(^|[^\w.-])`+regexp.QuoteMeta(from)+`($|[^\w-])`).ReplaceAllString(text, "${1}"+to+"${2}")
}

// mapText returns a copy of plain values, with each text changed.
func mapText(value any, change func(string) string) any {
	switch value := value.(type) {
	case string:
		return change(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = mapText(item, change)
		}
		return items
	case map[string]any:
		fields := map[string]any{}
		for key, field := range value {
			fields[key] = mapText(field, change)
		}
		return fields
	}
	return value
}
