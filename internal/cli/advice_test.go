package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

func TestStatusAdvisesOnlyWhatTheDaemonWouldCarryOut(t *testing.T) {
	released := func(s *scene) { s.rollout.Spec.Release = "shop-release-1" }
	promoting := judging().then(70, pass(0)).then(80, serve(1)).then(140, pass(1))
	stalled := promoting.then(900, released, waits(rollout.PromotionStalled, "MainNotReady", "main is stuck"),
		reports(v1alpha1.StateStalled, "MainNotReady", "main is stuck"))
	for name, c := range map[string]struct {
		scene        scene
		says, leaves string
	}{
		"a rolled back Release": {rolledBack().then(200, released), "create the same release again", "haldane retry"},
		"a Release in stable":   {promoting.then(150, released), "haldane status --watch", "haldane undo"},
		"a stalled Release":     {stalled, "kubectl describe", "haldane undo"},
		"shared config": {
			judging().then(70, released, waits(rollout.Promoting, "ConfigShared", "cart uses it too")), "haldane advance", "haldane undo",
		},
	} {
		_, advice, _ := strings.Cut(staging(t, c.scene).run("status shop").stdout, "What you can do")
		assert.Contains(t, advice, c.says, name)
		assert.NotContains(t, advice, c.leaves, name)
	}
}

func TestOnlyADeadlineThatRollsBackIsSaidTo(t *testing.T) {
	for reason, rollsBack := range map[string]bool{"WaitingForAdvance": true, "NoData": true, "Soaking": false, "WindowClosed": false} {
		text := staging(t, judging().then(60, waits(rollout.Verifying, reason, "it waits"))).run("status shop").stdout
		assert.Equal(t, rollsBack, strings.Contains(text, "is then rolled back"), reason)
	}
}
