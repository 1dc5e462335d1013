package trafficbench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/lab/internal/install"
	"github.com/haldane-dev/haldane/lab/internal/load"
	"github.com/haldane-dev/haldane/lab/internal/sample"
)

const patience = 4 * time.Minute

// failing ends the tag of a release that answers 500 to every request.
const failing = "-failing"

const policy = `---
apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata: {name: errors, namespace: %[1]s}
spec:
  step: 1s
  minDuration: 10s
  metrics:
  - name: errors
    ratio: {bad: 'http_requests_total{code=~"5.."}', total: http_requests_total}
    tolerance: {relative: 50%%, absolute: 5%%}
---
apiVersion: haldane.dev/v1alpha1
kind: Canary
metadata: {name: shop, namespace: %[1]s}
spec:
  deployment: shop
  percentages: %[2]s
  analysis: {templates: [errors]}
`

// owner releases one shop, with the commands that a person would use.
type owner struct {
	lab     *install.Haldane
	program string
	router  router
	result  *Result
	log     *log.Logger

	shop     sample.App
	approved string // the image
	releases int
	traffic  *load.Generator
	// requests belongs to the generator until it has stopped.
	requests []load.Request
	passed   []v1alpha1.PhaseStatus
	rejected []rejection
}

// rejection is a failing release, and a time before its verdict.
type rejection struct {
	version  string
	released time.Time
}

func (o *owner) run(ctx context.Context) error {
	if err := o.shop.Deploy(ctx, o.lab.Cluster); err != nil {
		return err
	}
	options := o.shop.Requests(o.lab.Cluster)
	options.Rate, options.MaxInFlight = rate, 2*rate
	options.Observe = func(r load.Request) { o.requests = append(o.requests, r) }
	started := time.Now()
	o.traffic, o.approved = load.Start(ctx, options), o.shop.Image
	defer o.traffic.Stop()

	for range rounds {
		for _, step := range []struct {
			name string
			do   func(context.Context) error
		}{
			{"adoption", o.adopt}, {"a promotion", o.promote}, {"a failing release", o.fail}, {"an abort", o.abort},
			{"a failing release", o.fail}, {"superseding releases", o.supersede}, {"a failing release", o.fail}, {"removal", o.remove},
		} {
			before := o.traffic.Snapshot()
			if err := step.do(ctx); err != nil {
				return fmt.Errorf("%s: %w", step.name, err)
			}
			if err := o.until(ctx, "only the shop's own pods and Service are left", o.atRest); err != nil {
				return fmt.Errorf("after %s: %w", step.name, err)
			}
			seen := o.traffic.Snapshot().Sub(before)
			seen.AppErrorSamples = nil // a failing release's would hide the dropped ones
			o.log.Printf("%s, %s: %s", o.shop.Namespace, step.name, seen)
		}
	}
	o.traffic.Stop()
	return o.measure(time.Since(started))
}

func (o *owner) adopt(ctx context.Context) error {
	manifests := fmt.Sprintf(policy, o.shop.Namespace, o.router.percentages)
	if traffic := o.shop.Traffic(); traffic != "" {
		manifests += fmt.Sprintf("  traffic: {%s, drainDelay: %s}\n", traffic, drainDelay)
	}
	if err := o.lab.Apply(ctx, manifests); err != nil {
		return err
	}
	return o.haldane(ctx, 0, "wait")
}

func (o *owner) promote(ctx context.Context) error {
	if err := o.release(ctx, ""); err != nil {
		return err
	}
	o.approved = o.shop.Image
	return o.ends(ctx, 0, "AnalysisPassed")
}

func (o *owner) fail(ctx context.Context) error {
	released := time.Now()
	if err := o.release(ctx, failing); err != nil {
		return err
	}
	o.rejected = append(o.rejected, rejection{o.version(), released})
	return o.ends(ctx, 1, "AnalysisFailed")
}

func (o *owner) abort(ctx context.Context) error {
	if err := o.release(ctx, ""); err != nil {
		return err
	}
	err := o.until(ctx, "the second phase is serving", func(ctx context.Context) (bool, error) {
		r, err := o.rollout(ctx)
		return err == nil && !r.Status.Phases[1].ServingAt.IsZero(), err
	})
	if err != nil {
		return err
	}
	if err := o.haldane(ctx, 0, "abort"); err != nil {
		return err
	}
	return o.ends(ctx, 1, "Aborted")
}

// supersede replaces three releases in mid-phase, and promotes the fourth by hand.
func (o *owner) supersede(ctx context.Context) error {
	for range 4 {
		if err := o.release(ctx, ""); err != nil {
			return err
		}
	}
	if err := o.haldane(ctx, 0, "promote"); err != nil {
		return err
	}
	o.approved = o.shop.Image
	return o.haldane(ctx, 0, "wait")
}

// remove deletes the Canary in mid-phase, and then takes the held release back.
func (o *owner) remove(ctx context.Context) error {
	if err := o.release(ctx, ""); err != nil {
		return err
	}
	if _, err := o.lab.Kubectl(ctx, "", "delete", "canary/shop", "--namespace="+o.shop.Namespace); err != nil {
		return err
	}
	if err := o.until(ctx, "the groups are gone", o.atRest); err != nil {
		return err
	}
	o.shop.Image = o.approved
	if err := o.lab.Apply(ctx, o.shop.Manifests()); err != nil {
		return err
	}
	return o.until(ctx, "the Deployment is no longer held", func(ctx context.Context) (bool, error) {
		d, err := o.lab.Client.AppsV1().Deployments(o.shop.Namespace).Get(ctx, "shop", metav1.GetOptions{})
		return err == nil && !d.Spec.Paused, err
	})
}

// release applies all the shop's manifests, its route among them, and waits until users see the new version.
func (o *owner) release(ctx context.Context, suffix string) error {
	o.releases++
	o.shop.Image, o.shop.Env = fmt.Sprint("shop:v", o.releases+1, suffix), o.router.env
	if suffix == failing {
		o.shop.Env = labels.Merge(o.router.env, labels.Set{"SHOP_ERROR_RATE": "100%"})
	}
	if err := o.lab.Apply(ctx, o.shop.Manifests()); err != nil {
		return err
	}
	return o.until(ctx, o.version()+" answers", func(context.Context) (bool, error) {
		return o.traffic.Snapshot().ByVersion[o.version()].Answered > 0, nil
	})
}

func (o *owner) version() string { return strings.TrimPrefix(o.shop.Image, "shop:") }

// ends waits for the rollout's end, checks its cause, and keeps the phases that ran in full.
func (o *owner) ends(ctx context.Context, exitCode int, reason string) error {
	if err := o.haldane(ctx, exitCode, "wait"); err != nil {
		return err
	}
	r, err := o.rollout(ctx)
	if err != nil {
		return err
	}
	if result := r.Status.Result; result == nil || result.Reason != reason {
		return fmt.Errorf("the rollout ended with %+v, and not with %s", result, reason)
	}
	for _, phase := range r.Status.Phases {
		if phase.Outcome == "Passed" && !phase.ServingAt.IsZero() {
			o.passed = append(o.passed, phase)
		}
	}
	return nil
}

func (o *owner) atRest(ctx context.Context) (bool, error) {
	core := o.lab.Client.CoreV1()
	services, err := core.Services(o.shop.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil || len(services.Items) > 1 {
		return false, err
	}
	pods, err := core.Pods(o.shop.Namespace).List(ctx, metav1.ListOptions{})
	return err == nil && len(pods.Items) == replicas, err
}

func (o *owner) rollout(ctx context.Context) (r v1alpha1.Rollout, err error) {
	var canary v1alpha1.Canary
	if err := o.read(ctx, "canaries", "shop", &canary); err != nil {
		return r, err
	}
	err = o.read(ctx, "rollouts", canary.Status.Rollout, &r)
	return r, err
}

func (o *owner) read(ctx context.Context, resource, name string, into any) error {
	body, err := o.lab.Client.CoreV1().RESTClient().Get().AbsPath("/apis", v1alpha1.APIVersion, "namespaces", o.shop.Namespace, resource, name).
		SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

func (o *owner) haldane(ctx context.Context, exitCode int, verb string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	command := exec.CommandContext(ctx, o.program, verb, "shop", "--namespace="+o.shop.Namespace, "--kubeconfig="+o.lab.Kubeconfig)
	said, err := command.CombinedOutput()
	if err != nil && !errors.As(err, new(*exec.ExitError)) {
		return err
	}
	if code := command.ProcessState.ExitCode(); code != exitCode {
		return fmt.Errorf("haldane %s ended with %d, and not with %d:\n%s", verb, code, exitCode, said)
	}
	return nil
}

func (o *owner) until(ctx context.Context, what string, condition wait.ConditionWithContextFunc) error {
	if err := wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, patience, true, condition); err != nil {
		return fmt.Errorf("waiting until %s: %w", what, err)
	}
	return nil
}
