package simulation

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/release"
)

// bug is a fault planted in one of the steps, or in the controller. The zero bug is none.
type bug struct {
	steps                       func(*Steps)
	noPrecondition, actsUnsaved bool
}

// misreading has the rollout's state machine see something else than it is given.
func misreading(misread func(*rollout.Policy, *rollout.State, *rollout.Observed)) bug {
	return bug{steps: func(steps *Steps) {
		steps.Rollout = func(policy rollout.Policy, state rollout.State, seen rollout.Observed, now time.Time) rollout.Decision {
			misread(&policy, &state, &seen)
			return rollout.Step(policy, state, seen, now)
		}
	}}
}

func misseeing(missee func(*rollout.Observed)) bug {
	return misreading(func(_ *rollout.Policy, _ *rollout.State, seen *rollout.Observed) { missee(seen) })
}

func keepingServices(steps *Steps) {
	steps.Rollout = func(policy rollout.Policy, state rollout.State, seen rollout.Observed, now time.Time) rollout.Decision {
		decision := rollout.Step(policy, state, seen, now)
		decision.Actions = slices.DeleteFunc(decision.Actions, func(a rollout.Action) bool { return a == rollout.DeleteServices{} })
		return decision
	}
}

// inReleases has a Release's life see something else than it is given.
func inReleases(missee func(*release.Observed, *time.Time)) bug {
	return bug{steps: func(steps *Steps) {
		steps.Release = func(seen release.Observed, now time.Time) release.Decision {
			missee(&seen, &now)
			return release.Step(seen, now)
		}
	}}
}

type planting struct {
	bug
	// finding matches the promise that it breaks.
	finding string
}

func rolloutBugs() map[string]planting {
	return map[string]planting{
		"main's lack of room goes unseen": {misseeing(func(seen *rollout.Observed) { seen.Main.Fault = rollout.Fault{} }), "stuck in PromotionStalled"},
		"no data counts as a pass": {misseeing(func(seen *rollout.Observed) {
			if seen.Analysis.Verdict == judge.NoData {
				seen.Analysis.Verdict = judge.Pass
			}
		}), "passed on the verdict"},
		"the last phase need not prove": {misreading(func(policy *rollout.Policy, _ *rollout.State, _ *rollout.Observed) {
			policy.Judging = slices.Repeat([]rollout.Judging{{Deferred: []string{"errors"}}}, len(policy.Rules))
		}), "no phase proves"},
		"a later phase has no minDuration": {misreading(func(policy *rollout.Policy, _ *rollout.State, seen *rollout.Observed) {
			policy.Judging, seen.Analysis.Step = slices.Repeat([]rollout.Judging{{Continues: true}}, len(policy.Rules)), 0
		}), "before minDuration"},
		"verdicts never expire": {misseeing(func(seen *rollout.Observed) {
			seen.Analysis.Expires = seen.Analysis.Expires.AddDate(1, 0, 0)
		}), "stale evidence"},
		"freezes are ignored": {misseeing(func(seen *rollout.Observed) { seen.Closure = rollout.Closure{} }), "in a freeze"},
		"routers are taken to be prompt": {misreading(func(policy *rollout.Policy, _ *rollout.State, _ *rollout.Observed) {
			policy.DrainDelay = 0
		}), "under traffic|pinned Service|does not serve"},
		"pods count before they are ready": {misseeing(func(seen *rollout.Observed) {
			seen.Canary.Available, seen.Main.Available = seen.Canary.Desired, seen.Main.Replicas
		}), "over maxUnavailable|last serving pod"},
		"a new revision keeps the old one's progress": {misreading(func(_ *rollout.Policy, state *rollout.State, seen *rollout.Observed) {
			if state.Stage == rollout.Verifying && seen.Template != seen.Main.Approved {
				state.Revision = seen.Template
			}
		}), "on the evidence of"},
		"writes carry no precondition":   {bug{noPrecondition: true}, "unpaused on a held revision|no grounds|main was resized"},
		"it acts before it has saved":    {bug{actsUnsaved: true}, "no grounds|under traffic|pinned Service"},
		"the Services are never removed": {bug{steps: keepingServices}, "leaked: .* Services true"},
	}
}

func otherBugs() map[string]planting {
	return map[string]planting{
		"a paused template is adopted as approved": {bug{steps: func(steps *Steps) {
			steps.Running = func(hold.Deployment) string { return "" }
		}}, "approved on no grounds"},
		"a Release waits for its copies for ever": {inReleases(func(_ *release.Observed, now *time.Time) {
			*now = time.Time{}
		}), "never ends|does not rest"},
		"copies are left behind": {inReleases(func(seen *release.Observed, _ *time.Time) {
			for i := range seen.Config {
				if seen.Config[i].Kind == podconfig.ConfigMap {
					seen.Config[i].Owners = nil
				}
			}
		}), "leaked: ConfigMap settings-canary"},
		"a deleted ReplicaSet is not made again": {healingWithout(func(mend hold.Mend) bool {
			_, recreates := mend.(hold.Recreate)
			return recreates
		}), "not healed|stuck"},
		"no ReplicaSet is retired": {healingWithout(func(mend hold.Mend) bool {
			resize, _ := mend.(hold.Resize)
			return resize.Retired != ""
		}), "older revision was started|not healed"},
		"backups are left behind": {inReleases(func(seen *release.Observed, _ *time.Time) {
			seen.Config = slices.DeleteFunc(seen.Config, func(c release.Config) bool { return c.Kind == podconfig.Secret })
		}), "leaked: Secret haldane-backup"},
	}
}

func TestSimulationFindsPlantedBugs(t *testing.T) {
	catalog := &Catalog{}
	for _, bugs := range []map[string]planting{rolloutBugs(), otherBugs(), serviceBugs()} {
		for name, planted := range bugs {
			t.Run(name, func(t *testing.T) {
				for seed := range uint64(5000) {
					s := scriptOf(catalog, seed)
					if s.run(planted.bug, nil).broken != "" {
						assert.Regexp(t, "BROKEN: .*("+planted.finding+")", s.explain(planted.bug))
						return
					}
				}
				t.Error("no seed found it")
			})
		}
	}
}
