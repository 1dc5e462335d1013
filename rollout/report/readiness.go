package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/status"
)

// Readiness is how far an app is from being enforced.
type Readiness string

// An app that is Enforced may still lack something.
const (
	Enforced Readiness = "Enforced"
	Ready    Readiness = "Ready"
	NotReady Readiness = "NotReady"
	// Skipped is for a Deployment that a policy selects, and leaves alone.
	Skipped Readiness = "Skipped"
)

// What only a report can tell that an app lacks. The other reasons are the daemon's.
const (
	lackNoVerdict  = "NoVerdictYet"
	lackTraffic    = string(rollout.ReasonTooLittleTraffic)
	lackBadRelease = "BadReleaseRunning"
	lackDaemon     = "NoDaemon"
	lackRoutes     = "RoutesUnchecked"
)

// App is one Deployment in a report.
type App struct {
	Namespace  string   `json:"namespace"`
	Deployment string   `json:"deployment"`
	Canary     string   `json:"canary,omitempty"`
	Policies   []string `json:"policies,omitempty"`
	// Mode is the one in force. It is empty where there is no Canary.
	Mode      v1alpha1.Mode    `json:"mode,omitempty"`
	Readiness Readiness        `json:"readiness"`
	Lacks     []v1alpha1.Cause `json:"lacks,omitempty"`
	// ForecastSeconds is how long a healthy release would be judged under enforcement, at the traffic that was observed.
	ForecastSeconds int    `json:"forecastSeconds,omitempty"`
	Releases        Counts `json:"releases"`
	// CoveredFrom is set where the app's records begin after the period does.
	CoveredFrom time.Time `json:"coveredFrom,omitzero"`
}

// ID is its namespace and name.
func (a App) ID() string { return a.Namespace + "/" + a.Deployment }

// candidate is an app that has a Canary. Its deployment may be nil.
type candidate struct {
	*objects
	// canary is written with what that inherits.
	canary, written *v1alpha1.Canary
	deployment      *deployment
	attempts        []Attempt
}

func (m *member) lack(reason, layout string, args ...any) {
	if !slices.ContainsFunc(m.Lacks, func(c v1alpha1.Cause) bool { return c.Reason == reason }) {
		m.Lacks = append(m.Lacks, v1alpha1.Cause{Reason: reason, Message: fmt.Sprintf(layout, args...)})
	}
}

func (m *member) assess(c candidate) {
	s := c.canary.Status
	m.Mode, m.Readiness, m.Lacks = v1alpha1.ModeEnforce, NotReady, slices.Clone(s.Lacks)
	if s.State == v1alpha1.StateObserving || s.State == "" && policy.Observes(c.canary) {
		m.Mode = v1alpha1.ModeObserve
	}
	if m.stale != nil {
		m.lack(lackDaemon, "%s", m.stale.Message)
	}
	switch {
	case c.deployment == nil:
		m.lack(string(rollout.ReasonDeploymentNotFound), "there is no Deployment %s; deploy the app, or delete its Canary", m.Deployment)
	case s.State == "" || s.ObservedGeneration != c.canary.Generation:
		m.lack(string(rollout.ReasonNotYetObserved), "the daemon has not reported on the latest change to the Canary yet")
	case s.State == v1alpha1.StateBlocked || s.State == v1alpha1.StateBypassed:
		m.lack(s.Reason, "%s", s.Message)
	case m.Mode == v1alpha1.ModeEnforce:
		if m.Readiness = Enforced; s.State == v1alpha1.StateStalled {
			m.lack(s.Reason, "%s", s.Message)
		}
	default:
		m.checkObserved(c)
		if len(m.Lacks) == 0 {
			m.checkEvidence(c)
		}
		if len(m.Lacks) == 0 {
			m.Readiness = Ready
		}
	}
}

func (m *member) checkObserved(c candidate) {
	if m.history.runsBadVersion() {
		m.lack(lackBadRelease, "a release that would have been rolled back is still running, and enforcing would make it the stable version; undo it, or release a fix")
	}
	if s := c.canary.Status; s.Reason == string(rollout.ReasonStillHeld) || s.Reason == string(rollout.ReasonFinishing) {
		m.lack(s.Reason, "%s", s.Message)
	}
	// A Canary that asks to enforce and is observed is unchecked, or has a daemon that only observes.
	if c.canary.Spec.Mode != v1alpha1.ModeObserve {
		why := status.Observing{Canary: c.canary, ObserveOnly: !c.hasWebhook || !c.canary.Unchecked}.Warning()
		m.lack(string(why.Reason), "%s", why.Message)
	}
	if c.canary.Spec.Traffic != nil && c.written.Unchecked && !c.hasWebhook {
		m.lack(lackRoutes, "Haldane cannot check routes while it is installed only to observe; upgrade its chart with observeOnly=false")
	}
}

// checkEvidence goes by the last observed release that shows whether the app's metrics can give a verdict, in the period or before it.
func (m *member) checkEvidence(c candidate) {
	resolved, unchecked := c.resolve()
	m.change = c.change(unchecked)
	if why := resolved.Problem; !why.IsZero() && why.Reason != rollout.ReasonTemplateNotFound { // the reader may not see all templates
		m.lack(string(why.Reason), "%s", why.Message)
		return
	}
	for _, a := range slices.Backward(c.attempts) {
		switch {
		case a.Outcome == Undecided && a.Reason == string(rollout.ReasonInconclusive):
			m.lack(lackTraffic, "its release %s had too little evidence for a verdict; widen the tolerances, or raise maxDuration", a.Rollout)
		case a.Outcome == Undecided && a.Reason == string(rollout.ReasonNoData):
			m.lack(a.Reason, "its release %s could not be judged: %s", a.Rollout, a.Message)
		case a.byMetrics && a.rate > 0 && resolved.Problem.IsZero() && c.canary.Spec.Pipeline == nil:
			m.forecast(c, resolved, a.rate)
		case a.Outcome != WouldPromote:
			continue // a failure takes far less evidence than a pass
		}
		return
	}
	m.lack(lackNoVerdict, "no observed release has shown yet that its metrics and traffic are enough for a verdict; release as usual, and look again")
}

// forecast is needed because an observed release gets all the requests, and a canary only its share.
func (m *member) forecast(c candidate, resolved policy.Resolved, rate float64) {
	spec := c.deployment.spec
	size, _ := policy.SizeOf(spec.Strategy, max(1, int(ptr.Deref(spec.Replicas, 1)))) // the API server has validated it
	if f := resolved.Forecast(size, policy.Load{Load: judge.Load{Rate: rate}}); f.Overdue != "" {
		m.lack(lackTraffic, "at %s, %s; raise the percentages or maxDuration, or widen the tolerances", status.PerSecond(rate), f.Describe())
	} else {
		m.ForecastSeconds = int(f.Total.Seconds())
	}
}

// resolve also returns the commands that check its unchecked templates, which would block it.
func (c candidate) resolve() (_ policy.Resolved, unchecked []string) {
	settings, faults := policy.ReadCanary(c.canary)
	if len(faults) > 0 {
		return policy.Resolved{Problem: rollout.Because(rollout.ReasonInvalidCanary, "%v", faults.ToAggregate())}, nil
	}
	source := func(resource, namespace string) policy.TemplateSource {
		return func(template string) *v1alpha1.AnalysisTemplate {
			found := c.templates[name{Namespace: namespace, Name: template}]
			if found != nil && found.Unchecked {
				unchecked = append(unchecked, policy.CheckCommand(resource, namespace, template))
			}
			return found
		}
	}
	resolved := policy.Resolve(c.canary, settings, &c.deployment.spec, source("analysistemplates", c.canary.Namespace), source("clusteranalysistemplates", ""))
	return resolved, unchecked
}

// Lack is one thing that some apps lack.
type Lack struct {
	v1alpha1.Cause
	Apps []string
}

// Lacks gathers the apps that lack the same, with the most common first.
func (r Report) Lacks() (lacks []Lack) {
	at := map[v1alpha1.Cause]int{}
	for _, app := range r.Apps {
		for _, cause := range app.Lacks {
			if _, found := at[cause]; !found {
				at[cause], lacks = len(lacks), append(lacks, Lack{Cause: cause})
			}
			lacks[at[cause]].Apps = append(lacks[at[cause]].Apps, app.ID())
		}
	}
	slices.SortStableFunc(lacks, func(a, b Lack) int { return cmp.Or(len(b.Apps)-len(a.Apps), cmp.Compare(a.Reason, b.Reason)) })
	return lacks
}
