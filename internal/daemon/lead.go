package daemon

import (
	"context"
	"crypto/rand"
	"os"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/haldane-dev/haldane/internal/daemon/lease"
	"github.com/haldane-dev/haldane/internal/daemon/notify"
	"github.com/haldane-dev/haldane/rollout/controller"
)

// pauseAfterFailure is long enough for another replica to take the lease.
const pauseAfterFailure = 15 * time.Second

// lead runs the rollouts whenever this replica holds its shard's lease. Without the lease it still answers the webhooks.
func lead(cluster connection, control controller.Options, notifier *notify.Notifier, o options) (part, error) {
	progress := &progress{Listener: control.Listener}
	control.Listener = progress
	rollouts := func(ctx context.Context) error { return progress.ended(controller.Run(ctx, control)) }
	term := func(ctx context.Context) error {
		if err := lease.MarkUnused(ctx, cluster.client, cluster.namespace, lease.Name(o.shard)); err != nil {
			control.Log.Warn("could not mark the lease as unused, so the status may say that the daemon is down", zap.Error(err))
		}
		return rollouts(ctx)
	}
	if o.leaderElect {
		host, _ := os.Hostname() // it only helps people to find the holder
		identity := host + "_" + rand.Text()
		duty := lease.Duty{Shard: o.shard, WatchNamespace: o.watchNamespace, State: progress.state}
		candidate, err := lease.NewCandidate(cluster.config, cluster.namespace, lease.Name(o.shard), identity, duty, control.Log)
		if err != nil {
			return nil, err
		}
		term = func(ctx context.Context) error { return candidate.Lead(ctx, rollouts) }
	}
	return func(ctx context.Context) error {
		// The notifier outlasts the controller, so that the last events are sent too.
		defer notifier.Start()()
		repeatTerms(ctx, term, control.Log)
		return nil
	}, nil
}

// progress follows whether the controller is at work, for the lease to tell.
type progress struct {
	controller.Listener
	mutex sync.Mutex
	fleet controller.Fleet
	// failure is what ended the last term.
	failure error
}

func (p *progress) Leading(fleet controller.Fleet) {
	p.Listener.Leading(fleet)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.fleet = fleet
}

func (p *progress) ended(err error) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.failure = err
	return err
}

func (p *progress) state() (working bool, problem error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.fleet == nil {
		return false, p.failure
	}
	problem = p.fleet.WatchError()
	return problem == nil, problem
}

// repeatTerms outlasts a term that fails. Ending the daemon would end its webhooks, which fail closed.
func repeatTerms(ctx context.Context, term part, log *zap.Logger) {
	for ctx.Err() == nil {
		err := term(ctx)
		if err == nil || ctx.Err() != nil {
			continue
		}
		log.Error("cannot run the rollouts; still answering the webhooks", zap.Error(err), zap.Stringer("retryIn", pauseAfterFailure))
		select {
		case <-ctx.Done():
		case <-time.After(pauseAfterFailure):
		}
	}
}
