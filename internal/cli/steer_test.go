package cli

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// answering has each Command given this status, and returns the list of those that are sent.
func (th *theatre) answering(answer v1alpha1.CommandStatus, err error) *[]v1alpha1.CommandSpec {
	var sent []v1alpha1.CommandSpec
	th.meddle.Create = func(ctx context.Context, c client.WithWatch, object client.Object, _ ...client.CreateOption) error {
		command := object.(*v1alpha1.Command)
		if sent = append(sent, command.Spec); err != nil {
			return err
		}
		command.Name = command.GenerateName + "x"
		stored := command.DeepCopy()
		stored.Status = answer
		return c.Create(ctx, stored)
	}
	return &sent
}

func TestEachCommandIsSentOnceForWhatWasSeen(t *testing.T) {
	for _, verb := range []string{"advance", "promote", "pause", "resume", "abort", "retry", "undo", "restart"} {
		inFakeTime(t, verb, func(t *testing.T) {
			th := staging(t, atRest().then(0, apply("v2")), judging())
			sent := th.answering(v1alpha1.CommandStatus{Outcome: "Applied", Message: "done"}, nil)
			got := th.run(verb + " deployment/shop --reason because")
			assert.Equal(t, outcome{got.command, "shop: done\n", "", exitDone}, got)
			assert.Equal(t, []v1alpha1.CommandSpec{{Canary: "shop", Action: verb, Reason: "because", Rollout: "shop-2", Phase: "canary-20"}}, *sent)
		})
	}
}

func TestACommandThatIsNotCarriedOutSaysSo(t *testing.T) {
	for name, c := range map[string]struct {
		scene       scene
		flags       string
		answer      v1alpha1.CommandStatus
		err         error
		code, sends int
		says        string
	}{
		"refused":        {scene: atRest(), answer: v1alpha1.CommandStatus{Outcome: "Refused", Message: "no rollout is running"}, code: 2, sends: 1, says: "advance was refused: no rollout is running"},
		"unanswered":     {scene: judging(), flags: "--timeout 9s", code: 124, sends: 1, says: "`kubectl -n prod delete commands.haldane.dev shop-advance-x`"},
		"a failed write": {scene: judging(), err: errors.New("connection reset"), code: 2, sends: 1, says: "connection reset"},
		"a stale status": {scene: judging().then(30, apply("v3")), flags: "--timeout 9s", code: 124, says: "nothing was sent"},
		"no Canary":      {scene: judging(), flags: "-n staging", code: 2, says: "there is no Canary shop in namespace staging"},
		"bypassed":       {scene: judging().then(30, reports(v1alpha1.StateBypassed, "Bypassed", "")), code: 2, says: "the Canary is Bypassed"},
		"a long reason":  {scene: judging(), flags: "--reason " + strings.Repeat("é", 513), code: 2, says: "has 513 characters; shorten it to 512"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				th := staging(t, c.scene)
				sent := th.answering(c.answer, c.err)
				got := th.run("advance shop " + c.flags)
				require.Equal(t, c.code, got.code, got)
				assert.Contains(t, got.stderr, c.says)
				assert.Empty(t, got.stdout)
				assert.Len(t, *sent, c.sends)
			})
		})
	}
}
