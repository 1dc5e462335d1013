package rollout

import "cmp"

// Release is a Release that waits outside the Deployment. While it has an ID, Observed.Template is its revision.
type Release struct {
	ID string
	// First says that there is nothing yet to compare it with.
	First bool
	// Covers says that the Deployment's own template is not the approved one either.
	Covers bool
	// Renders names the canary's template in each phase.
	Renders map[string]string
	// Fault says why it can no longer be promoted.
	Fault Cause
	// Shared says whose config would change too, if the phase that Checked names were applied.
	Shared, Checked string
	// Applied names the last phase whose manifests are in, and Unready what among them is not yet available.
	Applied, Unready string
	// Exposed says that the app's Service and routes are in too.
	Exposed bool
	// Undoable says that releases have changed objects which a rollback must put back. It may be set without an ID.
	Undoable bool
}

// ApplyRelease applies a phase's manifests, but for the app's Service and routes in stable, and approves its template.
type ApplyRelease struct{ Phase string }

// ExposeRelease applies the app's Service and routes.
type ExposeRelease struct{}

// UndoRelease puts back the objects that releases have changed.
type UndoRelease struct{}

func (ApplyRelease) action()  {}
func (ExposeRelease) action() {}
func (UndoRelease) action()   {}

func (o Observed) hasRelease() bool { return o.Release.ID != "" }

// heldInPlace reports whether the Deployment's own template must be kept from rolling out.
func (o Observed) heldInPlace() bool { return o.Release.Covers || (o.held() && !o.hasRelease()) }

func (f *facts) checkReleaseFault() ruling {
	if f.seen.Release.Fault.IsZero() {
		return nil
	}
	return reject(f.seen.Release.Fault)
}

// checkManifests takes the place of scaling the groups, where a phase only applies its own manifests.
func (f *facts) checkManifests() ruling {
	release := &f.seen.Release
	switch {
	case !f.policy.ManifestsOnly:
		return nil
	case !f.seen.hasRelease():
		return f.waitForPerson(Because(ReasonNeedsRelease,
			"this Canary's phases apply manifests, so a new version must come from `haldane release create`; to skip the phases, run `haldane promote`"))
	case f.lacksConsent():
		return f.checkConsent()
	case release.Applied != f.phase().Name || release.Unready != "" || !f.seen.Main.Settled:
		return f.waitForObjects("the phase's manifests")
	}
	return manifestsApplied{}
}

type manifestsApplied struct{}

func (manifestsApplied) apply(m *machine) {
	m.phase().ServingAt = m.now
	m.enter(Verifying)
	m.tell(Because(ReasonPhaseStarted, "%s: its manifests are applied", m.phase().Name))
}

func (f *facts) waitForObjects(objects string) ruling {
	cause := Because(ReasonApplying, "waiting for %s to be available", cmp.Or(f.seen.Release.Unready, objects))
	return f.waitFor(f.policy.Deadlines.Progress, cause).in(Applying).orDemote()
}

func (f *facts) lacksConsent() bool {
	release, phase := &f.seen.Release, f.phase()
	mayBeShared := release.Checked != phase.Name || release.Shared != ""
	return f.seen.hasRelease() && release.Applied != phase.Name && phase.ConsentBy == "" && mayBeShared
}

// checkConsent asks a person before a Release changes config that other workloads use.
func (f *facts) checkConsent() ruling {
	switch {
	case !f.lacksConsent():
		return nil
	case f.seen.Release.Checked != f.phase().Name:
		cause := Because(ReasonCheckingConfig, "looking for other workloads that use the release's config")
		return f.waitFor(f.policy.Deadlines.Progress, cause).in(Preparing).orDemote()
	}
	cause := Because(ReasonConfigShared,
		"%s; release the same change there, or run `haldane advance` to continue anyway", f.seen.Release.Shared)
	return f.waitFor(f.policy.Deadlines.Gate, cause).in(AwaitingConsent).warnOf(cause.Message).orDemote()
}

// checkReleaseApplied keeps stable's jobs from starting before all is applied that can be.
func (f *facts) checkReleaseApplied() ruling {
	release := &f.seen.Release
	applied := release.Applied == StablePhase && release.Unready == "" && (release.Exposed || !f.routesRestored())
	if !f.seen.hasRelease() || applied {
		return nil
	}
	return first(f.checkReleaseFault, f.checkConsent, always(f.waitForObjects("the release's other objects")))
}

// steerRelease applies the Service and the routes last, since they need main's new pods, and routes with no weights.
func (m *machine) steerRelease() {
	release, stage := &m.seen.Release, m.state.Stage
	unexposed := (stage == Promoting || stage == Promoted) && release.Applied == StablePhase && !release.Exposed
	switch {
	case !m.seen.hasRelease() || release.ID != m.state.Release:
	case m.approving() || (m.state.Substage == Applying && release.Applied != m.phase().Name):
		m.act(ApplyRelease{m.phase().Name})
	case unexposed && m.seen.Main.Settled && m.routesRestored():
		m.act(ExposeRelease{})
	}
}
