package rollout

import "time"

// startGrace is how long a failure to pull an image or find config may be a passing one.
const startGrace = 30 * time.Second

// Fault is why a pod does not run.
type Fault struct {
	Kind    FaultKind
	Message string
	// Object names the pod, or what could not create one.
	Object   string
	Shortage Shortage
	// Passing says that it may end by itself, as when the kubelet blames a busy registry or API server.
	Passing bool
}

// FaultKind is a fault's reason.
type FaultKind string

// The kinds of fault.
const (
	CrashLoop     = FaultKind(ReasonCrashLoop)
	OutOfMemory   = FaultKind(ReasonOutOfMemory)
	Evicted       = FaultKind(ReasonEvicted)
	ImagePull     = FaultKind(ReasonImagePullFailed)
	ConfigError   = FaultKind(ReasonConfigError)
	Unschedulable = FaultKind(ReasonUnschedulable)
	CreateFailed  = FaultKind(ReasonPodCreationFailed)
)

func (f Fault) asAside() string {
	if f.Kind == "" {
		return ""
	}
	return " (" + f.Message + ")"
}

// faultOf ignores the faults of an earlier attempt's pods.
func (f *facts) faultOf(group Group) Fault {
	if group.Exists && group.Attempt != f.state.Number {
		return Fault{}
	}
	return group.Fault
}

// Patience is how long a fault may be expected to pass, given the progress deadline. None, and a shortage, do not count.
func (f Fault) Patience(progress time.Duration) (patience time.Duration, counts bool) {
	switch {
	case f.Kind == "" || f.Shortage != NoShortage:
		return 0, false
	case f.Kind == CrashLoop || f.Kind == OutOfMemory || f.Kind == Evicted:
		return 0, true
	case (f.Kind == ImagePull || f.Kind == ConfigError) && !f.Passing:
		return min(progress, startGrace), true
	}
	return progress, true
}

// faultDeadline is when a fault can no longer be expected to pass. It is zero for none, and for a shortage, which checkRoom times.
func (f *facts) faultDeadline(fault Fault) time.Time {
	switch patience, counts := fault.Patience(f.policy.Deadlines.Progress); {
	case !counts:
		return time.Time{}
	case patience == 0:
		return f.now
	default:
		return f.firstSeen(fault.subject()).Add(patience)
	}
}

// waitedOut goes by the policy, since an edit may have shortened the deadline that was stored.
func (f *facts) waitedOut() bool {
	return f.state.Substage == StartingCanary && f.reached(f.state.Wait.Since.Add(f.policy.Deadlines.Progress))
}

func (f *facts) broken(group Group) bool {
	// The wait for the canary starts before its pod exists, and so runs out first. The fault is the better cause.
	fault := f.faultOf(group)
	return fault.Kind != "" && (f.waitedOut() || f.reached(f.faultDeadline(fault)))
}

func (f *facts) checkCanaryFault() ruling {
	if !f.broken(f.seen.Canary) {
		return nil
	}
	fault := f.seen.Canary.Fault
	if f.hasNoRoom() {
		fault.Message = f.noRoom(fault).Message + "; then run `haldane retry`"
	}
	return reject(Cause{Reason(fault.Kind), fault.Message})
}

// checkControlFault lets main stand in for a control that cannot run. Missing config is an obstacle
// instead, since main's own pods could not start either.
func (f *facts) checkControlFault() ruling {
	fault := f.seen.Control.Fault
	if !f.broken(f.seen.Control) || fault.Kind == ConfigError || f.state.ControlDropped {
		return nil
	}
	return dropControl{notAfresh + fault.Message}
}

const notAfresh = "new pods of the approved version do not start: "

type dropControl struct{ why string }

func (d dropControl) apply(m *machine) {
	m.state.ControlDropped = true
	m.warn(Because(ReasonControlDropped, "the canary is compared with main instead of a control, because %s", d.why))
	// A canary that gains the control's room gains a new deadline with it.
	if m.state.Stage == Verifying || (m.shortage().Kind != "" && m.seen.Control.placed() > 0) {
		m.enter(Scaling)
	}
}

// obstacle returns what keeps the attempt from growing or passing.
func (f *facts) obstacle() Cause {
	fault := f.faultOf(f.seen.Control)
	switch {
	case !f.seen.Obstacle.IsZero():
		return f.seen.Obstacle
	case fault.Kind == ConfigError && !fault.Passing:
		return Because(ReasonMainConfigMissing, "the approved version can no longer start: %s", fault.Message)
	}
	return f.seen.Service.Obstacle
}

func (f *facts) checkObstacle() ruling {
	obstacle := f.obstacle()
	if obstacle.IsZero() {
		return nil
	}
	return f.waitFor(f.policy.Deadlines.Progress, obstacle).warnOf(obstacle.Message).orDemote()
}
