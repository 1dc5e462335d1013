package cli

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

// inFakeTime lets timeouts pass at once.
func inFakeTime(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// expectEnding also requires that the answer came at the last scene, and no sooner.
func expectEnding(t *testing.T, name string, code int, result string, scenes ...scene) {
	inFakeTime(t, name, func(t *testing.T) {
		th := staging(t, scenes...)
		got := th.run("wait shop -o json --timeout 30s")
		var end waitResult
		require.NoError(t, json.Unmarshal([]byte(got.stdout), &end), got)
		assert.Equal(t, [2]int{code, code}, [2]int{got.code, end.ExitCode}, got)
		assert.Equal(t, result, string(end.Outcome), got)
		assert.Equal(t, scenes[len(scenes)-1].now, th.now, "it answered early: %s", got)
	})
}

func TestWaitReportsOnThisRevisionAndNeverTheLast(t *testing.T) {
	expectEnding(t, "a bad release after a good one", exitFailed, "RolledBack", atRest().then(0, apply("v2")), judging(), rolledBack())

	fix := rolledBack().then(100, apply("v3"))
	expectEnding(t, "a fix after a bad release", exitDone, "Stable", fix, fix.then(101, begin), fix.then(200, approve, settle))

	edited := atRest().then(0, func(s *scene) { s.canary.Generation++ })
	expectEnding(t, "an edited Canary", exitDone, "Stable", edited, edited.then(1, settle))

	retried := rolledBack().then(100, func(s *scene) { s.rollout.Status.Forgiven = true })
	expectEnding(t, "a retry", exitDone, "Stable", retried, retried.then(101, begin), retried.then(200, approve, settle))

	first := installed()
	expectEnding(t, "a first install", exitDone, "Stable",
		scene{}.then(0), first.then(1, func(s *scene) { s.canary = nil }), first.then(2),
		first.then(3, approve, settle), first.then(4, approve, settle, pods(6, 5)), first.then(5, approve, settle, pods(6, 6)))

	early := first.then(0, func(s *scene) { s.deployment = nil }, reports(v1alpha1.StateBlocked, "DeploymentNotFound", "there is no Deployment shop"))
	expectEnding(t, "a Canary before its Deployment", exitDone, "Stable", early, early.then(9), atRest().then(12))

	expectEnding(t, "a daemon that is down", exitTimedOut, "TimedOut", atRest().then(0, apply("v2")))
}

func TestWaitExitCodes(t *testing.T) {
	running := judging()
	expectEnding(t, "nothing new", exitDone, "Stable", atRest())
	expectEnding(t, "already rolled back", exitFailed, "RolledBack", rolledBack())
	expectEnding(t, "inconclusive", exitInconclusive, "RolledBack", running, running.then(90, rollBack("Inconclusive", "too few requests")))
	expectEnding(t, "held as inconclusive", exitTimedOut, "TimedOut", running.then(90, waits(rollout.Verifying, "Inconclusive", "no verdict")))
	expectEnding(t, "stalled", exitFailed, "Stalled", running, running.then(90, reports(v1alpha1.StateStalled, "MainNotReady", "main is stuck")))
	expectEnding(t, "bypassed", exitCouldNotRun, "Bypassed", running, running.then(90, reports(v1alpha1.StateBypassed, "Bypassed", "no canary")))
	expectEnding(t, "deleted", exitCouldNotRun, "Deleted", running, running.then(90, orphan))
	expectEnding(t, "recreated", exitCouldNotRun, "Deleted", running, running.then(90, func(s *scene) { s.canary.UID = "second" }))

	expectEnding(t, "superseded", exitSuperseded, "Superseded", running, running.then(90, apply("v3"), settle))
	expectEnding(t, "reverted", exitSuperseded, "Superseded", running, running.then(90, apply("v1"), rollBack("Reverted", "v1 is back")))
	expectEnding(t, "rolled back just before a fix", exitFailed, "RolledBack", running, rolledBack().then(91, apply("v3")))

	blocked := installed().then(0, reports(v1alpha1.StateBlocked, "ServiceNotFound", "there is no Service front"))
	expectEnding(t, "blocked", exitCouldNotRun, "Blocked", blocked, blocked.then(9), blocked.then(10))

	starting := atRest().then(0, pods(6, 0))
	expectEnding(t, "approved and never ready", exitFailed, "Stalled", starting, starting.then(600, func(s *scene) {
		s.deployment.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentProgressing, Reason: "ProgressDeadlineExceeded"}}
	}))
}

func TestWaitTellsTheStory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		golden(t, "wait",
			staging(t, promotion()...).run("wait deployment/shop"),
			staging(t, judging(), rolledBack()).run("status shop --watch"),
			staging(t, rolledBack()).run("wait shop -o yaml"),
			staging(t, judging()).run("wait shop --timeout 30s"),
			staging(t, atRest(), atRest().then(60)).run("wait shpo"),
			staging(t, atRest()).run("wait"),
			staging(t, atRest()).run("wait service/shop"),
			staging(t, atRest()).run("wait shop --timeout -1s"),
		)
	})
}

func TestAnInterruptedWaitNeverExitsZero(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, interrupt := context.WithCancel(t.Context())
		done := make(chan outcome)
		go func() { done <- staging(t, judging()).runIn(ctx, "wait shop") }()
		synctest.Wait()
		interrupt()
		got := <-done
		assert.Equal(t, exitCouldNotRun, got.code)
		assert.Contains(t, got.stdout, "interrupted: the rollout is still running")
	})
}

func TestWaitThroughTrouble(t *testing.T) {
	// failing lets the first look through, and then fails so many reads.
	failing := func(t *testing.T, reads int, err error) outcome {
		th := staging(t, judging(), rolledBack())
		th.meddle.Get = func(ctx context.Context, c client.WithWatch, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
			if len(th.scenes) == 1 && reads > 0 && key.Name == "shop" {
				reads--
				return err
			}
			return c.Get(ctx, key, object)
		}
		return th.run("wait shop")
	}
	forbidden := apierrors.NewForbidden(schema.GroupResource{Resource: "canaries"}, "shop", errors.New("no role"))
	inFakeTime(t, "an outage is outlasted", func(t *testing.T) {
		got := failing(t, 8, errors.New("connection refused"))
		assert.Equal(t, exitFailed, got.code)
		assert.Equal(t, 1, strings.Count(got.stderr, "lost the connection"))
	})
	inFakeTime(t, "a refusal ends it", func(t *testing.T) {
		got := failing(t, 1, forbidden)
		assert.Equal(t, exitCouldNotRun, got.code)
		assert.Contains(t, got.stderr, "forbidden")
	})
	inFakeTime(t, "with no watch it polls", func(t *testing.T) {
		th := staging(t, promotion()...)
		th.meddle.Watch = func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) (watch.Interface, error) {
			return nil, forbidden
		}
		assert.Equal(t, exitDone, th.run("wait shop").code)
	})
}

func TestWatchStreamsADocumentForEachChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := staging(t, atRest().then(0, apply("v2")), judging(), judging().then(21), rolledBack()).run("status shop -w -o json")
		var states []string
		for documents := json.NewDecoder(strings.NewReader(got.stdout)); documents.More(); {
			var r report
			require.NoError(t, documents.Decode(&r))
			states = append(states, string(r.State))
		}
		assert.Equal(t, []string{"Pending", "Progressing", "RolledBack"}, states)
		assert.Equal(t, exitFailed, got.code)
	})
}
