package verify

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers"
)

// release stores an old ReplicaSet that gives way to a new one, with 30 s of overlap, a minute before second zero.
// Both have the given group label.
func (a *app) release(group string, oldErrors, newErrors float64) {
	a.environ = []string{"CLOUD_DEPLOY_PHASE=stable"}
	for _, set := range []struct {
		name                string
		from, until, errors float64
	}{{"old", -900, -30, oldErrors}, {"new", -60, 420, newErrors}} {
		a.from, a.until = set.from, set.until
		a.write(set.name, "http_requests_total", perSecond(100-set.errors), "code=200", "group="+group)
		a.write(set.name, "http_requests_total", perSecond(set.errors), "code=500", "group="+group)
	}
}

func cloudDeployScenarios() scenarios {
	return scenarios{
		"its variables fill in arguments and matchers, and no other variable does": func(t *testing.T, a *app) {
			a.write("control", "queue", steady(1), "target=prod", "release=r-1")
			a.write("canary", "queue", steady(1), "target=prod", "release=r.2")
			a.environ = []string{"CLOUD_DEPLOY_PHASE=canary-25", "CLOUD_DEPLOY_TARGET=prod", "CLOUD_DEPLOY_RELEASE=r.2", "TOKEN=secret"}
			template := func(name string) string {
				return a.template(strings.Replace(queueMetric, "query: queue", `query: 'queue{target="$(`+name+`)"}'`, 1) + "\n  args: [{name: " + name + "}]")
			}
			o := a.past(template("CLOUD_DEPLOY_TARGET"), "--canary", `release=~"$(CLOUD_DEPLOY_RELEASE)"`, "-o", "json").exits(t, 0).json(t)
			assert.Equal(t, `release=~"r\\.2"`, o.Canary)
			assert.Zero(t, o.ReleasedAt)
			a.past(template("target"), "--arg", "target=$(CLOUD_DEPLOY_TARGET)").exits(t, 0)
			a.past(template("CLOUD_DEPLOY_TARGET"), "--arg", "CLOUD_DEPLOY_TARGET=staging").exits(t, 3)
			assert.Contains(t, a.past(template("TOKEN")).exits(t, 2).stderr, "TOKEN needs a value")
		},
		"in stable, a healthy release passes against the time before it, which is said to be weaker": func(t *testing.T, a *app) {
			a.release("control", 0.1, 0.1)
			r := a.live(a.template(errorsMetric), "-o", "json").exits(t, 0)
			o := r.json(t)
			assert.WithinRange(t, o.ReleasedAt, second(-80), second(-59))
			assert.Equal(t, `group="control"`, o.Canary)
			assert.Contains(t, o.Warnings[0], "this is less reliable")
			assert.Contains(t, r.stderr, "this is less reliable")
		},
		"in stable, a broken release fails, under the control's labels": func(t *testing.T, a *app) {
			a.release("control", 0.1, 5)
			o := a.live(a.template(errorsMetric), "-o", "json").exits(t, 1).json(t)
			assert.InDelta(t, 0.001, *o.Metrics[0].Reference.Value, 0.0005)
		},
		"in stable, a broken release fails, under the canary's labels and with no --control": func(t *testing.T, a *app) {
			a.release("canary", 0.1, 5)
			a.past(a.template(errorsMetric), "--control", "").exits(t, 1)
		},
		"in stable, a window that reaches back before the release judges only the new pods": func(t *testing.T, a *app) {
			a.release("control", 0.1, 5)
			o := a.past(a.template(errorsMetric), "--from", rfc3339(second(-200)), "-o", "json").exits(t, 1).json(t)
			assert.InDelta(t, 0.05, *o.Metrics[0].Canary.Value, 0.002)
		},
		"in stable, a first release has nothing to be compared with": func(t *testing.T, a *app) {
			a.environ = []string{"CLOUD_DEPLOY_PHASE=stable"}
			a.serve("control", 0)
			o := a.live(a.template(errorsMetric), "-o", "json").exits(t, 3).json(t)
			assert.Equal(t, judge.NoData, o.State)
			assert.Contains(t, o.Summary, "nothing to compare with")
		},
		"in stable, matchers that select nothing are named": func(t *testing.T, a *app) {
			a.release("other", 0, 0)
			assert.Contains(t, a.past(a.template(errorsMetric)).exits(t, 3).stdout, "check the matchers")
		},
		"in stable, a control that does remain can be kept": func(t *testing.T, a *app) {
			a.environ = []string{"CLOUD_DEPLOY_PHASE=stable"}
			a.serve(everyone, 0)
			assert.NotContains(t, a.past(a.template(errorsMetric), "--released-at", "never").exits(t, 0).stdout, "weaker")
		},
		"outside stable, the control never stands in for a canary that has no series": func(t *testing.T, a *app) {
			a.release("control", 0, 0)
			a.environ = nil
			a.past(a.template(errorsMetric), "--released-at", "auto").exits(t, 3)
		},
		"pods that keep their names need the time of the release": func(t *testing.T, a *app) {
			a.from = -900
			a.serve("canary", 0)
			a.write("canary", "http_requests_total", rateSince(-30, 5), "code=503")
			a.past(a.template(errorsMetric), "--released-at", "auto").exits(t, 3)
			a.past(a.template(errorsMetric), "--released-at", rfc3339(second(-30))).exits(t, 1)
		},
	}
}

// ageless has one pod, at any time.
type ageless struct{ providers.Provider }

func (ageless) Fetch(context.Context, providers.Query) (providers.Answer, error) {
	return providers.Answer{Series: []providers.Series{{Pod: "shop-0"}}}, nil
}

func TestTheSearchForAReleaseEndsWherePodsNeverChange(t *testing.T) {
	c := &census{provider: ageless{}, window: time.Minute}
	group := analysis.Group{Matchers: []providers.Matcher{{Label: "app", Operator: providers.Equal, Value: "shop"}}}
	_, err := c.arrival(t.Context(), group, pods{"shop-0": true}, second(0))
	assert.ErrorContains(t, err, "set --released-at")
}
