package admission

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

const (
	// editPatience covers a change of leader, and ends before the API server gives the webhook up.
	editPatience = 27 * time.Second
	// briefPatience is for config that is created or deleted, whose webhook fails open.
	briefPatience = 4 * time.Second
	// followPatience is for a template that follows an edit, whose webhook has ten seconds.
	followPatience = 7 * time.Second
	editPoll       = 50 * time.Millisecond
)

var errUnanswered = errors.New("controller was not ready in time")

// announceEdit marks the Deployments' Canaries, and waits until the controller of each has answered there that main's
// ReplicaSets name copies. That controller may be another replica's, or another shard's.
func (w Webhooks) announceEdit(ctx context.Context, request Request, patience time.Duration, deployments []string) error {
	if request.dryRun() || len(deployments) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := w.mark(ctx, request, true, deployments...); err != nil {
		return err
	}
	waiting := func(canary v1alpha1.Canary) bool {
		return slices.ContainsFunc(canary.Status.Incoming, func(write v1alpha1.IncomingWrite) bool {
			return write.Waiting && write.Kind == request.Kind.Kind && write.Name == request.Name
		})
	}
	for _, deployment := range deployments {
		slowing := wait.Backoff{Duration: editPoll, Factor: 1.2, Steps: 12}
		err := slowing.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
			canaries, err := w.canariesOf(ctx, request.Namespace, deployment)
			return err == nil && !slices.ContainsFunc(canaries, waiting), nil
		})
		if err != nil {
			return fmt.Errorf("ConfigMap %s was not changed, because Haldane's %w to keep Deployment %s on its approved config; "+
				"check that a daemon is running for that Deployment's Canary, and try again", request.Name, errUnanswered, deployment)
		}
	}
	return nil
}
