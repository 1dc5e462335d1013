package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABareCommandGetsItsAppAndNamespace(t *testing.T) {
	names := Names{Namespace: "prod", Canary: "web", Deployment: "shop"}
	for bare, want := range map[string]string{
		"run `haldane job retry` or `haldane abort`": "run `haldane job retry web -n prod` or `haldane abort web -n prod`",
		"`haldane undo --to abc`":                    "`haldane undo web --to abc -n prod`",
		"a stray ` and `kubectl rollout resume`":     "a stray ` and `kubectl rollout resume deployment/shop -n prod`",
		"`haldane status cart`":                      "`haldane status cart`",
		"`haldane undo --help`":                      "`haldane undo --help`",
		"cut short: `haldane retry":                  "cut short: `haldane retry",
	} {
		assert.Equal(t, want, names.Complete(bare))
		assert.Equal(t, want, names.Complete(want), "a second time changes nothing")
	}
	assert.Equal(t, "`haldane status deployment/shop -n prod`", Names{Namespace: "prod", Deployment: "shop"}.Complete("`haldane status`"))
}

func TestARollbackSuggestsNoCommandThatWouldBeRefused(t *testing.T) {
	applied, pushed := &facts{}, &facts{state: State{Release: "shop-1"}}
	assert.Equal(t, "gave up after 7d: paused by ada", applied.afterRollback("gave up after 7d: paused by ada; to continue, run `haldane resume`"))
	const noRoom = "there is no room; raise the quota; then "
	assert.Equal(t, noRoom+"run `haldane retry`", applied.afterRollback(noRoom+"run `haldane retry`"))
	assert.Equal(t, noRoom+"create the release again", pushed.afterRollback(noRoom+"run `haldane retry`"))
}
