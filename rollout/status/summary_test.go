package status

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/rollout"
)

func TestARollbackSaysThatMainCannotStartAPod(t *testing.T) {
	s := Stepped{Rollout: "shop-2"}
	s.Seen.Management, s.Seen.Template.Name, s.Seen.Main.Approved.Name = rollout.Managed, "v2", "v1"
	s.Decision.State = rollout.State{Stage: rollout.RolledBack, Result: rollout.Because(rollout.ReasonAborted, "aborted")}
	_, cause := s.state()
	assert.Equal(t, "aborted", cause.Message)

	s.Seen.Main.Trouble = "main needs mending, since its pods cannot be created: no such ServiceAccount"
	_, cause = s.state()
	assert.Equal(t, "aborted; also, main needs mending, since its pods cannot be created: no such ServiceAccount", cause.Message)
}
