// Package jobs runs a phase's jobs, as pods or as calls to webhooks.
package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/groups"
	"github.com/haldane-dev/haldane/rollout/controller/jobcall"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/release"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// role is the group label of a Job and its pod, by which both are watched.
const role rollout.Role = "job"

// podWatchLag is how far the watch on pods may be behind the one on Jobs.
const podWatchLag = 10 * time.Second

// Runner runs one app's jobs.
type Runner struct {
	Caller jobcall.Caller
	// local holds the runs that only this process knows of: calls to webhooks, and Jobs that were refused.
	local map[runKey]*localRun
}

// runKey tells a run from those of every attempt.
type runKey struct{ rolloutUID, run string }

func (k runKey) ofLatest(a *cluster.App) bool {
	return a.Latest() != nil && k.rolloutUID == string(a.Latest().UID)
}

// id is the run's own within the latest attempt.
func (k runKey) id(a *cluster.App) string {
	if k.ofLatest(a) {
		return k.run
	}
	return k.rolloutUID + "/" + k.run
}

type localRun struct {
	stop  func()
	ended atomic.Pointer[rollout.Execution]
}

func (r *localRun) end(err error) {
	if err != nil {
		r.ended.Store(&rollout.Execution{Outcome: rollout.JobFailed, Message: rollout.Clip(err.Error())})
	} else {
		r.ended.Store(&rollout.Execution{Outcome: rollout.JobSucceeded})
	}
}

// Observe returns the runs that exist, by ID.
func (r *Runner) Observe(a *cluster.App) map[string]rollout.Execution {
	seen, pods := map[string]rollout.Execution{}, a.Cluster.Pods.ByKey(a.Key())
	for _, job := range a.Cluster.Jobs.ByKey(a.Key()) {
		if job.DeletionTimestamp != nil {
			continue
		}
		var pod *cluster.Pod
		if i := slices.IndexFunc(pods, func(p *cluster.Pod) bool { return runs(p, job) }); i >= 0 {
			pod = pods[i]
		}
		execution := executionOf(job, pod, a.Now)
		if execution.Outcome == rollout.JobRunning && job.Execution.Outcome != rollout.JobRunning {
			a.Host.WakeAfter(podWatchLag)
		}
		seen[runKey{job.Origin.UID, job.Run}.id(a)] = execution
	}
	for key, run := range r.local {
		if ended := run.ended.Load(); ended == nil {
			seen[key.id(a)] = rollout.Execution{Outcome: rollout.JobRunning}
		} else if key.ofLatest(a) {
			seen[key.run] = *ended
		}
	}
	return seen
}

func runs(pod *cluster.Pod, job *cluster.Job) bool {
	return pod.Origin == job.Origin && pod.Run == job.Run
}

// executionOf adds what the Job's pod, which may be nil, has to say. Kubernetes can count a pod that was told
// to stop and exited with 0 as a success, so a success needs a pod that ended by itself.
func executionOf(job *cluster.Job, pod *cluster.Pod, now time.Time) rollout.Execution {
	execution, complete := job.Execution, job.Execution.Outcome == rollout.JobSucceeded
	awaited := now.Sub(job.Completed) < podWatchLag
	if pod != nil {
		execution.Fault, awaited = pod.Fault, !pod.Ended
	}
	switch {
	case complete && awaited:
		execution.Outcome = rollout.JobRunning
	case complete && (pod == nil || pod.Disrupted):
		execution.Outcome, execution.Message = rollout.JobFailed, whyFailed(nil)
	case execution.Outcome != rollout.JobFailed:
	case pod != nil && pod.Running && now.Sub(job.Completed) < podWatchLag:
		execution.Outcome = rollout.JobRunning // until the pod's own status says why
	default:
		execution.Message = whyFailed(pod)
	}
	return execution
}

// whyFailed never quotes the log, since the message is for everyone. The pod may be nil.
func whyFailed(pod *cluster.Pod) string {
	switch {
	case pod == nil || pod.Disrupted && pod.Fault.Kind == "":
		return "its pod was evicted or deleted before it finished"
	case pod.Fault.Kind == rollout.CrashLoop:
		return pod.Fault.Message + "; to see its output, run `haldane job logs`"
	case pod.Fault.Kind != "":
		return pod.Fault.Message
	case pod.Reason == "DeadlineExceeded":
		return fmt.Sprintf("pod %s ran for longer than its activeDeadlineSeconds", pod.Name)
	case pod.Reason != "":
		return fmt.Sprintf("the kubelet stopped pod %s, with the reason %s", pod.Name, rollout.Clip(pod.Reason))
	}
	return fmt.Sprintf("pod %s failed without an exit code; to see its output, run `haldane job logs`", pod.Name)
}

// Stopping reports whether a Job that is gone, or has ended, still has a pod that runs.
func Stopping(a *cluster.App) bool {
	return slices.ContainsFunc(a.Cluster.Pods.ByKey(a.Key()), func(pod *cluster.Pod) bool {
		wanted := func(job *cluster.Job) bool { return runs(pod, job) && job.Execution.Outcome == rollout.JobRunning }
		return pod.Run != "" && !pod.Ended && !slices.ContainsFunc(a.Cluster.Jobs.ByKey(a.Key()), wanted)
	})
}

// Start starts a run.
func (r *Runner) Start(ctx context.Context, a *cluster.App, run rollout.Run) error {
	i := slices.IndexFunc(a.Canary.Spec.Jobs, func(j v1alpha1.Job) bool { return j.Name == run.Job })
	if i < 0 {
		return nil // the next step fails the run
	}
	spec, name, told := a.Canary.Spec.Jobs[i], record.JobName(a.Latest(), run.ID, run.Job), factsOf(a, run)
	if spec.Pod == nil {
		local, host, namespace := r.addLocal(a, run), a.Host, a.Namespace
		local.stop = host.Go(func(ctx context.Context) {
			local.end(r.Caller.Call(ctx, namespace, spec.Webhook, name, told.with(spec.Body)))
			host.WakeAfter(0)
		})
		host.WakeAfter(0)
		return nil
	}
	job, err := newJob(a, name, run, spec.Pod.Raw, told)
	if err == nil {
		err = a.Client.Create(ctx, job)
	}
	if cluster.Refused(err) {
		r.addLocal(a, run).end(fmt.Errorf("its Job was rejected: %w", err))
	}
	return err
}

// addLocal also forgets the runs that ended in earlier attempts.
func (r *Runner) addLocal(a *cluster.App, run rollout.Run) *localRun {
	maps.DeleteFunc(r.local, func(key runKey, old *localRun) bool { return !key.ofLatest(a) && old.ended.Load() != nil })
	if r.local == nil {
		r.local = map[runKey]*localRun{}
	}
	added := &localRun{stop: func() {}}
	r.local[runKey{string(a.Latest().UID), run.ID}] = added
	return added
}

func newJob(a *cluster.App, name string, run rollout.Run, podSpec []byte, told facts) (*batchv1.Job, error) {
	latest := a.Latest()
	if a.Release != nil && a.Release.Status.Applied != latest.Status.Phase {
		// The job must see the config that the release will bring.
		spec := workload.Template(podSpec).Fields()
		release.UseCopies(spec, a.Render())
		podSpec, _ = json.Marshal(spec) // decoded JSON always encodes
	}
	var pod corev1.PodSpec
	if err := json.Unmarshal(podSpec, &pod); err != nil {
		return nil, err
	}
	pod.RestartPolicy = cmp.Or(pod.RestartPolicy, corev1.RestartPolicyNever)
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			// Ours come first, so that the job's own can refer to them.
			containers[i].Env = append(told.environment(), containers[i].Env...)
		}
	}
	metadata := groups.Metadata(a, name, role, labels.Set{
		workload.RolloutAnnotation: latest.Name, workload.RolloutUIDAnnotation: string(latest.UID), workload.RunAnnotation: run.ID,
	})
	metadata.Labels[workload.NoBackupLabel] = "true"
	metadata.OwnerReferences = []metav1.OwnerReference{{APIVersion: v1alpha1.APIVersion, Kind: "Rollout", Name: latest.Name, UID: latest.UID}}
	pods := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: metadata.Labels, Annotations: metadata.Annotations}, Spec: pod}
	return &batchv1.Job{ObjectMeta: metadata, Spec: batchv1.JobSpec{BackoffLimit: new(int32(0)), Template: pods}}, nil
}

// Stop ends a run.
func (r *Runner) Stop(ctx context.Context, a *cluster.App, id string) error {
	for key, run := range r.local {
		if key.id(a) == id {
			run.stop()
		}
	}
	for _, job := range a.Cluster.Jobs.ByKey(a.Key()) {
		if key := (runKey{job.Origin.UID, job.Run}); key.id(a) == id && job.Execution.Outcome == rollout.JobRunning {
			return a.Client.Remove(ctx, a.Cluster.Jobs.GVK, job)
		}
	}
	return nil
}

// Misfit says why the Canary's jobs cannot be run.
func (r *Runner) Misfit(a *cluster.App) rollout.Cause {
	for _, job := range a.Canary.Spec.Jobs {
		if job.Webhook != "" && !r.Caller.Allows(a.Namespace, job.Webhook) {
			return rollout.Because(rollout.ReasonWebhookNotAllowed,
				"spec.jobs: the daemon may not call the webhook of job %s; ask Haldane's admin to add the URL to --allow-job-url, or use a pod", job.Name)
		}
	}
	if taken := groups.ServicesOf(a, policy.Routing{}).Taken(); taken != "" && a.Service != nil && len(a.Canary.Spec.Jobs) > 0 {
		return rollout.Because(rollout.ReasonNameTaken,
			"Service %s already exists, but Haldane needs that name so that jobs can reach each group; rename or delete it", taken)
	}
	return rollout.Cause{}
}
