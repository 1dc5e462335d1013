package edit

import (
	"fmt"
	"slices"

	"github.com/haldane-dev/haldane/rollout"
)

// DivideWithStandby is Divide, and also lists the split's Services on standby, at weight 0, in each list that it divides.
// It is for a dialect in which a missing weight is 1.
func (e *Edit) DivideWithStandby(d Dialect, lists []List) ([]Object, error) {
	before := make([][]Object, len(lists))
	for i, list := range lists {
		before[i] = list.backends()
		if kept := slices.DeleteFunc(list.backends(), func(b Object) bool { return e.onStandby(d, b, list.Path, before[i]) }); len(kept) < len(before[i]) {
			list.Rule[list.Key] = Array(kept)
		}
	}
	leading, err := e.Divide(d, lists)
	if err != nil {
		return nil, err
	}
	for i, list := range lists {
		backends := e.withStandby(d, list.Path, list.backends())
		// Several apps may share the list, and must not each move their backends to its end.
		missing := func(b Object) bool {
			return !slices.ContainsFunc(before[i], func(was Object) bool { return Equal(was, b) })
		}
		if len(backends) == len(before[i]) && !slices.ContainsFunc(backends, missing) {
			backends = before[i]
		}
		if len(backends) > 0 {
			list.Rule[list.Key] = Array(backends)
		}
	}
	return leading, nil
}

func (e *Edit) standbyLabel(d Dialect, backend Object) string {
	return fmt.Sprint("standby ", e.Service, ":", d.Slot(backend))
}

// switchedOffLabel marks a list in which the owner has a backend of weight 0 that looks just like one on standby.
func (e *Edit) switchedOffLabel(d Dialect, backend Object, path string) string {
	return fmt.Sprint("off ", e.Service, ":", d.Slot(backend), " in ", path)
}

// onStandby tells Haldane's backends of weight 0 from one that the owner has switched off.
func (e *Edit) onStandby(d Dialect, backend Object, path string, list []Object) bool {
	service := d.Service(backend)
	_, noted := e.Recall(e.standbyLabel(d, backend))
	_, owners := e.Recall(e.switchedOffLabel(d, backend, path))
	if d.weight(backend, false) > 0 || !e.IsGroup(service) && (service != e.Service || !noted || owners) {
		return false
	}
	return slices.ContainsFunc(list, func(other Object) bool {
		ours := d.Service(other) == e.Service || e.IsGroup(d.Service(other))
		return ours && d.weight(other, false) > 0 && Equal(d.Slot(other), d.Slot(backend))
	})
}

func (e *Edit) withStandby(d Dialect, path string, backends []Object) []Object {
	if e.Standby == 0 {
		return backends
	}
	for _, b := range backends {
		if d.Service(b) == e.Service && d.weight(b, false) == 0 {
			e.Keep(e.switchedOffLabel(d, b, path), "")
		}
	}
	for _, family := range (&Edit{Split: e.Split}).Families(d, backends) {
		for _, member := range []struct {
			is      rollout.Backends
			service string
		}{
			{rollout.UsersService, e.Service}, {rollout.MainService, e.Services.Main},
			{rollout.CanaryService, e.Services.Canary}, {rollout.ControlService, e.Services.Control},
		} {
			listed := func(b Object) bool { return d.Service(b) == member.service && Equal(d.Slot(b), d.Slot(family.Backend)) }
			if !family.Ours || family.weight == 0 || e.Standby&member.is == 0 || slices.ContainsFunc(backends, listed) {
				continue
			}
			standby := d.Renamed(family.Backend, member.service)
			standby["weight"], backends = int64(0), append(backends, standby)
			if member.is == rollout.UsersService {
				e.Keep(e.standbyLabel(d, standby), "")
			}
		}
	}
	return backends
}
