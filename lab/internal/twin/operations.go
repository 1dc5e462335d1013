package twin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers/remote"
	"github.com/haldane-dev/haldane/rollout/workload"
)

func (t *trial) do(ctx context.Context, o operation) error {
	switch o.action {
	case apply, rollBack, applyAgain:
		return t.apply(ctx, o)
	case promote:
		return t.promote(ctx)
	case abort:
		return t.abort(ctx)
	case evict:
		return t.evict(ctx, o.target)
	case remove:
		return t.remove(ctx, o.target)
	case restore:
		return t.restore(ctx)
	case kill:
		return t.killDaemon(ctx)
	default:
		return t.revive(ctx)
	}
}

// apply writes a release to both apps, step by step. A pipeline that is refused stops there.
func (t *trial) apply(ctx context.Context, o operation) error {
	t.approvals.applying(o.release.version)
	t.applied, t.refused = o.release, false
	step := func(write func(*app) error) error {
		return t.both(func(a *app) error {
			if a == t.twin {
				return write(a)
			}
			return t.writeManaged(ctx, write)
		})
	}
	if t.style.tool.isHelm() {
		return step(func(a *app) error { return a.helm(ctx, o.release, o.action == rollBack) })
	}
	for _, kind := range o.order {
		if err := errors.Join(step(func(a *app) error { return a.write(ctx, kind, o.release) }), remote.Sleep(ctx, o.gap)); err != nil {
			return err
		}
	}
	return nil
}

// writeManaged notes what a dead daemon refuses. A server-side apply meets a conflict in the moment between Haldane's write
// of a field and its giving the field up. That is counted, and tried again for a lag.
func (t *trial) writeManaged(ctx context.Context, write func(*app) error) error {
	for deadline := time.Now().Add(t.lag); !t.refused; {
		err := write(t.managed)
		if err == nil {
			return nil
		}
		conflict := strings.Contains(err.Error(), `with "haldane"`)
		unanswered := strings.Contains(err.Error(), "failed calling webhook") || strings.Contains(err.Error(), "controller was not ready in time")
		switch {
		case t.dead && (conflict || unanswered):
			t.refused = true
		case conflict && time.Now().Before(deadline) && remote.Sleep(ctx, t.lag/8) == nil:
			t.conflicts++
		default:
			return err
		}
	}
	return nil
}

func (t *trial) applyAgain(ctx context.Context) error {
	return t.apply(ctx, operation{action: applyAgain, release: t.applied, order: usualOrder()})
}

func (t *trial) revive(ctx context.Context) error {
	if err := t.startDaemon(ctx); err != nil {
		return err
	}
	if t.stretches[len(t.stretches)-1].exposure == unmended {
		if err := t.recover(ctx, "once the daemon is back", groupsOnly); err != nil {
			return err
		}
	}
	if !t.refused {
		return nil
	}
	return t.until(ctx, "what was refused is accepted", func() error {
		t.refused = true
		return t.applyAgain(ctx)
	})
}

// promote approves what was applied, once a canary runs it. If that was rolled back, it has it tried again first.
func (t *trial) promote(ctx context.Context) error {
	// A route that is applied too often in one phase ends the rollout.
	forNoFault := []string{"Aborted", "RejectedEarlier", "RouteContested"}
	return t.untilStatus(ctx, "the release is promoted", func(status v1alpha1.CanaryStatus) error {
		switch {
		case status.State == v1alpha1.StateStable:
			return t.restsOnApplied()
		case status.State == v1alpha1.StateRolledBack && slices.Contains(forNoFault, status.Reason):
			return errors.Join(errors.New("it is being tried again"), t.command(ctx, "retry", status))
		}
		if err := t.atGate(status); err != nil {
			return err
		}
		t.approvals.approve(t.applied.version)
		return t.command(ctx, "promote", status)
	})
}

func (t *trial) abort(ctx context.Context) error {
	return t.untilStatus(ctx, "the release is aborted", func(status v1alpha1.CanaryStatus) error {
		switch status.State {
		case v1alpha1.StateRolledBack:
			return nil
		case v1alpha1.StateStable:
			return errors.New("what was applied has had no canary")
		}
		return t.command(ctx, "abort", status)
	})
}

// command asks for something of the attempt that a status is about, and returns an error if it is refused.
func (t *trial) command(ctx context.Context, verb string, status v1alpha1.CanaryStatus) error {
	api := t.managed.api("Command")
	command, err := api.Create(ctx, parse(`{apiVersion: haldane.dev/v1alpha1, kind: Command, metadata: {generateName: shop-},
		spec: {canary: shop, action: %s, rollout: %q}}`, verb, status.Rollout)[0], metav1.CreateOptions{})
	if err != nil {
		return err
	}
	var answer map[string]string
	err = t.until(ctx, "the command to "+verb+" is answered", func() error {
		now, err := api.Get(ctx, command.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		if answer, _, _ = unstructured.NestedStringMap(now.Object, "status"); answer["outcome"] == "" {
			return errors.New("it has no outcome")
		}
		return nil
	})
	if err == nil && answer["outcome"] != "Applied" {
		return errors.Join(fmt.Errorf("the command to %s was refused: %s", verb, answer["message"]), remote.Sleep(ctx, time.Second))
	}
	return err
}

// evict takes one ready pod from a group that has one. Like a disruption budget, it waits for main to have all its pods first.
func (t *trial) evict(ctx context.Context, group target) error {
	if group == mainGroup {
		if err := t.untilStatus(ctx, "main can spare a pod", func(v1alpha1.CanaryStatus) error { return t.mainIsWhole() }); err != nil {
			return err
		}
	}
	return t.both(func(a *app) error {
		ready := a.readyPods(group)
		if len(ready) == 0 {
			return nil
		}
		eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: ready[0].Name}}
		return errors.Join(client.IgnoreNotFound(a.Client.CoreV1().Pods(a.namespace).EvictV1(ctx, eviction)), t.lose(ctx, a, group, ready[:1]))
	})
}

// lose waits until pods are seen to stop, so that no later wait is ended by them.
func (t *trial) lose(ctx context.Context, a *app, group target, pods []*corev1.Pod) error {
	return t.until(ctx, "the pods are stopping", func() error {
		for _, now := range a.pods(group) {
			if slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.UID == now.UID }) {
				return fmt.Errorf("%s is not", now.Name)
			}
		}
		return nil
	})
}

// remove deletes something. What is the team's own, it applies again a second later.
func (t *trial) remove(ctx context.Context, what target) error {
	err := t.both(func(a *app) error {
		withPods := func(kind string, group target) error {
			pods := a.pods(group)
			return errors.Join(a.deleteAll(ctx, kind, selectorOf(group)), t.lose(ctx, a, group, pods))
		}
		switch what {
		case mainPods:
			return withPods("Pod", mainGroup)
		case replicaSets:
			return withPods("ReplicaSet", mainGroup)
		case groupServices:
			return a.deleteAll(ctx, "Service", workload.GroupLabel)
		case ownService:
			return a.delete(ctx, "Service", t.style.serviceNames()[int(t.seed)%t.style.services])
		case ownConfig:
			return errors.Join(a.delete(ctx, "ConfigMap", t.style.configName(t.applied.version)), a.delete(ctx, "Secret", t.style.secretName(t.applied.version)))
		default:
			return withPods("Deployment", what)
		}
	})
	if err != nil || what != ownService && what != ownConfig {
		return err
	}
	return errors.Join(remote.Sleep(ctx, time.Second), t.applyAgain(ctx))
}

// restore brings both apps back in step, although the managed one has more objects.
func (t *trial) restore(ctx context.Context) error {
	var managed, twin []*object
	backups := map[*app]*[]*object{t.managed: &managed, t.twin: &twin}
	what := t.stretches[len(t.stretches)-1].what
	err := t.both(func(a *app) (err error) {
		if *backups[a], err = a.list(ctx, "", a.backedUp()...); err != nil {
			return err
		}
		return t.poll(ctx, time.Second, "the namespace is empty", func() error { return a.empty(ctx) })
	})
	if err != nil {
		return err
	}
	// The two namespaces are not emptied in the same instant, so the comparison begins here.
	t.stretches[len(t.stretches)-1].exposure = lost
	t.begin(what, shared)
	for _, kind := range t.managed.backedUp() {
		if err := t.both(func(a *app) error { return a.restore(ctx, *backups[a], kind) }); err != nil {
			return err
		}
	}
	return nil
}
