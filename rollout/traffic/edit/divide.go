package edit

import (
	"fmt"
	"math"
	"slices"

	"github.com/haldane-dev/haldane/rollout"
)

// List is the weighted backends of one rule.
type List struct {
	// Path is the rule's, for errors.
	Path string
	Rule Object
	Key  string
}

func (l List) backends() []Object { return Objects(l.Rule[l.Key]) }

// Divide splits the Service's backends in all of a route's lists. For each list it returns the
// weightiest of them as its owner wrote it, or nil.
func (e *Edit) Divide(d Dialect, lists []List) ([]Object, error) {
	leading := make([]Object, len(lists))
	for i, noted := range e.before.notesOf(d, lists) {
		list := lists[i]
		families := e.Families(d, list.backends())
		var heaviest int64
		for _, family := range families {
			if family.Ours && family.weight > heaviest {
				leading[i], heaviest = family.Backend, family.weight
			}
		}
		// A list that carries the split is left alone, at whatever scale another app has put it.
		if len(families) > 0 && (e.factor(families) > 1 || !Equal(e.backends(d, families), list.backends())) {
			var err error
			if noted, err = e.rewrite(d, list, families, noted); err != nil {
				return nil, err
			}
		}
		if noted != nil {
			e.after.Lists = append(e.after.Lists, *noted)
		}
	}
	return leading, nil
}

// rewrite returns the list's new note, which is nil once no app splits it.
func (e *Edit) rewrite(d Dialect, list List, families []*Family, noted *listNote) (*listNote, error) {
	if noted == nil {
		noted = d.describe(list, families)
	}
	if !e.rescale(d, families, noted) {
		return nil, fmt.Errorf("%s.%s: an exact %s needs weights above the router's maximum of %d; use smaller or rounder weights for these backends",
			list.Path, list.Key, e.Percent, d.MaxWeight)
	}
	backends := e.backends(d, families)
	var groups []string
	for _, service := range d.services(backends) {
		if (e.IsGroup(service) || slices.Contains(noted.Groups, service)) && !slices.Contains(groups, service) {
			groups = append(groups, service)
		}
	}
	list.Rule[list.Key] = Array(backends)
	if noted.Groups = groups; len(groups) == 0 {
		d.respell(backends, noted)
		return nil, nil
	}
	return noted, nil
}

// backends writes the families out. Their weights must divide exactly.
func (e *Edit) backends(d Dialect, families []*Family) (backends []Object) {
	var weights []int64
	for _, family := range families {
		if !family.Ours || family.weight == 0 {
			backends, weights = append(backends, Copy(family.Backend)), append(weights, family.weight)
			continue
		}
		parts := e.Parts()
		for _, part := range parts {
			backend, weight := d.Renamed(family.Backend, part.Service), family.weight*int64(part.Share)/int64(rollout.Whole)
			if len(parts) > 1 {
				backend["weight"] = weight
			}
			backends, weights = append(backends, backend), append(weights, weight)
		}
	}
	for i, backend := range backends {
		if d.weight(backend, len(backends) == 1) != weights[i] {
			backend["weight"] = weights[i]
		}
	}
	return backends
}

// factor is the least by which a list's weights must be multiplied for ours to divide exactly.
func (e *Edit) factor(families []*Family) int64 {
	const whole = int64(rollout.Whole)
	common := whole
	for _, family := range families {
		for _, part := range e.Parts() {
			if family.Ours {
				common = gcd(common, family.weight*int64(part.Share))
			}
		}
	}
	return whole / common
}

// rescale takes the weights as near to their owner's as other apps' splits allow, and then as far
// from them as ours needs. Every step keeps all shares exactly.
func (e *Edit) rescale(d Dialect, families []*Family, noted *listNote) (fits bool) {
	times, over := max(noted.Times, 1), max(noted.Over, 1)
	divisor := gcd(times, commonDivisor(families))
	scale(families, 1, divisor)
	if times /= divisor; d.fits(families, over) {
		scale(families, over, 1)
		over = 1
	}

	factor := e.factor(families)
	if factor > 1 && !d.fits(families, factor) {
		divisor = commonDivisor(families)
		scale(families, 1, divisor)
		over, factor = over*divisor, e.factor(families)
	}
	if factor > 1 && len(families) == 1 && families[0].weight == 1 {
		factor *= 100 / gcd(factor, 100) // so that the weights read as percentages where they can
	}
	if factor > 1 && !d.fits(families, factor) {
		return false
	}
	scale(families, factor, 1)

	divisor = gcd(times*factor, over)
	noted.Times, noted.Over = omitOne(times*factor/divisor), omitOne(over/divisor)
	return true
}

func (d Dialect) fits(families []*Family, factor int64) bool {
	var total int64
	for _, family := range families {
		if total += family.weight; family.weight > d.MaxWeight/factor {
			return false
		}
	}
	return total <= math.MaxInt32/factor // Istio adds them up in 32 bits
}

func scale(families []*Family, times, over int64) {
	for _, family := range families {
		family.weight = family.weight * times / over
	}
}

func commonDivisor(families []*Family) (divisor int64) {
	for _, family := range families {
		divisor = gcd(divisor, family.weight)
	}
	return divisor
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func omitOne(n int64) int64 {
	if n == 1 {
		return 0
	}
	return n
}

// describe notes the weights that are implied, and not written.
func (d Dialect) describe(list List, families []*Family) *listNote {
	noted := &listNote{Rule: fingerprint(list.Rule)}
	backends := make([]Object, len(families))
	for i, family := range families {
		backends[i] = family.Backend
	}
	for i, id := range d.identities(backends) {
		if weight, written := Integer(backends[i], "weight"); !written && families[i].weight > 0 {
			noted.Bare = append(noted.Bare, id)
		} else if weight == 0 && families[i].weight > 0 {
			noted.Zero = true
		}
	}
	return noted
}

// respell is the reverse of describe, wherever that leaves the shares as they are.
func (d Dialect) respell(backends []Object, noted *listNote) {
	lone := len(backends) == 1
	for i, id := range d.identities(backends) {
		switch backend := backends[i]; {
		case noted.Zero && lone && d.LoneGetsAll:
			backend["weight"] = int64(0)
		case slices.Contains(noted.Bare, id) && d.weight(backend, lone) == d.weight(Object{}, lone):
			delete(backend, "weight")
		}
	}
}
