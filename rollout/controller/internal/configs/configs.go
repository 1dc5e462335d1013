// Package configs keeps main on the approved ConfigMaps, and on what else was pruned, as [podconfig.Step] decides.
package configs

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/approval"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/podconfig"
)

// arrivalPatience is how long the rest of an apply may take to follow its first write, before a rollout is started on it.
// A step's time is cut to the second, so up to one of these is lost.
const arrivalPatience = 3 * time.Second

// Memory is kept between one app's steps, and can be lost. It holds no ConfigMap's data.
type Memory struct {
	read map[podconfig.Ref]reading
	// applied sums up the template and the ConfigMaps as they were last seen, and arrived is when their last change counts as whole.
	applied string
	arrived time.Time
	pods    podList
}

// Result is what the rest of the step needs to know.
type Result struct {
	// Arriving says that no rollout may go on yet, and Exposed that main must not even be healed, since a new pod would read an edit.
	// The app is woken when either ends.
	Arriving, Exposed bool
	// EditsWait says that admission must still hold back the edits that it has announced.
	EditsWait bool
	// OnCopies says that main still names a copy, and Stale which of its pods must be replaced.
	OnCopies bool
	Stale    []string
	// Obstacle says why main cannot be kept from an edit.
	Obstacle rollout.Cause
	// Fault says why a pod of main does not start after a rejection.
	Fault rollout.Fault
	// Written has when each of the ConfigMaps whose edit is held was last changed.
	Written map[string]time.Time
}

// Step observes, decides and acts. It sets the app's Content and Copies. last is the app's last attempt.
func Step(ctx context.Context, a *cluster.App, m *Memory, last rollout.State, restartAnnotations []string) (Result, error) {
	if a.Adopted && a.Approved == "" {
		return Result{}, nil // the damaged approval is reported
	}
	seen, err := observe(ctx, a, m, last, restartAnnotations)
	if err != nil {
		return Result{}, err
	}
	decision := podconfig.Step(seen, a.Now)
	a.WakeAt(decision.Wake)
	result := Result{
		Arriving: seen.Arriving || (decision.Expecting && !seen.Attempt.Active), Exposed: decision.Exposed, EditsWait: decision.EditsWait,
		OnCopies: decision.OnCopies, Stale: decision.Stale, Fault: m.pods.fault, Written: map[string]time.Time{},
	}
	for _, name := range seen.Ledger.Held() {
		result.Written[name] = seen.Config[podconfig.Ref{Kind: podconfig.ConfigMap, Name: name}].Written
	}
	a.Content, a.Copies = decision.Wanted, decision.Copies

	// What is refused must not hold up a rollback.
	switch err := a.Complain(performAll(ctx, a, decision.Actions)); {
	case cluster.Refused(err):
		a.Host.WakeAfter(approval.RefusedRetry)
		result.Exposed, result.EditsWait, result.Stale, a.Copies = false, false, nil, nil
		if decision.Exposed {
			result.Obstacle = rollout.Because(rollout.ReasonMainConfigMissing, "main cannot be kept on its approved config: %s", rollout.Clip(err.Error()))
		}
	case err != nil:
		return result, err
	}
	if decision.Ledger != nil {
		return result, save(ctx, a, decision)
	}
	if a.Client.Wrote() {
		return result, nil
	}
	if err := a.Complain(mark(ctx, a, seen)); !cluster.Refused(err) {
		return result, err
	}
	return result, nil
}

func save(ctx context.Context, a *cluster.App, decision podconfig.Decision) error {
	if err := approval.Write(ctx, a, a.Held().KeepConfig(*decision.Ledger)); err != nil {
		return err
	}
	for _, notice := range decision.Notices {
		a.Tell(notice)
	}
	return nil
}

// mark guards the ConfigMaps that are part of a revision, and gives what a backup has restored its owner again.
func mark(ctx context.Context, a *cluster.App, seen podconfig.Observed) error {
	tracked := map[string]bool{}
	var errs []error
	configMaps := a.Cluster.Config[podconfig.ConfigMap]
	for _, name := range seen.Tracked() {
		if cached := configMaps.Get(a.Namespace, name); cached != nil {
			tracked[name], errs = true, append(errs, a.Guard(ctx, configMaps.GVK, cached, true))
		}
	}
	for _, kind := range []cluster.Kind[*metav1.ObjectMeta]{configMaps, a.Cluster.Records} {
		for _, kept := range kind.ByKey(a.Key()) {
			if len(kept.OwnerReferences) == 0 {
				errs = append(errs, a.Client.Patch(ctx, kind.GVK, kept.Name, cluster.Fields{"metadata": cluster.Fields{"ownerReferences": a.OwnedByMain()}}))
			}
		}
	}
	return errors.Join(append(errs, unguard(ctx, a, tracked))...)
}

func unguard(ctx context.Context, a *cluster.App, except map[string]bool) error {
	var errs []error
	for _, guarded := range a.GuardedConfig() {
		if !except[guarded.Name] {
			errs = append(errs, a.Guard(ctx, a.Cluster.Config[podconfig.ConfigMap].GVK, guarded, false))
		}
	}
	return errors.Join(errs...)
}

// Unguard takes Haldane's label off the ConfigMaps of an app that it no longer holds.
func Unguard(ctx context.Context, a *cluster.App) error { return unguard(ctx, a, nil) }

// ClearUp removes what was kept for an app whose rollouts Haldane no longer runs.
func ClearUp(ctx context.Context, a *cluster.App) error {
	_, err := Step(ctx, a, &Memory{}, rollout.State{}, nil)
	return err
}
