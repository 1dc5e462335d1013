package policy

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

// These sizes are the CRD's too.
const (
	maxJobs       = 30
	maxJobsInHook = 10
)

func (r *canaryReader) jobs(path *field.Path, jobs []v1alpha1.Job, phases []v1alpha1.Phase) map[string]rollout.Job {
	if len(jobs) == 0 || r.tooMany(path, len(jobs), maxJobs) {
		return nil
	}
	read := map[string]rollout.Job{}
	for i, job := range jobs {
		path := path.Index(i)
		r.name(path.Child("name"), job.Name, "job", validation.IsDNS1123Label)
		if _, twice := read[job.Name]; twice {
			r.errs = append(r.errs, field.Duplicate(path.Child("name"), job.Name))
		} else if !slices.ContainsFunc(phases, func(p v1alpha1.Phase) bool {
			return slices.Contains(slices.Concat(p.Predeploy, p.Verify, p.Postdeploy), job.Name)
		}) {
			r.invalid(path.Child("name"), job.Name, "would never run; name it in a predeploy, verify or postdeploy of spec.phases, or remove it")
		}
		if choices := []string{"rollback", "hold"}; job.OnFailure != "" && !slices.Contains(choices, job.OnFailure) {
			r.errs = append(r.errs, field.NotSupported(path.Child("onFailure"), job.OnFailure, choices))
		}
		switch {
		case (job.Pod == nil) == (job.Webhook == ""):
			r.errs = append(r.errs, field.Required(path, "set either a pod or a webhook for the job"))
		case job.Pod != nil:
			r.jobPod(path.Child("pod"), job.Pod.Raw)
		default:
			r.jobWebhook(path.Child("webhook"), job.Webhook)
		}
		if job.Body != nil && (job.Webhook == "" || json.Unmarshal(job.Body.Raw, new(map[string]any)) != nil) {
			r.invalid(path.Child("body"), field.OmitValueType{}, "must be a map of fields, and can only be used with a webhook")
		}
		read[job.Name] = rollout.Job{
			Timeout: r.duration(path.Child("timeout"), cmp.Or(job.Timeout, "10m"), time.Second), WaitOnFailure: job.OnFailure == "hold", Webhook: job.Webhook != "",
		}
	}
	return read
}

// jobPod leaves the finer rules to the API server, whose refusal fails the run.
func (r *canaryReader) jobPod(path *field.Path, text []byte) {
	var pod corev1.PodSpec
	unknown, err := kjson.UnmarshalStrict(text, &pod)
	if err != nil {
		unknown = []error{err}
	}
	for _, err := range unknown {
		r.invalid(path, field.OmitValueType{}, "must be a pod's spec, such as {containers: [{name: test, image: curl}]}: "+err.Error())
	}
	if len(unknown) == 0 && len(pod.Containers) == 0 {
		r.errs = append(r.errs, field.Required(path.Child("containers"), "list the container to run"))
	}
	for i, container := range pod.Containers {
		r.name(path.Child("containers").Index(i).Child("name"), container.Name, "container", validation.IsDNS1123Label)
		if container.Image == "" {
			r.errs = append(r.errs, field.Required(path.Child("containers").Index(i).Child("image"), "name the image"))
		}
	}
	if pod.RestartPolicy != "" && pod.RestartPolicy != corev1.RestartPolicyNever {
		r.invalid(path.Child("restartPolicy"), pod.RestartPolicy, "must be Never, because a job runs once; `haldane job retry` runs it again")
	}
}

// jobWebhook never quotes the URL, whose path may be a secret.
func (r *canaryReader) jobWebhook(path *field.Path, address string) {
	if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
		r.invalid(path, field.OmitValueType{}, "must be an http or https URL, with no user or password")
	}
}
