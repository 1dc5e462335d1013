package convert

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// jobMetric is a metric that runs a Job. Its pod still has the template's placeholders.
type jobMetric struct {
	job v1alpha1.Job
	pod map[string]any
	// runs is how many times in a row it must pass.
	runs int
}

func (b *argoBuilder) addJobMetric(from theirMetric, provider *document.Value) {
	spec := provider.Get("spec")
	pod, _ := b.withoutSecrets(spec.Get("template", "spec")).(map[string]any)
	if len(b.uses) == 0 || pod["containers"] == nil {
		b.leaveOut(from, "it runs a Job, which becomes a job of a Canary: convert this template together with its Rollout")
		return
	}
	delete(pod, "restartPolicy")
	// Argo would wait for ever, and a job of Haldane's must have a timeout.
	timeout := cmp.Or(time.Duration(spec.Get("activeDeadlineSeconds").Int(0, 1e8))*time.Second, time.Hour)
	job := v1alpha1.Job{Name: from.name, Timeout: duration(timeout)}
	if from.advisory {
		job.OnFailure = "hold"
		b.note(Changed, from.at, "is a dry run, but a job always affects the rollout. If it fails, the rollout waits for a person")
	}
	b.jobs = append(b.jobs, jobMetric{job, pod, b.runsNeeded(from)})
	mapText(pod, func(text string) string {
		for _, match := range placeholderPattern.FindAllStringSubmatch(text, -1) {
			b.written = appendOnce(b.written, strings.TrimPrefix(match[1], "args."))
		}
		return text
	})
	b.note(Changed, from.at, "becomes a job of each Canary that uses this template. Each run has one try, for up to %s", job.Timeout)
	skip(spec, "backoffLimit", "ttlSecondsAfterFinished")
	// A Job's result is its exit code: Argo reads no condition for it.
	skip(from.at, "successCondition", "failureCondition")
	b.waiveEach(from.at, "the job runs as soon as the canary is ready, and a failed run is not retried",
		"count", "interval", "initialDelay", "failureLimit", "inconclusiveLimit", "consecutiveErrorLimit", "consecutiveSuccessLimit")
	for _, metadata := range []*document.Value{provider.Get("metadata"), spec.Get("template", "metadata")} {
		b.loseUnlessEmpty(metadata, "a job's pod has the labels and annotations of the Canary's groupMetadata")
	}
}

// runsNeeded returns the number of passes after which Argo could no longer have failed the metric.
// Where runs in a row cannot stand for Argo's, a check is lost.
func (b *argoBuilder) runsNeeded(from theirMetric) int {
	const mostRuns, longestInterval = 3, time.Minute
	known := true
	read := func(key string) int {
		n, err := strconv.ParseInt(cmp.Or(strings.TrimSpace(b.text(from.at.Get(key))), "0"), 10, 32)
		known = known && err == nil
		return int(n)
	}
	count, failures, runs := read("count"), read("failureLimit"), max(1, read("consecutiveSuccessLimit"))
	if failures >= 0 { // -1 allows any number
		runs = max(runs, count-failures)
	}
	interval, _ := parseDuration(b.text(from.at.Get("interval")))
	switch endless := count == 0 && interval > 0; {
	case from.advisory:
		return 1
	case !known || endless || runs > mostRuns || runs > 1 && interval > longestInterval:
		b.lostCheck = true
		b.note(Lost, from.at, "Argo repeated this job, and a later run could fail the release. It now runs only once in a phase. To repeat the test, put a loop in the job")
		return 1
	case runs > 1:
		b.note(Changed, from.at, "had to pass %d times, so it becomes that many jobs, which run with no pause between them", runs)
	}
	return runs
}

// addJobs gives the Canary a template's jobs, with the values that one analysis gives to their arguments.
func (o *object) addJobs(p *phase, ref reference, template *object, settled map[*document.Value]bool) {
	canaryService := o.root.Get("spec", "strategy", "canary", "canaryService").Text()
	// Argo's stable Service never reached the canary. With Haldane, only main's own does not.
	stableService := o.root.Get("spec", "strategy", "canary", "stableService").Text()
	for _, metric := range template.jobs {
		var unknown string
		filled := mapText(metric.pod, func(text string) string {
			text = placeholderPattern.ReplaceAllStringFunc(text, func(placeholder string) string {
				name, isArg := strings.CutPrefix(placeholderPattern.FindStringSubmatch(placeholder)[1], "args.")
				if !isArg {
					return placeholder
				}
				arg := argumentFor(name, ref.holder, template)
				value, known := o.argumentValue(arg)
				if settled[arg] = true; !known && fieldPath(arg) == "metadata.namespace" {
					return "$(HALDANE_NAMESPACE)"
				} else if !known {
					unknown = name
				}
				return value
			})
			return replaceHost(replaceHost(text, canaryService, o.groupService("canary")), stableService, o.groupService("main"))
		})
		if unknown != "" {
			p.lostCheck = true
			o.note(Lost, ref.at, "the job %.63q needs %.63s, which is a secret or is not known here. Write the job yourself, in spec.jobs", metric.job.Name, unknown)
			continue
		}
		job := metric.job
		job.Pod = raw(filled)
		for run := range metric.runs {
			if run > 0 {
				job.Name = fmt.Sprintf("%.50s-run-%d", metric.job.Name, run+1)
			}
			added := o.addJob(ref.at, job)
			p.verify, p.lostCheck = appendOnce(p.verify, added...), p.lostCheck || added == nil
		}
	}
}
