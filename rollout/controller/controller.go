// Package controller runs the pure steps of its sister packages against a cluster: it observes, steps, saves, and then acts.
//
// This package has the queue, and the step of Haldane's own rollouts. Each of the parts under internal looks after one
// thing, is handed the app as a [cluster.App], and can be read alone.
package controller

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	eventrecord "k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/canaries"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/failures"
	"github.com/haldane-dev/haldane/rollout/controller/jobcall"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/record"
)

// Options configure the controller.
type Options struct {
	Log *zap.Logger
	// Watcher makes the watches and saves Rollouts and statuses. Client makes every other request.
	Client  client.Client
	Watcher rest.Interface
	// Logs reads those of failed pods. Without it, none is saved and no pod is kept.
	Logs failures.LogReader
	// Provider answers the analyses. Without one, only Canaries with no analysis can roll out.
	Provider providers.Provider
	// Namespace, if set, is the only one that is watched.
	Namespace string
	// Shard, if set, picks the Canaries to run by their labels.
	Shard labels.Selector
	// ObserveOnly says that there are no webhooks, and no rights to write the apps. Every Canary then only observes.
	ObserveOnly bool
	// MaxRollouts caps the canaries that run at once; 0 for no cap.
	MaxRollouts int
	// JobCaller calls the webhooks that stand for jobs.
	JobCaller jobcall.Caller
	// RestartAnnotations are pod annotations whose change alone only restarts the pods.
	RestartAnnotations []string
	Listener           Listener
}

const (
	workers = 8
	// stepTimeout keeps a hung API server from holding a worker for ever.
	stepTimeout = time.Minute
	// syncTimeout keeps a replica that cannot read the cluster from holding the lease for ever.
	syncTimeout = 2 * time.Minute
)

// task is a unit of work: a Deployment with all that belongs to it, a template, or the statuses of all ClusterCanaryPolicies.
type task struct {
	types.NamespacedName
	template, census bool
}

type controller struct {
	Options
	cluster *cluster.Cluster
	events  eventrecord.EventRecorder
	queue   workqueue.TypedRateLimitingInterface[task]
	slots   *slots
	finder  *canaries.Finder
	// memories maps a task to its *memory.
	memories sync.Map
	// background holds the analyses and the calls to webhooks, which last no longer than lifetime.
	background sync.WaitGroup
	lifetime   context.Context
}

// Run manages every Canary until the context ends, or fails if it cannot read the cluster. It returns
// only once its work has stopped. Only the leader may call it.
func Run(ctx context.Context, options Options) error {
	ctx, stop := context.WithCancel(ctx)
	c := newController(ctx, options)
	defer c.wait()
	defer stop()
	if err := c.start(); err != nil && ctx.Err() == nil {
		return err
	}
	if ctx.Err() != nil {
		return nil
	}
	c.Log.Info("managing Canaries", zap.Bool("watchingSecretNames", c.cluster.Config[podconfig.Secret].Cache != nil))
	c.Listener.Leading(c)
	defer c.Listener.Leading(nil)
	var running sync.WaitGroup
	for range workers {
		running.Go(c.work)
	}
	running.Wait()
	return nil
}

func newController(lifetime context.Context, options Options) *controller {
	c := &controller{
		Options: options, lifetime: lifetime, events: newRecorder(lifetime, options.Client),
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[task](20*time.Millisecond, 15*time.Second)),
	}
	context.AfterFunc(lifetime, c.queue.ShutDown)
	wake := func(app types.NamespacedName) { c.queue.Add(task{NamespacedName: app}) }
	c.slots, c.finder = newSlots(options.MaxRollouts, wake), canaries.NewFinder(options.Provider)
	c.cluster = cluster.New(lifetime, cluster.Options{API: options.Client, Watcher: options.Watcher, Namespace: options.Namespace, Shard: options.Shard, Wake: wake})
	c.cluster.OnFleetChange(c.takeCensus)
	c.cluster.Templates.OnChange(func(o *v1alpha1.AnalysisTemplate) {
		c.queue.Add(task{NamespacedName: client.ObjectKeyFromObject(o), template: true})
	})
	c.cluster.Canaries.OnChange(func(o *cluster.Canary) {
		now := c.cluster.Canaries.Get(o.Namespace, o.Name)
		c.Listener.Tracking(types.NamespacedName{Namespace: o.Namespace, Name: o.Name}, now != nil && !now.Foreign)
	})
	return c
}

// start fills the caches, and then the slots from the Rollouts.
func (c *controller) start() error {
	ctx, cancel := context.WithTimeout(c.lifetime, syncTimeout)
	defer cancel()
	if err := c.cluster.Start(ctx); err != nil {
		return fmt.Errorf("watching the cluster: %w", err)
	}
	for _, saved := range c.cluster.Rollouts.All() {
		canary := cluster.Oldest(c.cluster.Canaries.ByKey(cluster.OfDeployment(saved.Namespace, saved.Spec.Deployment)))
		if rollout.Stage(saved.Status.Stage).Active() && canary != nil && !canary.Foreign {
			c.slots.settle(types.NamespacedName{Namespace: saved.Namespace, Name: saved.Spec.Deployment}, record.Load(saved.Rollout))
		}
	}
	return nil
}

func (c *controller) wait() {
	c.background.Wait()
	c.cluster.Wait()
}

func (c *controller) work() {
	for {
		next, done := c.queue.Get()
		if done || c.lifetime.Err() != nil {
			return
		}
		c.process(next)
		c.queue.Done(next)
	}
}

// process handles a task, and has it tried again if that fails.
func (c *controller) process(next task) {
	began, outcome := time.Now(), OK
	switch err := c.handle(next); {
	case err == nil:
		c.queue.Forget(next)
	case cluster.Outdated(err) || c.lifetime.Err() != nil:
		outcome = Outdated
		c.Log.Debug("trying again", zap.Stringer("object", next), zap.Error(err))
		c.queue.AddRateLimited(next)
	default:
		outcome = Error
		c.Log.Error("trying again", zap.Stringer("object", next), zap.Error(err))
		c.queue.AddRateLimited(next)
	}
	c.Listener.Stepped(outcome, time.Since(began))
}

func (c *controller) handle(next task) (err error) {
	// One app's odd state must not take the hold away from all the others.
	defer providers.Recover(&err)
	ctx, cancel := context.WithTimeout(c.lifetime, stepTimeout)
	defer cancel()
	if next.census {
		return canaries.ReportPolicies(ctx, c.cluster)
	}
	if next.template {
		return c.reportTemplate(ctx, next.NamespacedName)
	}
	return c.reconcile(ctx, next)
}
