package rollout

import (
	"strconv"
	"strings"
	"time"
)

// Percent is a share of traffic in hundredths of a percent: 50 is 0.5%.
type Percent int

// Whole is all of the traffic.
const Whole Percent = 100_00

// Float returns the percentage as people write it: 0.5 for 0.5%.
func (p Percent) Float() float64 { return float64(p) / 100 }

func (p Percent) String() string { return strconv.FormatFloat(p.Float(), 'f', -1, 64) + "%" }

// StablePhase names the last phase of every rollout.
const StablePhase = "stable"

// PhaseName is the name of a phase at this share that its Canary does not name: canary-0-5 for 0.5%.
func (p Percent) PhaseName() string {
	return "canary-" + strings.ReplaceAll(strings.TrimSuffix(p.String(), "%"), ".", "-")
}

// Policy is a Canary with its defaults filled in.
type Policy struct {
	Percentages []Percent
	// Names has one for each percentage, or none where the phases are named for them.
	Names []string
	// Rules has an entry for each percentage, and one for stable.
	Rules []Rules
	// Judging has one too, or none while the templates cannot be read.
	Judging []Judging
	Jobs    map[string]Job

	ControlUpTo   Percent
	Overprovision bool
	// Routed says that a router's weights split the traffic, and not the pod counts.
	Routed bool
	// Router identifies the routes and what is asked of them. Only [Plan] can do without it.
	Router string
	// DrainDelay is how long the router may take to act on a change.
	DrainDelay time.Duration
	// Drain is how long it may take to hear that a Service has gained or lost a pod.
	Drain time.Duration
	// Mirrored says that a phase at 0% gets copies of requests, and so has something to be judged on.
	Mirrored bool
	// Sticky says that the router keeps each client with one group.
	Sticky bool
	// Switch gives the canary all the traffic while main is updated.
	Switch bool
	// RequireApproval says that an attempt waits for a person before it starts anything.
	RequireApproval bool
	// ManifestsOnly says that a phase applies its part of a release, and runs no groups.
	ManifestsOnly bool
	// Singleton says that the app may be down while its pod is replaced.
	Singleton bool

	OnInconclusive OnInconclusive
	// MinRequests is how many harmless requests let an inconclusive phase advance unproven.
	MinRequests int

	Deadlines Deadlines
	// Fingerprint covers the phases and the analysis, and is empty while they cannot be read.
	Fingerprint string
}

// OnInconclusive says what follows an analysis that ends with no verdict.
type OnInconclusive string

// The choices for [OnInconclusive].
const (
	HoldInconclusive     OnInconclusive = "hold"
	RollBackInconclusive OnInconclusive = "rollback"
	AdvanceInconclusive  OnInconclusive = "advance"
)

// Deadlines bound every wait.
type Deadlines struct {
	Progress     time.Duration // for pods, and for an obstacle to be removed
	Gate         time.Duration // for a person
	Inconclusive time.Duration // after a phase's MaxDuration, for a late verdict or a person
	NoData       time.Duration // for metrics that have gone dark
}
