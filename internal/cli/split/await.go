package split

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// await follows the Canary until the groups get what was written.
func (r *run) await(ctx context.Context) (outcome string, err error) {
	w := &waiter{prefix: r.settings.AnnotationPrefix, withdrawing: r.percent == 0}
	w.request = status.Groups{Canary: r.groups[rollout.Canary], Control: r.groups[rollout.Control]}.Request(w.prefix)
	r.pending = "the daemon has not reported on the groups yet; check that it is running"
	err = r.app.Follow(ctx, func(look status.App) (bool, error) {
		done, err := w.observe(look, time.Now())
		reported := look.Canary.Status
		if look.Fresh() && !done && reported.State != v1alpha1.StateStable && reported.Message != r.pending {
			r.pending = reported.Message
			cli.Say(r.progress, "%s", r.pending)
		}
		outcome = reported.Message
		return done, err
	})
	return outcome, err
}

// waiter decides, from one look after another, what became of a request.
type waiter struct {
	prefix, request string
	withdrawing     bool
	blockedSince    time.Time
}

func (w *waiter) observe(look status.App, now time.Time) (done bool, err error) {
	reported := look.Canary.Status
	if !look.Fresh() || reported.State != v1alpha1.StateBlocked {
		w.blockedSince = now
	}
	unrouted := reported.Pipeline != nil && reported.Pipeline.Percent == "0"
	switch {
	case look.Canary.Spec.Pipeline == nil:
		return true, errors.New("the Canary no longer has spec.pipeline")
	case look.Groups.Request(w.prefix) != w.request:
		return true, exitError{errors.New("superseded: someone else has changed or deleted the groups"), cli.ErrSuperseded}
	case !look.Fresh() || reported.State == v1alpha1.StateProgressing:
		return false, nil
	case w.withdrawing && unrouted && idle(look.Groups.Canary) && idle(look.Groups.Control):
		// Whatever else is wrong, the daemon takes the last pod only once the traffic has left.
		return true, nil
	case reported.State == v1alpha1.StateStalled:
		return true, exitError{errors.New(reported.Message), cli.ErrFailed}
	case reported.State == v1alpha1.StateBlocked:
		w.blockedSince = cmp.Or(w.blockedSince, now)
		if now.Sub(w.blockedSince) < status.BlockedGrace {
			return false, nil
		}
		return true, fmt.Errorf("the Canary is blocked: %s", reported.Message)
	case w.withdrawing:
		return false, nil
	case unrouted:
		return true, errors.New(reported.Message)
	}
	// A request that is made anew looks the same to the status, and differs only in this.
	return look.Groups.Canary.GetAnnotations()[w.prefix+workload.ActiveSuffix] == "true", nil
}

func idle(group *unstructured.Unstructured) bool {
	if group == nil {
		return true
	}
	replicas, _, _ := unstructured.NestedInt64(group.Object, "spec", "replicas")
	return replicas == 0
}

// exitError is an error with an exit code of its own.
type exitError struct {
	error
	code interface{ ExitCode() int }
}

func (e exitError) ExitCode() int { return e.code.ExitCode() }
