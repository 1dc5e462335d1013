package rollout

import "time"

// Pin names the only pods that a Service of the user's may select. The zero Pin leaves it selecting all the groups.
type Pin string

// The pins.
const (
	PinMain   Pin = "main"
	PinCanary Pin = "canary"
)

// Pins are those of the preview Service, and of all the user's others.
type Pins struct{ Services, Preview Pin }

// Pins says where the user's Services must lead. They follow the saved split, and so share its confirmation and its drain.
// Only an attempt with a phase at 0% needs them, unless always is set, for a router that sends main's share to the user's Service.
func (s State) Pins(always bool) Pins {
	split := s.Traffic.Split
	pins := Pins{Services: s.servicesPin(always)}
	if pins.Preview = pins.Services; split.Canary {
		pins.Preview = PinCanary
	}
	return pins
}

func (s State) servicesPin(always bool) Pin {
	split := s.Traffic.Split
	switch {
	case s.Traffic.Router == "" || len(s.Phases) == 0 || (!always && s.Phases[0].Percent > 0):
		return ""
	case split.Canary && split.Percent == Whole:
		return PinCanary
	case split.Pinned && (always || split.Percent == 0), s.hidesCanary():
		return PinMain
	}
	return ""
}

// hidesCanary keeps a canary at 0% hidden even while no route can be pinned, as when main's only pod is replaced or the
// route is contested. It ends where the groups must serve for main, or main's pods may change.
func (s State) hidesCanary() bool {
	stays := s.Stage == Scaling || s.Stage == Verifying || (s.Stage == Demoting && !s.Restoring)
	return stays && s.Phases[s.Phase].Percent == 0 && s.Restart.Before.IsZero()
}

// drainPin starts the delay again when a pin ends that no split stood for, so that its callers hear of that before main changes.
func (m *machine) drainPin(before State) {
	if traffic := &m.state.Traffic; traffic.Split == (Split{}) && before.servicesPin(false) != "" && m.state.servicesPin(false) == "" {
		traffic.Since = time.Time{}
	}
}
