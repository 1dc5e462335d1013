package migrate

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/lab/fakeapi"
)

var update = flag.Bool("update", false, "rewrite the transcripts")

var errInterrupted = errors.New("interrupted")

// Each app is a list of files in testdata, and is named by the last.
const (
	flaggerGateway = "flagger flagger-gateway"
	argoGateway    = "argo argo-services argo-gateway"
	argoNginx      = "argo argo-services argo-nginx"
)

func eachApp(t *testing.T, test func(t *testing.T, app, name string)) {
	for _, app := range []string{
		"flagger", flaggerGateway, "flagger flagger-istio", "flagger flagger-traefik", "flagger flagger-nginx",
		"argo", argoGateway, argoNginx, "argo argo-services argo-alb", "argo argo-subsets", "argo argo-blue-green",
	} {
		name := app[strings.LastIndex(app, " ")+1:]
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, app, name)
		})
	}
}

func TestTranscripts(t *testing.T) {
	eachApp(t, func(t *testing.T, app, name string) {
		c := newCluster(t, app)
		before := c.contents()
		plan, err := c.mover().Plan(t.Context())
		require.NoError(t, err)
		assert.Equal(t, before, c.contents(), "a plan changes nothing")
		assert.NotRegexp(t, "hunter2|aHVudGVyMg", encode(plan))

		var out strings.Builder
		taken := c.finish()
		for _, step := range taken {
			fmt.Fprintln(&out, step.Description)
			if step.Patch != nil {
				fmt.Fprintf(&out, "    %s\n", step.Patch)
			}
		}
		fmt.Fprintf(&out, "\nIn Git:\n%s\n\nLeft:\n", strings.Join(plan.Git, "\n"))
		for _, object := range c.contents() {
			fmt.Fprintln(&out, strings.Join(slices.DeleteFunc(strings.Fields(object)[:3], func(word string) bool { return strings.ContainsAny(word, `["`) }), " "))
		}
		path := "testdata/" + name + ".txt"
		if *update {
			require.NoError(t, os.WriteFile(path, []byte(out.String()), 0o644))
		}
		want, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, string(want), out.String())
		assert.Equal(t, writes(plan.Steps), writes(taken), "the plan says what is done")

		again, err := c.mover().Plan(t.Context())
		require.NoError(t, err)
		assert.Equal(t, Plan{Namespace: fakeapi.Namespace, Name: "shop"}, again)
	})
}

func writes(steps []Step) (descriptions []string) {
	for _, step := range steps {
		if step.object != nil {
			descriptions = append(descriptions, step.Description)
		}
	}
	return descriptions
}

// interruptAfter takes the steps up to one that begins with these words.
func (c *cluster) interruptAfter(words string) {
	plan, err := c.mover().Plan(c.Context())
	require.NoError(c, err)
	c.failAfter = 1 + slices.IndexFunc(writes(plan.Steps), func(step string) bool { return strings.HasPrefix(step, words) })
	_, _, err = c.move()
	require.ErrorIs(c, err, errInterrupted)
}

func TestInterruptedAfterEveryWrite(t *testing.T) {
	eachApp(t, func(t *testing.T, app, _ string) {
		whole, c := newCluster(t, app), newCluster(t, app)
		for range writes(whole.finish()) {
			c.failAfter = 1
			_, refusals, err := c.move()
			require.Empty(t, refusals)
			require.ErrorIs(t, err, errInterrupted)
		}
		assert.Empty(t, c.finish())
		assert.Equal(t, whole.contents(), c.contents())
	})
}

const badRelease = `spec: {template: {spec: {containers: [{name: shop, image: "shop:bad"}]}}}}`

// Whenever a new version comes, the move either refuses to go on or leaves it held. The cluster checks that it gets no traffic.
func TestReleaseDuringAnInterruption(t *testing.T) {
	for app, target := range map[string]string{flaggerGateway: deploymentWith, argoNginx: deploymentWith, argoGateway: rolloutWith} {
		t.Run(app, func(t *testing.T) {
			t.Parallel()
			for _, step := range []string{"Record", "Suspend", "Create Haldane's Canary", "Point Service"} {
				c := newCluster(t, app)
				c.interruptAfter(step)
				c.runDaemons()
				// Argo's Services are pinned, which needs a pause that comes before the release.
				goesOn := step == "Point Service" || app == flaggerGateway && c.Get("Canary", "shop") != nil
				c.apply(target + badRelease)
				c.RunControllers()
				_, refusals, err := c.move()
				require.NoError(t, err, step)
				assert.Equal(t, goesOn, len(refusals) == 0, "after %q: %v", step, refusals)
				c.checkPromises()
			}
		})
	}
}

func TestPodsThatNeverStartLeaveTheTrafficAlone(t *testing.T) {
	c := newCluster(t, "flagger")
	c.interruptAfter("Scale Deployment")
	m := c.mover()
	m.Sleep = func(context.Context, time.Duration) error { return context.DeadlineExceeded }
	var last Step
	_, err := m.Apply(t.Context(), func(step Step) { last = step })
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Equal(t, "0 of 3 pods are available", last.Status)
	assert.Equal(t, "shop-primary", text(c.Get("Service", "shop"), "spec.selector.app"))
}

func TestHaldanesOwnServiceIsNoLeftover(t *testing.T) {
	c := newCluster(t, flaggerGateway)
	c.interruptAfter("Delete Service shop-canary")
	c.apply("{apiVersion: v1, kind: Service, metadata: {name: shop-canary}}")
	c.finish()
	assert.NotNil(t, c.Get("Service", "shop-canary"))
}

func TestWriteThatIsAlwaysUndone(t *testing.T) {
	c := newCluster(t, "flagger")
	c.Intercept = func(r fakeapi.Request, serve func() error) error {
		defer c.apply("{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {selector: {app: shop-primary}}}")
		return serve()
	}
	_, _, err := c.move()
	require.ErrorContains(t, err, "another program keeps undoing the change to Service shop")
	assert.NotNil(t, c.Get("Deployment", "shop-primary"))
}

func TestThePlanLeavesOutTheNotesOnStepsThatItTakesItself(t *testing.T) {
	for app, kept := range map[string]string{argoNginx: "last three stable revisions", "flagger flagger-nginx": "a ConfigMap or a Secret"} {
		plan, err := newCluster(t, app).mover().Plan(t.Context())
		require.NoError(t, err)
		notes := fmt.Sprint(plan.Notes)
		assert.Contains(t, notes, kept)
		assert.NotRegexp(t, "haldane migrate|canary Ingress in addition|rollouts-pod-template-hash|Delete this one|Create them yourself", notes)
	}
}
