// Package failures saves the log and the events of a canary or a job that has failed, and keeps a failed pod where the Canary asks for that.
// It reads beside the steps, so a slow kubelet holds up no rollback.
package failures

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/evidence"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/status"
)

const (
	// patience is how long the deletion of a pod that serves nothing waits for its log to be read.
	patience = 3 * time.Second
	// readTimeout bounds the reading of one pod, and writeTimeout what follows.
	readTimeout, writeTimeout = 15 * time.Second, 30 * time.Second
	// recent is how long after a job's failure a daemon that has just started still looks for its PodLog.
	recent = 10 * time.Minute
)

// Collector works for one app. All that it remembers can be lost: a PodLog that exists is not made again.
type Collector struct {
	Logs LogReader
	// captures are those of the latest attempt, by the name of their PodLog.
	captures map[string]*capture
}

// capture is the saving of one failure.
type capture struct {
	status.Failure
	began time.Time
	// read is set once the pod is no longer needed.
	read atomic.Bool
	// notice is what the app's owner has yet to be told.
	notice atomic.Pointer[rollout.Notice]
}

// Collect starts to save each new failure of the latest Rollout. It returns the actions that may be performed now.
func (c *Collector) Collect(a *cluster.App, seen rollout.Observed, actions []rollout.Action) []rollout.Action {
	if c.Logs == nil || a.Latest() == nil {
		return actions
	}
	failures := status.FailuresOf(a.Latest())
	maps.DeleteFunc(c.captures, func(name string, _ *capture) bool {
		return !slices.ContainsFunc(failures, func(f status.Failure) bool { return f.PodLog == name })
	})
	for _, failure := range failures {
		if c.captures[failure.PodLog] == nil {
			c.start(a, failure)
		}
		if running := c.captures[failure.PodLog]; running != nil {
			actions = running.follow(a, seen, actions)
		}
	}
	return actions
}

// follow tells what there is to tell, and holds back the deletion of a pod that is being read, but never of one that serves.
func (c *capture) follow(a *cluster.App, seen rollout.Observed, actions []rollout.Action) []rollout.Action {
	if notice := c.notice.Swap(nil); notice != nil {
		a.Host.Announce(a, *notice)
	}
	left := patience - time.Since(c.began)
	if c.read.Load() || left <= 0 {
		return actions
	}
	a.Host.WakeAfter(left)
	return slices.DeleteFunc(slices.Clone(actions), func(action rollout.Action) bool {
		switch action := action.(type) {
		case rollout.StopJob:
			return action.ID == c.Run
		case rollout.ScaleGroup:
			return c.Run == "" && action.Role == rollout.Canary && seen.Canary.AvailableSince.IsZero()
		}
		return false
	})
}

func (c *Collector) start(a *cluster.App, failure status.Failure) {
	s, found := subjectOf(a, failure)
	if !found {
		return
	}
	if c.captures == nil {
		c.captures = map[string]*capture{}
	}
	started, host := &capture{Failure: failure, began: time.Now()}, a.Host
	c.captures[failure.PodLog] = started
	// A client of its own, since the app's is for one step at a time.
	s.client, s.logs = a.Cluster.NewClient(a.Namespace), c.Logs
	host.Go(func(ctx context.Context) {
		release := func() {
			started.read.Store(true)
			host.WakeAfter(0)
		}
		defer release()
		if err := s.save(ctx, started, release); err != nil && ctx.Err() == nil {
			host.Log().Warn("could not save the log of a failed pod", zap.String("pod", s.pod), zap.Error(err))
		}
	})
}

// subject is all that the work beside the steps may use. It shares nothing with the app.
type subject struct {
	client *cluster.Client
	logs   LogReader
	saved  *evidence.PodLog
	// pod is empty for a Job that has none, and uid is then the Job's.
	namespace, pod, uid string
	// keeping is nil where no pod is to be kept.
	keeping *keeping
}

func subjectOf(a *cluster.App, failure status.Failure) (s subject, found bool) {
	latest := a.Latest()
	pods := slices.DeleteFunc(cluster.ByAge(a.Cluster.Pods.ByKey(a.Key())), func(p *cluster.Pod) bool {
		return p.Origin.UID != string(latest.UID) || p.Run != failure.Run || failure.Run == "" && p.Role != rollout.Canary
	})
	switch {
	case failure.Run != "" && a.Now.Sub(failure.At) > recent:
		return s, false
	case len(pods) > 0:
		pod := mostTelling(pods, status.Contributors(latest))
		s.pod, s.uid = pod.Name, string(pod.UID)
	case failure.Run != "":
		job := a.Cluster.Jobs.Get(a.Namespace, failure.PodLog)
		if job == nil {
			return s, false
		}
		s.uid = string(job.UID)
	default:
		return s, false
	}
	s.namespace, s.saved = a.Namespace, &evidence.PodLog{ObjectMeta: cluster.PartOf(latest, failure.PodLog)}
	if failure.Run == "" {
		s.keeping = keepingFor(a)
	}
	return s, true
}

// mostTelling picks the pod with the worst fault, or else the one that accounts for most of a failed metric, or else one that is not ready.
func mostTelling(pods []*cluster.Pod, contributors []v1alpha1.Contributor) *cluster.Pod {
	var blamed string
	if i := slices.IndexFunc(contributors, func(c v1alpha1.Contributor) bool { return c.Kind == "pod" }); i >= 0 {
		blamed = contributors[i].Name
	}
	rank := func(p *cluster.Pod) int {
		switch {
		case p.Fault.Kind != "":
			return 5 + cluster.Severity(p.Fault)
		case p.Name == blamed:
			return 3
		case !p.Running:
			return 0
		case p.ReadySince.IsZero():
			return 2
		}
		return 1
	}
	return slices.MaxFunc(pods, func(x, y *cluster.Pod) int { return rank(x) - rank(y) })
}

// save calls release once the pod may be deleted.
func (s subject) save(ctx context.Context, c *capture, release func()) (err error) {
	defer providers.Recover(&err)
	reading, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if s.client.Get(reading, s.saved.Name, &evidence.PodLog{}) == nil {
		return nil
	}
	pod := s.readPod(reading)
	writing, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if s.keeping != nil {
		notice := s.keeping.keep(writing, s.client, pod)
		if c.notice.Store(&notice); notice.Warning {
			s.saved.Spec.NotKept = notice.Message
		}
	}
	release()
	s.readEvents(writing)
	passing := func(err error) bool {
		return !cluster.Refused(err) && !cluster.Outdated(err) && !errors.Is(err, writing.Err())
	}
	backOff := wait.Backoff{Duration: time.Second, Factor: 2, Steps: 4}
	return client.IgnoreAlreadyExists(retry.OnError(backOff, passing, func() error { return s.client.Create(writing, s.saved) }))
}
