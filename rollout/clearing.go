package rollout

// checkClearing says when the first phase may start.
func (f *facts) checkClearing() ruling {
	return first(
		f.checkHotfix,
		f.checkReleaseFault,
		f.checkDeploymentPaused,
		f.checkEarlierGroups,
		f.checkApproval,
		f.checkWindow,
		f.checkCanaryNeeded,
		f.checkQueue,
		always(firstPhase{}),
	)
}

func (f *facts) checkHotfix() ruling {
	if f.seen.Hotfix == "" || f.closed() {
		return nil
	}
	return promotion{Because(ReasonHotfix, "revision %s is marked as a hot fix: %s", f.seen.Template.Name, f.seen.Hotfix)}
}

// checkEarlierGroups waits for the last attempt's groups to go. Where main cannot take their traffic
// they are kept, and their pods are replaced in place.
func (f *facts) checkEarlierGroups() ruling {
	seen := &f.seen
	mainTooWeak := seen.mainDown() || (f.policy.Overprovision && !seen.shrunk() && seen.Main.Available < seen.Size.Fewest())
	if f.withdrawn() || mainTooWeak || f.state.Queued() {
		return nil
	}
	return f.waitFor(f.steering().Patience(), Because(ReasonClearing, "removing the pods of the previous rollout")).orElse(nil)
}

func (f *facts) checkApproval() ruling {
	if !f.policy.RequireApproval || f.state.ApprovedBy != "" {
		return nil
	}
	return f.waitForPerson(Because(ReasonWaitingForAdvance, "the Canary requires approval; to start the rollout, run `haldane advance`"))
}

// awaitsApproval goes by the state alone, since a command may be tried out with no policy.
func (f *facts) awaitsApproval() bool {
	return f.state.Stage == Clearing && f.state.Wait.Reason == ReasonWaitingForAdvance
}

// checkCanaryNeeded goes to stable where there is no phase before it, or nothing to compare with.
func (f *facts) checkCanaryNeeded() ruling {
	switch {
	case f.seen.Release.First:
		return promotion{Because(ReasonFirstRelease,
			"revision %s is the first, so there is nothing to compare it with", f.state.Revision.Name)}
	case len(f.state.Phases) == 1:
		return promotion{Because(ReasonNoCanary, "the Canary has no phase before stable")}
	}
	return nil
}

func (f *facts) checkQueue() ruling {
	if !f.seen.Queued {
		return nil
	}
	cause := Because(ReasonQueued, "waiting for another rollout to finish, because the daemon's limit on running canaries is reached; to skip this canary, run `haldane promote`")
	return f.waitFor(f.policy.Deadlines.Gate, cause).in(Queued).orDemote()
}

type firstPhase struct{}

func (firstPhase) apply(m *machine) { m.startPhase(0) }
