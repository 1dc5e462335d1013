package analysis

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
)

// Request says what to analyse. With what the metrics store holds, it fixes every verdict.
type Request struct {
	Templates             []v1alpha1.AnalysisTemplate
	Canary, Control, Main Group
	// Namespace says on whose behalf the analysis runs. A provider that is limited to some namespaces serves no other,
	// nor a request that names none.
	Namespace string
	// Trusted names the templates that an admin wrote, whose queries may read outside Namespace.
	Trusted []string
	// ServiceSuffix, if set, ends the name of a second Service through which the store may find the groups' pods.
	// A query that names a Service reads the pods' series under both names.
	ServiceSuffix string
	// Start is when the first step begins. It is cut to the second, as Kubernetes stores it.
	Start time.Time
	// End, if set, is the time after which no step ends.
	End time.Time
	// Before, if set, is when a release began to replace main's pods. Where they no longer serve, the time before stands in for them.
	Before time.Time
	// Shares say how requests were meant to divide, in the order of their times. Without them, a request that
	// never ends cannot be missed.
	Shares []Share
	// Zones has the zone of each pod, by name, for the pods whose series do not say.
	Zones map[string]string
	// PhaseStart is when the present phase began, where the evidence starts in an earlier one. Report.Served counts from then.
	PhaseStart time.Time
	// MaxDuration, if set, takes the place of the templates' own.
	MaxDuration time.Duration
	// Phases is how many analyses share the budget for false rollbacks. Zero is one.
	Phases int
	// PastFail goes on recording after a fail, for a caller that wants only the recording.
	PastFail bool
	// DiscardRecording keeps the run's memory from growing with its age. Recording then has no steps.
	DiscardRecording bool
}

// Group says how to find one group's pods. With neither ReplicaSets nor Matchers, the group is absent.
// A group may have no pods for a part of the analysis.
type Group struct {
	Namespace   string
	ReplicaSets []string
	// Matchers select the group's series, where there are no ReplicaSets to go by, or narrow them further.
	Matchers []providers.Matcher
	// Created is a time that no pod of the group is older than, or zero if none is known.
	Created time.Time
}

// role is a group's part in the comparison.
type role int

const (
	canary role = iota
	control
	mainGroup
	roles
)

func (r role) String() string { return [...]string{"canary", "control", "main"}[r] }

func (r *Request) groups() [roles]Group { return [...]Group{r.Canary, r.Control, r.Main} }

// Absent tells whether the analysis has no such group.
func (g Group) Absent() bool { return len(g.ReplicaSets) == 0 && len(g.Matchers) == 0 }

func (r *Request) validate() error {
	switch {
	case r.Start.IsZero():
		return errors.New("the analysis has no start time")
	case !r.End.IsZero() && !r.End.After(r.Start):
		return errors.New("the analysis must end after it starts")
	case r.Canary.Absent():
		return errors.New("the analysis has no canary: specify its ReplicaSets or matchers")
	case r.Control.Absent() && r.Main.Absent():
		return errors.New("the canary has nothing to be compared with: specify a control or main")
	}
	return validateShares(r.Shares)
}

// podPrefixes are what the names of the group's pods start with. Kubernetes adds five characters to each.
func (g Group) podPrefixes() []string {
	const longest = 58
	var prefixes []string
	for _, name := range g.ReplicaSets {
		prefixes = append(prefixes, (name + "-")[:min(len(name)+1, longest)])
	}
	slices.Sort(prefixes)
	return slices.Compact(prefixes)
}

// PodPattern is a regular expression for the names of the pods of the group's ReplicaSets.
func (g Group) PodPattern() string {
	prefixes := g.podPrefixes()
	for i := range prefixes {
		prefixes[i] = regexp.QuoteMeta(prefixes[i]) + "[a-z0-9]{5}"
	}
	return strings.Join(prefixes, "|")
}

// matchers select the group's series under a template's labels.
func (g Group) matchers(as role, labels v1alpha1.SeriesLabels) []providers.Matcher {
	var matchers []providers.Matcher
	if g.Namespace != "" && *labels.Namespace != "" {
		matchers = append(matchers, providers.Matcher{Label: *labels.Namespace, Operator: providers.Equal, Value: g.Namespace})
	}
	switch own := labels.Group; {
	case len(g.ReplicaSets) == 0:
	case own != nil:
		matcher := providers.Matcher{Label: own.Name, Operator: providers.Equal, Value: [roles]string{own.Canary, own.Control, own.Main}[as]}
		if own.Regex {
			matcher.Operator = providers.Matches
		}
		matchers = append(matchers, matcher)
	default:
		matchers = append(matchers, providers.Matcher{Label: labels.Pod, Operator: providers.Matches, Value: g.PodPattern()})
	}
	return append(matchers, g.Matchers...)
}

// checkDistinct refuses groups that would share pods: a canary compared with itself always passes.
func (r *Request) checkDistinct(labels v1alpha1.SeriesLabels) error {
	groups := r.groups()
	for a := range roles {
		for b := a + 1; b < roles; b++ {
			first, second := groups[a], groups[b]
			if first.Absent() || second.Absent() {
				continue
			}
			for _, prefix := range first.podPrefixes() {
				if labels.Group == nil && first.Namespace == second.Namespace && slices.Equal(first.Matchers, second.Matchers) &&
					slices.Contains(second.podPrefixes(), prefix) {
					return fmt.Errorf("the %s and %s groups cannot be distinguished, because both have pods named %s*: "+
						"shorten the Deployment's name, or set labels.group in the template", a, b, prefix)
				}
			}
			if slices.Equal(first.matchers(a, labels), second.matchers(b, labels)) {
				return fmt.Errorf("the %s and %s groups select the same series: use different matchers for each", a, b)
			}
		}
	}
	return nil
}
