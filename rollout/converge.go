package rollout

import "slices"

// converge asks for the writes that bring the cluster closer to what the state calls for.
func (m *machine) converge() {
	m.restoreMain()
	if m.seen.heldInPlace() && m.seen.Management != Unmanaged && !m.approving() {
		for _, name := range m.seen.Main.StrayReplicaSets {
			m.act(DeleteReplicaSet{name})
		}
	}
	m.steerRoutes()
	m.steerServices()
	m.steerJobs()
	m.restartMain()
	next := m.nextCounts(m.goal(m.groupsHeld))
	// A rejected canary should not wait for another write.
	m.scaleGroup(Canary, m.seen.Canary, next.Canary)
	m.updateMain(next.Main)
	m.scaleGroup(Control, m.seen.Control, next.Control)
	m.steerRelease()
}

// growing reports whether the attempt wants groups of its own, and nothing is in their way.
func (f *facts) growing() bool {
	return (f.state.Stage == Scaling || f.state.Stage == Verifying) && f.obstacle().IsZero() && f.jobsDone(Predeploy)
}

// holdingStill reports whether the groups and their weights stay as they are, for an obstacle or a predeploy job.
func (f *facts) holdingStill() bool {
	stage := f.state.Stage
	return stage == Scaling || stage == Verifying || (f.preparing() && f.seen.Canary.Attempt == f.state.Number)
}

// goal is where the pod counts should end up.
func (f *facts) goal(groupsHeld bool) Counts {
	stage, goal := f.state.Stage, Counts{Main: f.seen.Size.Replicas}
	switch {
	case f.growing() && !groupsHeld:
		goal = f.target()
	case f.holdingStill():
		goal = f.seen.desired()
	case f.switching():
		goal.Canary = f.switchSize()
	case stage.promoting() && f.policy.Overprovision && f.seen.Canary.Attempt == f.state.Number && !f.canaryIsInMainsWay():
		goal.Canary = f.seen.Canary.Desired
	}
	if f.needsSpare() {
		goal.Control = max(1, goal.Control)
	}
	return goal
}

// nextCounts moves toward the goal as far as is safe now.
func (f *facts) nextCounts(goal Counts) Counts {
	seen, stage := f.seen, f.state.Stage
	desired, available := seen.desired(), seen.available()
	room, spare := unlimited, available.total()-seen.Size.Fewest()
	if f.deadlocked(goal) {
		// One pod must go before its replacement can come, but never the last.
		spare = min(spare+1, available.total()-min(1, seen.Size.Fewest()))
	}
	if seen.Main.Lagging || seen.Canary.Lagging || seen.Control.Lagging {
		spare = 0
	}
	tight := !f.policy.Overprovision || seen.shrunk()
	switch {
	case tight && stage != DemotionStalled && !f.approving():
		room = seen.Size.Most() - seen.present()
		if seen.Management == Unmanaged && seen.Main.Paused && !seen.Main.OneVersion {
			// Nothing finishes this rolling update, so the surge that Kubernetes keeps for it would never be free.
			room += max(0, seen.Main.Running-seen.Main.Replicas)
		}
	case stage.rejected() && !seen.shrunk() && !seen.mainDown() && f.policy.Overprovision:
		// Main never gave up a pod, so a bad canary need not wait for it.
		spare = unlimited
	}
	if stage == DemotionStalled && !seen.shrunk() && available.Main > 0 && available.Main >= seen.Size.Fewest() {
		spare = unlimited
	}
	if seen.Size.Replicas == 0 {
		spare = unlimited
	}
	if f.state.Traffic.Router != "" && f.state.Traffic.Split.Pinned {
		// Only main's own pods serve its share, so the others cannot be missed.
		spare = unlimited
	}
	if !f.mayShrink(goal) {
		// A pod that is not ready now may be by the time that its group goes.
		spare = 0
		goal.Canary, goal.Control = max(goal.Canary, min(1, desired.Canary)), max(goal.Control, min(1, desired.Control))
	}
	return move(desired, available, goal, room, spare)
}

func (m *machine) scaleGroup(role Role, group Group, replicas int) {
	wanted := (m.growing() && !m.groupsHeld) || (role == Control && m.needsSpare())
	render := wanted && replicas > 0 && (!group.Exists || !m.rendered(group))
	if render || (group.Exists && (replicas != group.Desired || replicas == 0)) {
		m.act(ScaleGroup{Role: role, Replicas: replicas, Render: render})
	}
}

func (m *machine) updateMain(replicas int) {
	seen := m.seen
	record := seen.Main.Record
	record.Replicas = replicas
	if seen.Management != Managed && m.atRest() && (seen.Management == Unmanaged || (!seen.held() && !seen.Main.Pinned)) {
		m.act(Unmanage{})
		return
	}
	if seen.Management != Unmanaged {
		record.History = m.history()
		approving := m.approving() && !seen.hasRelease()
		if approving {
			record.Approved = seen.Template
			// Returning to a version undoes those that came after it.
			record.History = record.History[max(0, indexIgnoringRestarts(record.History, seen.Template)):]
		}
		record.Paused = ((seen.heldInPlace() || seen.Main.Pinned) && !approving) || seen.PausedBy != ""
		record.Health, record.Message = m.health()
		record.Message = seen.Names.Complete(record.Message)
	}
	if !record.equal(seen.Main.Record) {
		m.act(UpdateMain{record})
	}
}

func (r Record) equal(other Record) bool {
	return r.Replicas == other.Replicas && r.Paused == other.Paused && r.Approved == other.Approved &&
		slices.Equal(r.History, other.History) && r.Health == other.Health && r.Message == other.Message
}

func (f *facts) atRest() bool {
	return !f.state.Stage.Active() && f.withdrawn() && f.seen.Control.gone() &&
		f.state.Traffic.Router == "" && !f.seen.Routes.ServicesExist
}

// wayOut ends each message about a held revision, since the message may still be there when Haldane is not.
const wayOut = ". If Haldane is uninstalled, first apply the route again if it still names Haldane's Services; " +
	"then run `kubectl rollout resume` to roll out the held revision"

// HeldMessage is what a Deployment says of a revision that is on its way.
func HeldMessage(revision string) string {
	return "revision " + revision + " is held until it is approved" + wayOut
}

func (f *facts) health() (Health, string) {
	state := f.state
	switch {
	case state.Stage.Stalled():
		return HealthStalled, state.Wait.Message
	case f.seen.Management == Removed && f.atRest() && !f.seen.hasRelease():
		return HealthOrphaned, f.seen.removal("no longer exists") + ", and revision " + f.seen.Template.Name +
			" was never approved: it stays held until the pod template changes" + wayOut
	case state.Restoring && state.Stage.demoting():
		return HealthRolledBack, state.Result.Message
	case !f.seen.held() && !state.Stage.promoting(),
		f.seen.held() && !f.seen.heldInPlace() && f.seen.Release.Applied == "":
		// Retained config is let go once the Deployment is stable, and the old pods of a rolling update still need it.
		if f.seen.Main.updating() {
			return HealthProgressing, ""
		}
		return HealthStable, ""
	case state.Stage.rejected():
		return HealthRolledBack, state.Result.Message + wayOut
	case f.seen.heldInPlace() && !f.approving():
		return HealthProgressing, HeldMessage(f.seen.Template.Name)
	}
	return HealthProgressing, ""
}
