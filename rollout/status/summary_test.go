package status

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

func TestARollbackSaysThatMainCannotStartAPod(t *testing.T) {
	s := Stepped{Rollout: "shop-2"}
	s.Seen.Management, s.Seen.Template.Name, s.Seen.Main.Approved.Name = rollout.Managed, "v2", "v1"
	s.Decision.State = rollout.State{Stage: rollout.RolledBack, Result: rollout.Because(rollout.ReasonAborted, "aborted")}
	_, cause := s.state()
	assert.Equal(t, "aborted", cause.Message)

	s.Seen.Main.Trouble = "main is unhealthy, because its pods cannot be created: no such ServiceAccount"
	_, cause = s.state()
	assert.Equal(t, "aborted; also, main is unhealthy, because its pods cannot be created: no such ServiceAccount", cause.Message)
}

func TestAStableAppSaysWhatIsWrongWithIt(t *testing.T) {
	failed := rollout.Because(rollout.ReasonJobFailed, "job smoke failed")
	for name, c := range map[string]struct {
		state     rollout.State
		available int
		want      rollout.Reason
	}{
		"promoted":                {rollout.State{Stage: rollout.Promoted}, 2, ""},
		"taken back by its owner": {rollout.State{Stage: rollout.RolledBack, Result: failed}, 2, ""},
		"a pushed Release":        {rollout.State{Stage: rollout.RolledBack, Result: failed, Release: "shop-1"}, 2, rollout.ReasonRolledBack},
		"undone by a job":         {rollout.State{Stage: rollout.RolledBack, Result: failed, Restoring: true}, 2, rollout.ReasonRolledBack},
		"down":                    {rollout.State{Stage: rollout.Promoted}, 0, rollout.ReasonMainNotReady},
	} {
		s := Stepped{Rollout: "shop-2", Decision: rollout.Decision{State: c.state}}
		s.Seen.Size.Replicas, s.Seen.Main.Available = 2, c.available
		summary := Summarise(s)
		assert.Equal(t, "Stable Approved", string(summary.State)+" "+summary.Reason, name)
		assert.EqualValues(t, c.want, ptr.Deref(summary.Warning, v1alpha1.Cause{}).Reason, name)
	}
}

func TestTheCanaryItselfSaysThatAReleaseWasRejectedBeforeItStarted(t *testing.T) {
	latest := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(noon())}}
	pushed := func(minute int, state v1alpha1.ReleaseState) *v1alpha1.Release {
		r := &v1alpha1.Release{Status: v1alpha1.ReleaseStatus{State: state, Message: "its copy was never created"}}
		r.CreationTimestamp, r.Spec.Name, r.Spec.Sequence = metav1.NewTime(noon().Add(time.Duration(minute)*time.Minute)), "v2", int32(10+minute)
		return r
	}
	warning := func(releases ...*v1alpha1.Release) string {
		s := Stepped{Rollout: "shop-1", Rejected: RejectedSince(latest, releases...), Decision: rollout.Decision{State: rollout.State{Stage: rollout.Promoted}}}
		return ptr.Deref(Summarise(s).Warning, v1alpha1.Cause{}).Message
	}
	assert.Equal(t, "the last release, v2, was rolled back before it started: its copy was never created",
		warning(pushed(1, v1alpha1.ReleaseRolledBack), pushed(-1, v1alpha1.ReleasePromoted)))
	assert.Empty(t, warning(pushed(-1, v1alpha1.ReleaseRolledBack)), "a rollout came after it")
	assert.Empty(t, warning(pushed(2, ""), pushed(1, v1alpha1.ReleaseRolledBack)), "another release came after it")
}
