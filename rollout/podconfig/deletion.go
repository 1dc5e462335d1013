package podconfig

import (
	"slices"
	"time"

	"github.com/haldane-dev/haldane/rollout"
)

// noteDeletions follows config that is deleted while the Deployment's own template uses it. That is a prune if a
// template without it follows. Otherwise it was meant, as with a leaked Secret.
func (p *pinner) noteDeletions() {
	deleted := map[string]int64{}
	for _, ref := range p.Approved.All {
		since, known := p.Ledger.Deleted[ref.String()]
		announced := slices.Contains(p.Editing, ref) && p.exists(asideOf(ref))
		switch {
		case !p.Applied.has(ref):
		case known && (announced || p.pointed(ref) || !p.exists(ref)):
			deleted[ref.String()] = since
			p.wake = rollout.Earliest(p.now, p.wake, time.Unix(since, 0).Add(templatePatience))
		case announced && !p.pointed(ref):
			deleted[ref.String()] = p.now.Unix()
		}
	}
	p.next.Deleted = orNil(deleted)
}

// going reports whether config that has been set aside is about to be deleted, or has only just been.
func (p *pinner) going(ref Ref) bool {
	since, known := p.next.Deleted[ref.String()]
	justGone := known && !p.exists(ref) && p.now.Before(time.Unix(since, 0).Add(templatePatience))
	return p.exists(asideOf(ref)) && (justGone || slices.Contains(p.Editing, ref))
}

// revoked reports whether config was deleted, and no template without it has followed.
func (p *pinner) revoked(ref Ref) bool {
	_, known := p.next.Deleted[ref.String()]
	return known && !p.exists(ref) && !p.going(ref)
}

// pointed reports whether main's ReplicaSet names a copy in its place.
func (o Observed) pointed(ref Ref) bool {
	set := o.approvedSet()
	return set != nil && set.Copies[ref] != ""
}

// awaitsAside reports whether the watch has yet to bring a copy that admission has made.
func (o Observed) awaitsAside() bool {
	return slices.ContainsFunc(o.Editing, func(ref Ref) bool { return ref.Kind != ConfigMap && !o.exists(asideOf(ref)) })
}
