package backend

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/rollout"
)

// Services names the user's Service and the groups'.
type Services struct {
	Namespace, Users string
	Groups           []string
}

// Copy is one that a group's Service needs of a policy.
type Copy struct {
	Name string
	Of   *Policy
	// Service is the group's.
	Service string

	targets []Target
}

// MadeAs reports whether a policy is this copy, and up to date.
func (c Copy) MadeAs(p *Policy) bool {
	return p.Digest == c.Of.Digest && slices.Equal(p.Targets, c.targets)
}

// Cover lists the copies that the groups need of a kind's policies, in the order in which they must be made. If a policy
// cannot be copied, it says what its owner must do.
func (k Kind) Cover(s Services, policies []*Policy) (copies []Copy, cannot rollout.Cause) {
	policies = usersByAge(policies)
	for _, p := range policies {
		var bare []string
		for _, group := range s.Groups {
			if needed := s.copyOf(p, group, policies); len(needed.targets) == 0 {
				continue
			} else if k.Handling == Copied && p.Namespace == s.Namespace {
				copies = append(copies, needed)
			} else {
				bare = append(bare, group)
			}
		}
		if len(bare) > 0 {
			cannot = cmp.Or(cannot, k.notCopied(s, p, bare))
		}
	}
	return copies, cannot
}

// usersByAge leaves out Haldane's copies, and what is being deleted.
func usersByAge(policies []*Policy) []*Policy {
	policies = slices.DeleteFunc(slices.Clone(policies), func(p *Policy) bool { return p.MadeFor != "" || p.DeletionTimestamp != nil })
	slices.SortFunc(policies, func(x, y *Policy) int {
		return cmp.Or(x.CreationTimestamp.Compare(y.CreationTimestamp.Time), cmp.Compare(x.Name, y.Name), cmp.Compare(x.Namespace, y.Namespace))
	})
	return policies
}

// copyOf has no targets where none is needed: the policy does not name the user's Service, or its owner has covered the group.
func (s Services) copyOf(p *Policy, group string, all []*Policy) Copy {
	covered := p.sections(s.Namespace, group)
	for _, other := range all {
		if other.Namespace == p.Namespace && len(other.sections(s.Namespace, s.Users)) == 0 {
			covered = append(covered, other.sections(s.Namespace, group)...)
		}
	}
	c, sections := Copy{Name: copyName(p, group), Of: p, Service: group}, p.sections(s.Namespace, s.Users)
	if slices.ContainsFunc(sections, func(section string) bool { return !slices.Contains(covered, section) }) {
		for _, section := range sections {
			c.targets = append(c.targets, Target{s.Namespace, group, section})
		}
	}
	return c
}

// copyName has the original's age in it. Of policies that conflict, the oldest wins and then the first by name, and copies
// are made within one second.
func copyName(p *Policy, group string) string {
	const longest = 253
	name := fmt.Sprintf("%s-%d-%s", group, p.CreationTimestamp.Unix(), p.Name)
	return strings.TrimRight(name[:min(len(name), longest)], ".-")
}

func (k Kind) notCopied(s Services, p *Policy, bare []string) rollout.Cause {
	name, why := p.Name, "Haldane does not copy that kind"
	if p.Namespace != s.Namespace && p.Namespace != "" {
		name, why = p.Namespace+"/"+p.Name, "Haldane does not create copies in another namespace"
	}
	return rollout.Because(rollout.ReasonPolicyNotCopied,
		"%s %s applies to Service %s, and %s, so it would not apply to all traffic during a rollout; "+
			"add these Services to it, or create a similar policy for each: %s", k.Name, name, s.Users, why, strings.Join(bare, ", "))
}

// Unwritable is the cause where the API server refuses a policy's copies.
func (k Kind) Unwritable(s Services, p *Policy, refusal error) rollout.Cause {
	return rollout.Because(rollout.ReasonPolicyNotCopied,
		"%s %s applies to Service %s, and Haldane may not copy it (%s); let Haldane create, update and delete %s, "+
			"or create a similar policy for each of these Services: %s",
		k.Name, p.Name, s.Users, rollout.Clip(refusal.Error()), k.Resource.GroupResource(), strings.Join(s.Groups, ", "))
}

// Unreadable is the cause where the daemon cannot tell whether a kind's policies name the Service.
func (k Kind) Unreadable(s Services, err error) rollout.Cause {
	cure := "add " + k.Resource.Group + " to the value policyGroups of Haldane's chart"
	if k == CRDs() {
		cure = "upgrade Haldane's chart"
	}
	return rollout.Because(rollout.ReasonPolicyUnreadable,
		"Haldane cannot list %s (%s), so it cannot tell whether a policy applies to Service %s; if the permission is missing, %s",
		k.Resource.GroupResource(), rollout.Clip(err.Error()), s.Users, cure)
}
