package controller

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/lab/fakeapi"
	"github.com/haldane-dev/haldane/lab/tools/transcript"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/watch"
)

var update = flag.Bool("update", false, "rewrite the transcripts")

// TestTranscripts runs the real controller, client and watches over a fake API server. The events are in
// transcript_events_test.go. Below each line stands every write that follows, and a dash begins each step's.
func TestTranscripts(t *testing.T) {
	transcript.Each(t, func(t *testing.T, path string) {
		onFakeClock(t, func(t *testing.T) { transcript.Play(t, path, *update, newWorld) })
	})
}

func onFakeClock(t *testing.T, test func(*testing.T)) {
	// One of these paces itself from a time on the real clock, and so would sleep for years.
	handlers := utilruntime.ErrorHandlers
	utilruntime.ErrorHandlers = nil                         //nolint:reassign // the library has no other switch
	defer func() { utilruntime.ErrorHandlers = handlers }() //nolint:reassign // as it was
	synctest.Test(t, test)
}

// chartRules are the rights that the chart gives the daemon in an app's namespace.
func chartRules(t *testing.T, releases bool) (rules []rbacv1.PolicyRule) {
	text, err := os.ReadFile("../../deploy/chart/templates/rbac.yaml")
	require.NoError(t, err)
	end := `{{- if .Values.releases.enabled }}`
	if releases {
		end = `{{- define "haldane.rules.own" }}`
	}
	granted, _, found := strings.Cut(string(text), end)
	require.True(t, found)
	granted = regexp.MustCompile(`\{\{ with .*\{\{ end \}\}`).ReplaceAllString(granted, "")
	plain := slices.DeleteFunc(strings.Split(granted, "\n"), func(line string) bool { return strings.HasPrefix(line, "{{") })
	require.NoError(t, yaml.UnmarshalStrict([]byte(strings.Join(plain, "\n")), &rules))
	return rules
}

func optionsFor(t *testing.T, api *fakeapi.Server, listener Listener) Options {
	writer, err := api.Client()
	require.NoError(t, err)
	watcher, err := watch.Client(api.Config())
	require.NoError(t, err)
	return Options{Log: zap.NewNop(), Client: writer, Watcher: watcher, Listener: listener}
}

// listener keeps what the tests ask about.
type listener struct {
	outcome Outcome
	leading chan Fleet
}

func (l *listener) Leading(fleet Fleet)                                               { l.leading <- fleet }
func (l *listener) Stepped(outcome Outcome, _ time.Duration)                          { l.outcome = outcome }
func (*listener) Tracking(types.NamespacedName, bool)                                 {}
func (*listener) Reported(*v1alpha1.Canary, *v1alpha1.Rollout, v1alpha1.CanaryStatus) {}
func (*listener) Noticed(*v1alpha1.Canary, *v1alpha1.Rollout, rollout.Notice) rollout.Cause {
	return rollout.Cause{}
}

const (
	// mostSteps ends a controller that never comes to rest.
	mostSteps = 200
	// promptRetries is how often in a row a failed step is taken again without waiting for its back-off.
	promptRetries = 2
)

// world is a cluster with one app, shop, and a controller whose queue the test works off itself.
type world struct {
	t   *testing.T
	say transcript.Say
	api *fakeapi.Server

	controller *controller
	stop       func()
	listener   listener
	store      metricsStore
	// delayed are the kinds whose watches hear nothing for now, and faults what the next requests meet.
	delayed []string
	faults  []fault
	// restricted is a resource on which the transcript has set the daemon's rights.
	restricted string
	// failures counts the app's steps that have failed in a row.
	failures int
	// quiet has what follows this line only counted, in unsaid, where another transcript shows it.
	quiet  bool
	unsaid int
	// reasons has that of each event by its message, which is all that a repeat carries.
	reasons map[string]string
	// started has the colour that each pod read as it started.
	started map[string]string
	shard   labels.Selector
	// podLists counts the requests for pods.
	podLists atomic.Int32
}

// fault is what the next request of a verb and a kind meets.
type fault struct {
	request string
	meet    func(r fakeapi.Request, serve func() error) error
}

func newWorld(t *testing.T, say transcript.Say) transcript.World {
	w := &world{t: t, say: say, api: fakeapi.New(chartRules(t, false)), stop: func() {}, reasons: map[string]string{}, started: map[string]string{}}
	w.api.Intercept = w.intercept
	t.Cleanup(func() {
		w.stop()
		assert.Empty(t, w.faults, "no request met these")
	})
	return w
}

func shop() task {
	return task{NamespacedName: types.NamespacedName{Namespace: fakeapi.Namespace, Name: "shop"}}
}

func (w *world) intercept(r fakeapi.Request, serve func() error) error {
	if r.Verb == "list" && r.Kind == "Pod" {
		w.podLists.Add(1)
	}
	if r.Verb == "list" {
		// Else it would be a race whether a new watch is ready at the first look, or at the second.
		time.Sleep(time.Millisecond)
	}
	if !r.Writes() || r.Kind == "Event" {
		return serve()
	}
	i := slices.IndexFunc(w.faults, func(f fault) bool { return f.request == r.Verb+" "+r.Kind })
	if i < 0 {
		return serve()
	}
	met := w.faults[i]
	w.faults = slices.Delete(w.faults, i, i+1)
	return met.meet(r, serve)
}

func (w *world) start() {
	ctx, cancel := context.WithCancel(context.Background())
	options := optionsFor(w.t, w.api, &w.listener)
	options.Provider, options.Shard = &w.store, w.shard
	c := newController(ctx, options)
	w.controller, w.failures = c, 0
	w.stop = func() {
		cancel()
		c.wait()
	}
	require.NoError(w.t, c.start())
}

// Settle runs until all is at rest. One more step must then write nothing.
func (w *world) Settle() {
	w.run()
	if w.failures == 0 {
		w.controller.process(shop())
		assert.Empty(w.t, w.writes(), "a step that nothing called for wrote")
	}
	if w.quiet {
		w.say("(%d lines)", w.unsaid)
	}
	w.quiet, w.unsaid = false, 0
}

// run lets Kubernetes act and the watches hear of it before each step, until no step is due.
func (w *world) run() { w.runUntil(func() bool { return false }) }

func (w *world) runUntil(done func() bool) {
	w.api.RunControllers()
	if w.controller == nil {
		w.start()
	}
	for range mostSteps {
		synctest.Wait()
		w.api.RunControllers()
		w.startPods()
		w.api.Deliver(w.delayed...)
		synctest.Wait()
		if done() {
			return
		}
		due := w.due()
		if len(due) == 0 {
			return
		}
		for _, next := range due {
			w.step(next)
		}
	}
	require.Fail(w.t, "the controller does not come to rest")
}

// due empties the queue. The order in which the watches filled it is a race.
func (w *world) due() (all []task) {
	for queue := w.controller.queue; queue.Len() > 0; {
		next, _ := queue.Get()
		queue.Done(next)
		all = append(all, next)
	}
	slices.SortFunc(all, func(x, y task) int {
		return cmp.Compare(fmt.Sprint(x.Name, x.template), fmt.Sprint(y.Name, y.template))
	})
	return all
}

func (w *world) step(next task) {
	c := w.controller
	c.process(next)
	lines, failed := w.writes(), w.listener.outcome != OK
	if failed {
		lines = append(lines, fmt.Sprintf("(the step ends as %s)", w.listener.outcome))
		assert.Positive(w.t, c.queue.NumRequeues(next), "a failed step is not tried again")
	}
	if w.quiet && !failed {
		w.unsaid += len(lines)
	} else if len(lines) > 0 {
		w.say("- %s", strings.Join(lines, "\n    "))
	}
	switch {
	case next != shop():
	case failed:
		if w.failures++; w.failures <= promptRetries {
			c.queue.Add(next)
		}
	default:
		w.failures = 0
		w.checkStatus()
	}
}

// writes describes those since the last call. Events come last, since they are sent beside the step.
func (w *world) writes() (lines []string) {
	synctest.Wait()
	var events []string
	for _, e := range w.api.Exchanges() {
		assert.False(w.t, e.Unauthorized && e.Resource.Resource != w.restricted, "the chart does not let the daemon %s %s", e.Verb, e.Resource)
		if e.Kind == "Event" {
			events = append(events, w.reasonOf(e))
		} else if e.Writes() {
			lines = append(lines, describe(e))
		}
	}
	if len(events) > 0 {
		lines = append(lines, "event "+strings.Join(events, ", "))
	}
	return lines
}

// checkStatus has the Canary say what its latest Rollout does.
func (w *world) checkStatus() {
	stored, rollouts := w.api.Get("Canary", "shop"), w.api.List("Rollout")
	if stored == nil || len(rollouts) == 0 || len(w.delayed) > 0 {
		return
	}
	canary, latest := typed[v1alpha1.Canary](stored), typed[v1alpha1.Rollout](rollouts[len(rollouts)-1])
	if restored := latest.Status.Stage == ""; restored || canary.Status.State == "" || canary.Spec.Pipeline != nil || policy.Observes(policy.Effective(&canary)) || latest.Status.Observation != nil || len(canary.Status.Incoming) > 0 {
		return
	}
	states, phase := []v1alpha1.CanaryState{v1alpha1.StateProgressing}, latest.Status.Phase
	switch stage := rollout.Stage(latest.Status.Stage); {
	case stage.Stalled():
		states = []v1alpha1.CanaryState{v1alpha1.StateStalled}
	case stage.Active():
	case stage == rollout.RolledBack && canary.Status.Revision != canary.Status.Approved:
		states = []v1alpha1.CanaryState{v1alpha1.StateRolledBack}
	default:
		// It is progressing for as long as something is left to clear up.
		states, phase = append(states, v1alpha1.StateStable, v1alpha1.StateBlocked), ""
	}
	agrees := slices.Contains(states, canary.Status.State) && canary.Status.Phase == phase && canary.Status.Rollout == latest.Name
	assert.True(w.t, agrees, "the Canary says that %s is %s in %q, but %s is %s in %q",
		canary.Status.Rollout, canary.Status.State, canary.Status.Phase, latest.Name, latest.Status.Stage, latest.Status.Phase)
}

// typed is zero for nil.
func typed[T any](o *fakeapi.Object) (into T) {
	if o == nil {
		return into
	}
	text, _ := o.MarshalJSON() // it was decoded from JSON
	if err := watch.Decode(text, &into); err != nil {
		panic(err)
	}
	return into
}
