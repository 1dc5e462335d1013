package rollout

import (
	"maps"
	"math"
	"slices"
	"time"
)

// These keep a Rollout small. Past them, shares are unknown and further pods have no zone.
const (
	maxShares = 100
	maxZoned  = 1000
)

// Share is how requests were meant to divide among the groups, from a time until the next Share.
// The weights are pods or hundredths of a percent, and are all zero where that is not known.
type Share struct {
	From    time.Time
	Weights Counts
}

// recordLayout keeps what an analysis must know of the groups, and cannot learn from the metrics store.
func (m *machine) recordLayout() {
	index, judged := m.state.Judged()
	// A CRD that prunes EvidenceFrom would prune these too, and every step would write them again.
	if !judged || m.state.Phases[index].Rules.Analysis == "" || m.state.Phases[index].EvidenceFrom.IsZero() {
		return
	}
	// While no daemon looked, a pod may have gone and come back.
	if since := m.seen.UnwatchedSince; !since.IsZero() && m.lastShare().From.Before(since) {
		m.recordShare(since, Counts{})
	}
	m.recordShare(m.now, m.intendedShares())
	m.recordZones()
}

func (m *machine) recordZones() {
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(m.seen.Zones)), func(pod string) bool { return m.state.Zones[pod] != "" })
	if unknown = unknown[:min(len(unknown), max(0, maxZoned-len(m.state.Zones)))]; len(unknown) == 0 {
		return
	}
	zones := map[string]string{}
	maps.Copy(zones, m.state.Zones)
	for _, pod := range unknown {
		zones[pod] = m.seen.Zones[pod]
	}
	m.state.Zones = zones
}

func (f *facts) lastShare() Share {
	if len(f.state.Shares) == 0 {
		return Share{}
	}
	return f.state.Shares[len(f.state.Shares)-1]
}

func (m *machine) recordShare(from time.Time, weights Counts) {
	if len(m.state.Shares) >= maxShares-1 {
		weights = Counts{}
	}
	if weights == m.lastShare().Weights {
		return
	}
	m.state.Shares = slices.DeleteFunc(slices.Clone(m.state.Shares), func(s Share) bool { return s.From.After(from) })
	// A router hears of new pods late. A control would be as short of requests meanwhile, and so excuse the canary.
	lags := weights.Canary > 0 && weights.Control == 0 && m.policy.Drain > 0
	if lags && m.lastShare().Weights != (Counts{}) {
		m.state.Shares = append(m.state.Shares, Share{From: from})
	}
	if lags {
		from = from.Add(m.policy.Drain)
	}
	if weights != m.lastShare().Weights {
		m.state.Shares = append(m.state.Shares, Share{from, weights})
	}
}

// intendedShares is zero wherever there is doubt: the judge takes a canary that is short of its share for one that loses requests.
func (f *facts) intendedShares() Counts {
	seen, phase, split := &f.seen, f.phase(), f.state.Traffic.Split
	pods := Counts{seen.Main.Available, seen.Canary.Available, seen.Control.Available}
	steady := pods.Canary == phase.Pods.Canary && pods.Control == phase.Pods.Control && pods == seen.desired() &&
		(pods.Control > 0) == (phase.ReplicaSets.Control != "") && seen.Main.Settled
	even := seen.Service.Name != "" && seen.Service.Uneven == "" && seen.Service.Obstacle.IsZero() && !f.policy.Sticky
	switch {
	case f.state.Stage != Verifying || !steady || !even || phase.Percent == 0:
		return Counts{}
	case !f.policy.Routed:
		return pods
	case !split.Pinned || !split.Canary || !split.Control || split != f.wantedSplit() || !f.steering().Taken():
		// Callers that pass no router divide by pod count. Only a control, which they treat alike, shows that.
		return Counts{}
	}
	main, canary, control := split.Weights()
	return Counts{int(main), int(canary), int(control)}
}

// Served is a number of requests for each group.
type Served struct{ Main, Canary, Control float64 }

// Measured is the canary's share of them.
func (s Served) Measured() (share Percent, known bool) {
	all := s.Main + s.Canary + s.Control
	if all < 1 {
		return 0, false
	}
	return Percent(math.Round(float64(Whole) * s.Canary / all)), true
}

// short reports whether a group has under a quarter of its share of the requests, and by more than chance explains.
func (s Served) short(group float64, share Percent) bool {
	const sigmas = 3
	due := (s.Main + s.Canary + s.Control) * float64(share) / float64(Whole)
	return group < due/4 && due-group > sigmas*math.Sqrt(due)
}

// shortOfTraffic gives the cause and the cure where the canary gets far less than its share, and is otherwise empty.
// It has no figure that moves, so that the status is not written at each step.
func (f *facts) shortOfTraffic() string {
	served, phase := f.seen.Analysis.Served, f.phase()
	if !served.short(served.Canary, phase.Achieved) {
		return ""
	}
	fact := "the canary gets far less than its " + phase.Achieved.String() + " of the requests"
	switch {
	case phase.Pods.Control > 0 && served.Control >= (served.Main+served.Canary+served.Control)*phase.Achieved.Float()/100/2:
		return fact + ", while the control gets its share. Its requests may hang, or a few clients may keep their connections to other pods. " +
			"Check the canary's logs; if clients keep their connections, use a router that balances each request"
	case f.policy.Sticky:
		return fact + ", because the router's sticky cookie keeps clients with main. Remove stickyCookie from the Canary, or wait for new clients"
	case f.seen.Routes.Uneven != "":
		return fact + ", because " + f.seen.Routes.Uneven + ". Change that, or wait for new clients"
	case f.policy.Routed:
		return fact + ", because most clients do not use the route that the Canary names, and keep their connections to main's pods. " +
			"Send them through that route, or add theirs to spec.traffic"
	case f.seen.Service.Uneven != "":
		return fact + ", because " + f.seen.Service.Uneven + ". Change that, or set spec.traffic to a router that balances each request"
	}
	return fact + ", most likely because clients keep their connections to main's pods, and a Service balances only new connections. " +
		"Set spec.traffic to a router that balances each request, or have the app close each connection after about a minute"
}
