package configs

import (
	"cmp"
	"maps"
	"slices"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/release"
)

// Overlay tells the state machine how the app's config stands. last is its last attempt.
func (r Result) Overlay(a *cluster.App, last rollout.State, seen rollout.Observed) rollout.Observed {
	main := &seen.Main
	main.Pinned, main.OnCopies = a.Adopted && a.Approval.Config.Pinned, r.OnCopies
	main.Trouble = r.trouble(a, main.Fault)
	for _, earlier := range main.History {
		template := rollout.TemplateName(earlier.Name)
		if template != earlier.Name && slices.Contains(main.Retained, template) {
			main.Retained = append(main.Retained, earlier.Name)
		}
		if slices.Contains(main.OtherConfig, template) || pruned(a, a.Approval.Config.Earlier[earlier.Name]) {
			main.OtherConfig = append(main.OtherConfig, earlier.Name)
		}
	}
	if seen.Management == rollout.Managed && (seen.Template.Name != main.Approved.Name || main.Pinned) {
		seen.Obstacle = cmp.Or(r.Obstacle, missing(a, seen.Template.Name != main.Approved.Name), seen.Obstacle)
	}
	if a.Release != nil && a.Release.Name == last.Release && last.Stage.Active() && a.Release.Status.Applied != rollout.StablePhase {
		seen.Release.Fault = cmp.Or(seen.Release.Fault, r.editedDuring(a, last))
	}
	return seen
}

// trouble says what a release has taken from main, and what to do. created is why its pods cannot be created, if they cannot.
func (r Result) trouble(a *cluster.App, created rollout.Fault) string {
	fault := r.Fault
	if created.Kind == rollout.CreateFailed {
		fault = created
	}
	switch {
	case fault.Kind != "" && fault.Shortage == rollout.NoShortage:
		return "main is unhealthy, because " + fault.Message + "; if the release removed something that the approved version needs, apply that again"
	case fault.Kind != "":
		return "main is unhealthy, because " + fault.Message
	}
	for ref, copied := range a.Copies {
		if ref.Kind == podconfig.ServiceAccount {
			return prunedNotice(ref, copied).Message
		}
	}
	return ""
}

// pruned reports whether a ConfigMap that a revision had is gone, so that an undo could not start its pods.
func pruned(a *cluster.App, content podconfig.Snapshot) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(content)), func(name string) bool {
		return content[name] != podconfig.Absent && a.Lacks(podconfig.Ref{Kind: podconfig.ConfigMap, Name: name})
	})
}

// missing looks for what the approved version needs in order to start. While a revision is held, a copy will do.
func missing(a *cluster.App, held bool) rollout.Cause {
	if a.Approved == "" {
		return rollout.Because(rollout.ReasonLedgerDamaged,
			"the approved template in the annotation %s cannot be read; to continue, run `haldane promote` or bypass Haldane", hold.ApprovalKey)
	}
	for _, need := range a.ApprovedUses().Needed {
		copied := a.Copies[need]
		switch {
		case !a.Lacks(need) || a.Approved.Annotation(release.DigestKey) == release.Placeholder:
		case need.Kind == podconfig.ServiceAccount && held:
			// The canary goes on with no control if it must, since its promotion is a cure too.
		case copied == "" || a.Lacks(podconfig.Ref{Kind: need.Kind, Name: copied}):
			return rollout.Because(rollout.ReasonMainConfigMissing,
				"the approved version needs %s, which no longer exists, so main cannot start a new pod; restore it", need)
		case !held:
			return rollout.Because(rollout.ReasonMainConfigMissing,
				"the pod template needs %s, which no longer exists, so main stays paused and reads the copy %s; apply it again", need, copied)
		}
	}
	return rollout.Cause{}
}

// editedDuring ends a Release whose canary has not read a ConfigMap that main would get with it.
func (r Result) editedDuring(a *cluster.App, last rollout.State) rollout.Cause {
	for _, name := range slices.Sorted(maps.Keys(r.Written)) {
		if r.Written[name].After(last.StartedAt) && a.Content[name] != a.Approval.Config.Approved[name] {
			return rollout.Because(rollout.ReasonConfigChanged,
				"ConfigMap %s was changed after the release began, so the canary did not test that change; create the release again", name)
		}
	}
	return rollout.Cause{}
}
