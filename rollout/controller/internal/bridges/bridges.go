// Package bridges guards and bridges the user's Services that reach an app, as [bridge.Step] decides.
package bridges

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/bridge"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// retry is how soon a write that has failed is made again.
const retry = 15 * time.Second

// Step looks after each Service, and says what the state machine and the status need to know.
func Step(ctx context.Context, a *cluster.App) (seen rollout.Service, err error) {
	if a.Service != nil && !a.Settings.Policy.ManifestsOnly {
		seen.Name = a.Service.Name
	}
	services := candidates(a)
	if len(services) == 0 {
		return seen, keepServing(ctx, a, "")
	}
	app, serving := a.Versions(), ""
	var errs []error
	for _, s := range services {
		decision, err := decide(ctx, a, s, app)
		if err == nil {
			err = a.Complain(perform(ctx, a, s, decision))
		}
		if err != nil {
			pin := s.Bridge.Note.PinnedTo()
			seen.StillPinned = seen.StillPinned || (pin != "" && pin != decision.Note.PinnedTo())
			decision, err = failed(a, s, decision, err)
		}
		errs, serving = append(errs, err), cmp.Or(serving, decision.Serving)
		if note := decision.Note; note != nil && note.Deployment == a.Name {
			a.WakeAt(note.Until)
			seen.Bridges = append(seen.Bridges, causeOf(note, rollout.ReasonSelectorStillCut))
		}
		seen.Obstacle = cmp.Or(seen.Obstacle, obstacle(a, s, decision))
	}
	// A ReplicaSet is let go only by a step that has seen every Service leave it.
	if err = errors.Join(errs...); err == nil && (serving != "" || !a.Client.Wrote()) {
		err = keepServing(ctx, a, serving)
	}
	if err == nil && !a.Client.Wrote() {
		// Without scrapes the judge has no data, which is never a pass. So a failure need hold nothing up.
		if failure := a.Complain(keepScraped(ctx, a, services)); failure != nil {
			a.Host.Log().Warn("could not write the Service that is used for scraping", zap.Error(failure))
			a.Host.WakeAfter(retry)
		}
	}
	return seen, err
}

// obstacle says why a Service, as decided, keeps a canary from running.
func obstacle(a *cluster.App, s *cluster.Service, d bridge.Decision) rollout.Cause {
	switch {
	case d.NotPinned != "":
		return rollout.Because(rollout.ReasonServiceNotPinned, "Service %s cannot be limited to one version's pods: %s", s.Name, d.NotPinned)
	case d.Gap == "" || a.Settings.Policy.ManifestsOnly:
		return rollout.Cause{}
	}
	reason, selector := rollout.ReasonServiceMissesCanary, d.Wiring.Selector
	if !slices.ContainsFunc(a.MainPodLabels(), func(pod map[string]string) bool { return !cluster.Misses(selector, pod) }) {
		reason = rollout.ReasonServiceMissesMain
	}
	return rollout.Because(reason, "Service %s cannot reach both versions: %s", s.Name, d.Gap)
}

// Prepare bridges the Services for a template that is about to roll out with no attempt of its own. A refusal does not stop that.
func Prepare(ctx context.Context, a *cluster.App, pods workload.Template) error {
	app := a.Versions()
	app.Next, app.Rolling, app.Coming = bridge.VersionOf(pods), true, nil
	serving := ""
	for _, s := range candidates(a) {
		decision, err := decide(ctx, a, s, app)
		if err == nil && decision.Write {
			err = a.Complain(rewire(ctx, a, s, decision))
		}
		if err != nil && !cluster.Refused(err) {
			return err
		}
		serving = cmp.Or(serving, decision.Serving)
	}
	return keepServing(ctx, a, serving)
}

// keepServing has the ReplicaSet of this pod-template-hash keep a pod, and no other. A strategy that lets all pods go at
// once could never replace that one.
func keepServing(ctx context.Context, a *cluster.App, podHash string) error {
	size, _ := policy.SizeOf(a.Main.Spec.Strategy, a.Main.Replicas()) // the API server has checked it
	if size.Fewest() < 1 || a.Main.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		podHash = ""
	}
	for _, r := range a.ReplicaSets {
		wanted, value := podHash != "" && r.PodHash == podHash, ""
		if wanted == r.Serving {
			continue
		}
		if wanted {
			value = "true"
		}
		patch := cluster.Fields{"metadata": cluster.Fields{"labels": cluster.Merging(nil, map[string]string{bridge.ServingLabel: value})}}
		if err := a.Complain(a.Client.Patch(ctx, a.Cluster.ReplicaSets.GVK, r.Name, patch)); err != nil && !cluster.Refused(err) {
			return err
		}
	}
	return nil
}

// failed turns a write that has failed into an obstacle, so that it holds up no rollback. Nothing stops a promotion for
// an obstacle, so there an error that may pass ends the step.
func failed(a *cluster.App, s *cluster.Service, d bridge.Decision, err error) (bridge.Decision, error) {
	stays, needed := bridge.Decision{Wiring: s.Bridge.Live, Note: s.Bridge.Note}, d.Write && d.Note != nil
	if i := slices.IndexFunc(a.ReplicaSets, func(r *cluster.ReplicaSet) bool { return r.Serving }); d.Write && i >= 0 {
		stays.Serving = a.ReplicaSets[i].PodHash
	}
	promoting := a.Latest() != nil && a.Latest().Status.Stage == string(rollout.Promoting)
	if cluster.Outdated(err) || (needed && promoting && !cluster.Refused(err)) {
		return stays, err
	}
	switch why := "it could not be updated: " + rollout.Clip(err.Error()); {
	case needed && d.Note.Pin != nil:
		stays.NotPinned = why
	case needed:
		stays.Gap = why
	}
	a.Host.Log().Warn("could not write Service "+s.Name, zap.Error(err))
	a.Host.WakeAfter(retry)
	return stays, nil
}

// causeOf gives a bridged selector the reason that it has always had.
func causeOf(note *bridge.Note, ofSelector rollout.Reason) rollout.Cause {
	if note.Pin != nil {
		return rollout.Cause{Reason: rollout.ReasonServicePinned, Message: note.Why}
	}
	if maps.Equal(note.Applied.Selector, note.Bridged.Selector) {
		return rollout.Cause{Reason: rollout.ReasonServiceBridged, Message: note.Why}
	}
	return rollout.Cause{Reason: ofSelector, Message: note.Why}
}

// candidates are the Services that are the app's, or could be.
func candidates(a *cluster.App) []*cluster.Service {
	return slices.DeleteFunc(slices.Clone(a.Nearby()), func(s *cluster.Service) bool {
		return a.Management() != rollout.Managed && !slices.Contains(s.Apps(), a.Name)
	})
}

// decide asks for other workloads' pods only where a bridge is about to be made or changed.
func decide(ctx context.Context, a *cluster.App, s *cluster.Service, app bridge.App) (bridge.Decision, error) {
	decision := bridge.Step(s.Bridge, app, a.Now)
	if !decision.Write || decision.Note == nil {
		return decision, nil
	}
	app, err := a.Among(ctx, app, s.Bridge.Applied().Selector)
	return bridge.Step(s.Bridge, app, a.Now), err
}

// perform makes one write at most. A Service stays guarded until it is as applied, and Haldane owns nothing of it.
func perform(ctx context.Context, a *cluster.App, s *cluster.Service, d bridge.Decision) error {
	switch {
	case d.Write:
		return rewire(ctx, a, s, d)
	case s.Claimed && slices.Contains(s.Apps(), a.Name):
		return a.Client.DropAllOwnership(ctx, a.Cluster.Services.GVK, s.Name)
	}
	return a.Guard(ctx, a.Cluster.Services.GVK, s, d.Guarded)
}

func rewire(ctx context.Context, a *cluster.App, s *cluster.Service, d bridge.Decision) error {
	var full corev1.Service
	if err := a.Client.Get(ctx, s.Name, &full); err != nil {
		return err
	}
	bridge.Rewire(&full, nil, d.Wiring, d.Note)
	selector := cluster.Merging(d.Wiring.Selector, nil)
	for key := range s.Bridge.Live.Selector {
		if _, stays := selector[key]; !stays {
			selector[key] = nil
		}
	}
	label, managedFor := hold.Guard(s, a.Name, true)
	err := a.Client.PatchAndUnclaim(ctx, a.Cluster.Services.GVK, s.Name, cluster.Fields{
		"metadata": cluster.Fields{
			"resourceVersion": s.ResourceVersion,
			"labels":          cluster.Fields{hold.Label: label},
			"annotations":     cluster.Merging(nil, map[string]string{hold.ManagedFor: managedFor, bridge.Annotation: d.Note.String(), bridge.CutAnnotation: ""}),
		},
		"spec": cluster.Fields{"selector": selector, "ports": full.Spec.Ports},
	}, cluster.Spec, cluster.Metadata)
	if err == nil && d.Note != nil {
		a.Tell(causeOf(d.Note, rollout.ReasonSelectorCut))
	}
	return err
}

// Release leaves each Service of a Deployment that is gone as it was applied.
func Release(ctx context.Context, a *cluster.App) error {
	var errs []error
	for _, s := range candidates(a) {
		noted := s.Bridge.Note != nil && s.Bridge.Note.Deployment == a.Name
		errs = append(errs, perform(ctx, a, s, bridge.Decision{Wiring: s.Bridge.Applied(), Write: noted}))
	}
	return errors.Join(errs...)
}
