package convert

import (
	"cmp"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// jobMetric is a metric that runs a Job. Its pod still has the template's placeholders.
type jobMetric struct {
	job v1alpha1.Job
	pod map[string]any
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
	b.jobs = append(b.jobs, jobMetric{job, pod})
	mapText(pod, func(text string) string {
		for _, match := range placeholderPattern.FindAllStringSubmatch(text, -1) {
			b.written = appendOnce(b.written, strings.TrimPrefix(match[1], "args."))
		}
		return text
	})
	b.note(Changed, from.at, "becomes a job of each Canary that uses this template. It runs once in a phase, with one try, for up to %s", job.Timeout)
	skip(spec, "backoffLimit", "ttlSecondsAfterFinished")
	// A Job's result is its exit code: Argo reads no condition for it.
	skip(from.at, "successCondition", "failureCondition")
	b.waiveEach(from.at, "the job runs once, as soon as the canary is ready, and is not retried",
		"count", "interval", "initialDelay", "failureLimit", "inconclusiveLimit", "consecutiveErrorLimit", "consecutiveSuccessLimit")
	for _, metadata := range []*document.Value{provider.Get("metadata"), spec.Get("template", "metadata")} {
		b.loseUnlessEmpty(metadata, "a job's pod has the labels and annotations of the Canary's groupMetadata")
	}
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
		added := o.addJob(ref.at, job)
		p.verify, p.lostCheck = appendOnce(p.verify, added...), p.lostCheck || added == nil
	}
}
