package cli

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/status"
)

const (
	// lookAgain covers a watch that has died in silence, and the passing of a grace period.
	lookAgain = 5 * time.Second
	// rewatchAfter is the pause before a broken watch is opened again.
	rewatchAfter = time.Second
)

// follower looks at the cluster again whenever it may have changed. Its watches only ring a bell and
// each look reads afresh, so a watch that breaks can delay an answer but never falsify one.
type follower struct {
	session
	progress io.Writer
	bell     chan struct{}
	watching map[string]bool
	watches  sync.WaitGroup
	// daemons is read less often than the app, which can change many times a second.
	daemons status.Daemons
	// rest is the least time between looks.
	rest time.Duration
}

// follow calls look until it is done. Once one look has succeeded, errors that may pass are outlasted.
func (s session) follow(ctx context.Context, progress io.Writer, look func(context.Context, *follower) (done bool, err error)) error {
	f := &follower{session: s, progress: progress, bell: make(chan struct{}, 1), watching: map[string]bool{}}
	ctx, cancel := context.WithCancel(ctx)
	defer f.watches.Wait()
	defer cancel()
	for first, lost := true, false; ; first = false {
		done, err := look(ctx, f)
		switch {
		case done:
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && (first || refusal(err)):
			return err
		case err != nil && !lost:
			Say(progress, "lost the connection to the cluster; trying again: %v", err)
		}
		lost = err != nil
		select {
		case <-time.After(f.rest):
		case <-ctx.Done():
			return ctx.Err()
		}
		select {
		case <-f.bell:
		case <-time.After(lookAgain):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func refusal(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) }

func (f *follower) refreshDaemons(ctx context.Context) {
	if d := f.daemons; f.now().Add(d.Skew).Sub(d.At) >= lookAgain/2 {
		f.daemons = f.readDaemons(ctx, d.Namespace)
	}
}

// look reads the app, and has any change to it ring the bell.
func (f *follower) look(ctx context.Context, t status.Target) (status.App, error) {
	app, err := f.read(ctx, t)
	if err != nil {
		return app, err
	}
	f.refreshDaemons(ctx)
	app.Daemons = f.daemons
	f.watch(ctx, "canary", &v1alpha1.CanaryList{}, "metadata.name", t.Canary)
	f.watch(ctx, "deployment", &appsv1.DeploymentList{}, "metadata.name", app.DeploymentName())
	for _, group := range []*unstructured.Unstructured{app.Groups.Canary, app.Groups.Control} {
		if group != nil {
			f.watch(ctx, "deployment", &appsv1.DeploymentList{}, "metadata.name", group.GetName())
		}
	}
	f.watch(ctx, "rollout", &v1alpha1.RolloutList{}, "spec.deployment", app.DeploymentName())
	if len(app.Releases) > 0 {
		f.watch(ctx, "release", &v1alpha1.ReleaseList{}, "spec.deployment", app.DeploymentName())
	}
	return app, nil
}

// watch keeps one watch open on the objects whose field has the value, or on all where that is empty.
func (f *follower) watch(ctx context.Context, kind string, list client.ObjectList, field, value string) {
	if f.watching[kind+"/"+value] {
		return
	}
	f.watching[kind+"/"+value] = true
	options := []client.ListOption{client.InNamespace(f.namespace)}
	if value != "" {
		options = append(options, client.MatchingFields{field: value})
	}
	f.watches.Go(func() {
		for ctx.Err() == nil {
			f.relay(ctx, list, options)
			select {
			case <-time.After(rewatchAfter):
			case <-ctx.Done():
			}
		}
	})
}

func (f *follower) relay(ctx context.Context, list client.ObjectList, options []client.ListOption) {
	events, err := f.Watch(ctx, list, options...)
	if err != nil {
		return // a look reports what is wrong, and serves where only watching is forbidden
	}
	defer events.Stop()
	for open := true; open; {
		select {
		case f.bell <- struct{}{}:
		default:
		}
		select {
		case _, open = <-events.ResultChan():
		case <-ctx.Done():
			return
		}
	}
}

// Within bounds ctx by the timeout, unless that is zero.
func Within(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc, error) {
	if timeout < 0 {
		return nil, nil, errors.New("--timeout must not be negative; 0 waits without limit")
	}
	if timeout == 0 {
		ctx, cancel := context.WithCancel(ctx)
		return ctx, cancel, nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	return ctx, cancel, nil
}

// whyEnded names what has ended ctx.
func whyEnded(ctx context.Context) (outcome status.Outcome, words string) {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return status.OutcomeTimedOut, "timed out"
	}
	return status.OutcomeInterrupted, "interrupted"
}

// CutShort passes err on, unless ctx has ended. It then writes why, followed by the rest, and returns the exit code for that.
func CutShort(ctx context.Context, err error, progress io.Writer, rest string) error {
	if err == nil || ctx.Err() == nil {
		return err
	}
	outcome, words := whyEnded(ctx)
	Say(progress, "error: %s%s", words, rest)
	return exitWith(exitCodeOf(&status.Ending{Outcome: outcome}))
}
