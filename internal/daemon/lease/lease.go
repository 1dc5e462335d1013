// Package lease runs client-go's leader election so that no two replicas ever work at once.
package lease

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// A leader stops at most requestTimeout + retryPeriod + renewDeadline after its last renewal was stored.
// That must be less than duration, after which another replica may take over.
const (
	duration       = 15 * time.Second
	renewDeadline  = 8 * time.Second
	retryPeriod    = 2 * time.Second
	requestTimeout = 4 * time.Second
)

// Name is that of a shard's lease. The empty selector is that of a daemon which runs every Canary.
func Name(selector string) string {
	if parsed, err := labels.Parse(selector); err == nil {
		selector = parsed.String()
	}
	if selector == "" {
		return "haldane"
	}
	return fmt.Sprintf("haldane-%.5x", sha256.Sum256([]byte(selector)))
}

// Candidate is one replica's part in the election.
type Candidate struct {
	lock *resourcelock.LeaseLock
	log  *zap.Logger
}

// NewCandidate returns a candidate for the named Lease. The identity must be unique to the process.
func NewCandidate(config *rest.Config, namespace, name, identity string, duty Duty, log *zap.Logger) (*Candidate, error) {
	config = rest.CopyConfig(config)
	config.Timeout = requestTimeout
	leases, err := coordination.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Candidate{log: log.With(zap.String("lease", name)), lock: &resourcelock.LeaseLock{
		Client:     annotating{leases.Leases(namespace), duty},
		LeaseMeta:  metav1.ObjectMeta{Namespace: namespace, Name: name},
		LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
	}}, nil
}

// Lead waits for the lease, and calls work with a context that ends before another replica can take over.
// Once work has returned, it releases the lease and returns work's error.
func (c *Candidate) Lead(ctx context.Context, work func(context.Context) error) error {
	election, resign := context.WithCancel(ctx)
	defer resign()
	elected := make(chan context.Context, 1)
	lock := &exclusiveLock{Interface: c.lock, resign: resign}
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: lock,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) { elected <- term },
			OnStoppedLeading: resign,
		},
		LeaseDuration: duration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
	})
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	running.Go(func() { elector.Run(election) })
	select {
	case <-election.Done():
	case term := <-elected:
		lock.leading.Store(true)
		c.log.Info("leading")
		err = work(term)
		if term.Err() != nil && ctx.Err() == nil {
			c.log.Warn("lost the lease, and stopped writing")
		}
	}
	resign()
	running.Wait()
	if elector.IsLeader() {
		c.release(context.WithoutCancel(ctx))
	}
	return err
}

// release spares the next leader its wait. client-go's ReleaseOnCancel would not wait for the work to stop.
func (c *Candidate) release(ctx context.Context) {
	record, _, err := c.lock.Get(ctx)
	if err == nil && record.HolderIdentity == c.lock.Identity() {
		record.HolderIdentity = ""
		err = c.lock.Update(ctx, *record)
	}
	if err != nil {
		c.log.Warn("could not release the lease, which will expire by itself", zap.Error(err))
	}
}

// exclusiveLock covers two cases in which client-go would leave two leaders for some seconds.
type exclusiveLock struct {
	resourcelock.Interface
	resign  func()
	leading atomic.Bool
	// otherSeen is when another replica was last seen to hold the lease.
	otherSeen time.Time
}

// Get has a leader stop as soon as it sees another holder, as after its process was frozen.
func (l *exclusiveLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != "" && record.HolderIdentity != l.Identity() {
		l.otherSeen = time.Now()
		if l.leading.Load() {
			l.resign()
		}
	}
	return record, raw, err
}

// Create leaves a deleted lease to its holder, which is still at work.
func (l *exclusiveLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if time.Since(l.otherSeen) < duration {
		return errors.New("the lease was deleted while another replica held it; waiting for that replica to stop or to recreate the lease")
	}
	return l.Interface.Create(ctx, record)
}
