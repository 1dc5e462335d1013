package migrate

import (
	"context"
	"errors"
	"fmt"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	fieldManager = "haldane-migrate"
	pollInterval = time.Second
	// maxRepeats bounds the tries at a write that another program undoes each time.
	maxRepeats = 5
)

// Mover moves one app.
type Mover struct {
	options Options
	reader
	// Sleep waits, unless the context ends first.
	Sleep func(context.Context, time.Duration) error
}

// NewMover sends no request.
func NewMover(c client.Client, options Options) *Mover {
	return &Mover{options, reader{client.WithFieldOwner(c, fieldManager), map[kind]*meta.RESTMapping{}}, sleep}
}

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}

// Plan changes nothing. It sends each write as a dry run, and refuses the move if the API server would refuse one.
func (m *Mover) Plan(ctx context.Context) (Plan, error) {
	plan, err := m.plan(ctx)
	if err != nil {
		return plan, err
	}
	for _, step := range plan.Steps {
		if step.object == nil {
			continue
		}
		// An object that an earlier step creates is not found. The user's rights are checked before that.
		stored := step.object.DeepCopy()
		err := client.IgnoreNotFound(m.write(ctx, step, stored, true))
		if refusal, answered := errors.AsType[*apierrors.StatusError](err); answered {
			plan.Refusals = append(plan.Refusals, Refusal{
				Problem: fmt.Sprintf("The API server would refuse to %s %s: %v.", step.Action, refOf(step.object), refusal),
				Cure:    "Ask for that permission, or fix what the message describes.",
			})
		} else if err != nil {
			return plan, err
		} else if kindOf(stored) == kindCanary && at[bool](stored.Object, "unchecked") {
			plan.Refusals = append(plan.Refusals, Refusal{"Haldane is installed only to observe, so nothing would guard the app.", "Upgrade it to the full install first."})
		}
	}
	return plan, nil
}

func (m *Mover) plan(ctx context.Context) (Plan, error) {
	seen, err := m.read(ctx, m.options)
	if err != nil {
		return Plan{}, err
	}
	return NewPlan(seen, m.options)
}

// Apply takes one step after another, each from a fresh plan, and reports each as it begins or as its status changes.
// It returns the refusals of a plan that has some.
func (m *Mover) Apply(ctx context.Context, report func(Step)) ([]Refusal, error) {
	paused, tries := map[string]bool{}, map[string]int{}
	var last Step
	for {
		plan, err := m.plan(ctx)
		if err != nil || len(plan.Refusals) > 0 {
			return plan.Refusals, err
		}
		steps := plan.Steps
		for len(steps) > 0 && paused[steps[0].Description] {
			steps = steps[1:]
		}
		if len(steps) == 0 {
			return nil, nil
		}
		step := steps[0]
		if step.Description != last.Description || step.Status != last.Status {
			report(step)
		}
		// A pause counts from the last step before it.
		for _, later := range steps[1:] {
			delete(paused, later.Description)
		}
		switch last = step; step.Action {
		case Wait:
			err = m.Sleep(ctx, pollInterval)
		case Pause:
			paused[step.Description], err = true, m.Sleep(ctx, step.length)
		default:
			if tries[step.Description] == maxRepeats {
				return nil, fmt.Errorf("another program keeps undoing the change to %s; stop it first", refOf(step.object))
			}
			// After a conflict, the next plan starts from what the object has become.
			if err = m.write(ctx, step, step.object, false); apierrors.IsConflict(err) {
				err = m.Sleep(ctx, pollInterval)
			} else {
				tries[step.Description]++
			}
		}
		if err != nil {
			return nil, err
		}
	}
}

// write changes an object only if it is still as the plan saw it, and leaves the server's answer in it.
func (m *Mover) write(ctx context.Context, step Step, o *object, dryRun bool) (err error) {
	c, patch := m.Client, []byte(step.Patch)
	var preconditions client.Preconditions
	if dryRun {
		c = client.NewDryRunClient(c)
	} else {
		preconditions.ResourceVersion = new(o.GetResourceVersion())
	}
	switch step.Action {
	case Create:
		return c.Create(ctx, o)
	case Delete:
		return c.Delete(ctx, o, preconditions, client.PropagationPolicy(step.propagation()))
	}
	if !dryRun {
		patch, err = jsonpatch.MergeMergePatches(patch, []byte(encode(fields{"metadata": fields{"resourceVersion": o.GetResourceVersion()}})))
		if err != nil {
			return err
		}
	}
	return c.Patch(ctx, o, client.RawPatch(types.MergePatchType, patch))
}
