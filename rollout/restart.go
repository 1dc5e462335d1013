package rollout

import (
	"cmp"
	"slices"
	"time"
)

// restartPoll is how often main's pods are looked at during a restart; they are not watched.
const restartPoll = time.Second

func (f *facts) restarting() bool { return !f.state.Restart.Before.IsZero() }

// beginRestart replaces the pods that are no younger than a time.
func (m *machine) beginRestart(before time.Time) {
	patience := time.Duration(m.seen.Size.Replicas+1) * m.policy.Deadlines.Progress
	m.state.Restart = Restart{Before: before, Deadline: m.now.Add(patience)}
}

// restarts reports whether the held template is a revision restarted anew. last names it as it was last seen.
func (o Observed) restarts(revision Revision, last string) bool {
	return o.Management == Managed && o.heldInPlace() && !o.hasRelease() &&
		o.Template.Name != last && o.Template.HashWithoutRestarts == revision.HashWithoutRestarts
}

// followRestart passes a restart of a rejected template on to main. A tool that restarts pods after a Secret
// is rotated knows nothing of the hold, and Kubernetes alone would have replaced them.
func (m *machine) followRestart() {
	state := &m.state
	if state.Stage == RolledBack && m.seen.restarts(state.Revision, cmp.Or(state.RestartedFor, state.Revision.Name)) {
		state.RestartedFor = m.seen.Template.Name
		m.restartForTemplate()
	}
}

func (m *machine) restartForTemplate() {
	m.beginRestart(m.now)
	m.tell(Because(ReasonRestarting, "a restart was requested while a revision is held, so main's pods are being replaced one at a time, with the approved revision"))
}

// needsSpare reports whether a restart needs a control pod to stand in for the one being replaced.
func (f *facts) needsSpare() bool {
	size := f.seen.Size
	return f.restarting() && !f.policy.Singleton && size.Replicas > 0 &&
		size.MaxSurge > 0 && (size.MaxUnavailable == 0 || size.Replicas == 1)
}

// replaceStalePods begins a restart of just those pods. While main's only pod has a route to itself, it is left to serve.
func (m *machine) replaceStalePods() {
	onlyPod := m.state.Traffic.Split.Pinned && m.seen.Size.Replicas == 1
	due := slices.ContainsFunc(m.seen.Main.Pods, func(p Pod) bool { return p.Stale && (!onlyPod || !p.Ready) })
	if !due || m.restarting() || m.state.Number == 0 || m.seen.Management == Unmanaged || m.state.Stage.promoting() {
		return
	}
	// No pod is as old as that, so only the stale ones go.
	m.beginRestart(time.Unix(1, 0))
	m.tell(Because(ReasonRestarting, "replacing main's pods that may not have the approved config"))
}

// restartMain replaces main's pods one at a time, since a held Deployment cannot roll them.
func (m *machine) restartMain() {
	m.replaceStalePods()
	restart, pods := m.state.Restart, m.seen.Main.Pods
	if !m.restarting() {
		return
	}
	old := func(p Pod) bool { return p.Stale || !p.Created.After(restart.Before) }
	next := slices.IndexFunc(pods, func(p Pod) bool { return old(p) && !p.Ready })
	whole := len(pods) >= m.seen.Main.Replicas && !slices.ContainsFunc(pods, func(p Pod) bool { return !p.Ready })
	if next < 0 && whole && (!m.needsSpare() || m.seen.Control.Available > 0) {
		next = slices.IndexFunc(pods, old)
	}
	unpinned := !m.state.Traffic.Split.Pinned && m.drained()
	switch {
	case m.seen.Management == Unmanaged, m.seen.Management == Removed && !m.seen.Main.Pinned:
		m.state.Restart = Restart{}
	case whole && !slices.ContainsFunc(pods, old):
		m.state.Restart = Restart{}
		m.tell(Because(ReasonRestarted, "main's pods were replaced"))
	case !m.now.Before(restart.Deadline):
		m.state.Restart = Restart{}
		m.warn(Because(ReasonRestartStalled, "the restart was stopped, because not all of main's pods could be replaced in time"))
	case next >= 0 && m.now.After(restart.Before) && (m.pinnable() || unpinned):
		// Creation times are in whole seconds, so a pod replaced in the command's own second would count as old again.
		m.act(EvictPod{pods[next].Name})
	}
}
