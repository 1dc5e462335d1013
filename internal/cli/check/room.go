package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/cli/survey"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/validate"
)

func (c *checker) room(ctx context.Context, s subject) []finding {
	if len(s.settings.Policy.Percentages) == 0 || s.settings.Policy.ManifestsOnly {
		return nil // it runs no pods but Kubernetes' own
	}
	return s.room(survey.ReadRoom(ctx, c, s.App))
}

func (s subject) room(room survey.Room) (found []finding) {
	size, err := policy.SizeOf(s.Deployment.Spec.Strategy, s.Replicas())
	switch {
	case err != nil:
		return []finding{failed("room", err.Error(), "fix the Deployment")}
	case room.QuotasErr != nil:
		found = append(found, unchecked("quota", room.QuotasErr))
	case len(room.Quotas) > 0 && survey.UsesRoom(s.canary):
		found, room.Quotas = append(found, skipped("quota", "a rollout is using part of the quota now", "check again when the rollout has ended")), nil
	}
	limits := s.Limits(room)
	for _, limit := range limits {
		found = append(found, s.limit(limit, size))
	}
	if slices.ContainsFunc(limits, func(l survey.Limit) bool { return l.Shortage == rollout.PodQuota || l.Shortage == rollout.ObjectQuota }) {
		return found
	}
	return append(found, s.quotas(room.Quotas)...)
}

// limit is an error only where no release could get through.
func (s subject) limit(limit survey.Limit, size rollout.Size) finding {
	const check = "room"
	chosen := s.settings.Policy
	borrows := limit.Shortage.OfPods() && size.CanBorrow() && !chosen.Routed && s.Autoscaler == nil
	cure := limit.Shortage.Cure(size, chosen.Routed, s.Autoscaler != nil)
	switch {
	case borrows && !chosen.Overprovision:
		return passed(check, limit.Why+"; the canary replaces some of the Deployment's pods instead")
	case borrows && !limit.Doubtful:
		return warned(check, limit.Why+", so each rollout first waits, and then replaces some of the Deployment's pods with the canary", cure)
	case limit.Doubtful:
		return warned(check, limit.Why, cure)
	}
	return failed(check, limit.Why, cure)
}

// quotas checks that each has space for a rollout at its largest.
func (s subject) quotas(quotas []corev1.ResourceQuota) (found []finding) {
	const check = "quota"
	chosen, pod := s.settings.Policy, s.Sample()
	phase, pods, err := cli.Peak(validate.App{Canary: s.canary, Settings: s.settings, Deployment: s.Deployment, Replicas: s.Replicas()})
	if err != nil {
		return []finding{failed(check, err.Error(), "fix the Deployment")}
	}
	groups, services := 1, 0
	if chosen.ControlUpTo > 0 {
		groups = 2
	}
	if chosen.Routed {
		services = groups + 1
	}
	for _, quota := range quotas {
		noServices := survey.Shortfalls(quota, pod, survey.Extra{Services: services})
		noCopies := survey.Shortfalls(quota, pod, survey.Extra{ConfigMaps: s.configMaps()})
		short := survey.Shortfalls(quota, pod, survey.Extra{Pods: pods, Deployments: groups})
		switch {
		case !survey.Covers(quota.Spec, pod):
		case len(noServices) > 0:
			found = append(found, failed(check, fmt.Sprintf("ResourceQuota %s has no room for the Services that a rollout creates: %s", quota.Name, strings.Join(noServices, "; ")),
				"raise the quota, or remove spec.traffic to split by pod count"))
		case len(noCopies) > 0:
			found = append(found, warned(check, fmt.Sprintf("ResourceQuota %s has no room for copies of the approved ConfigMaps: %s", quota.Name, strings.Join(noCopies, "; ")),
				"raise the quota; otherwise a release that changes them cannot start"))
		case len(short) > 0:
			found = append(found, warned(check, fmt.Sprintf("ResourceQuota %s is too small for the %s of %s: %s", quota.Name, cli.Count(pods, "extra pod"), phase, strings.Join(short, "; ")),
				"raise the quota; until then, a rollout may run with no control, or with a smaller canary"))
		default:
			found = append(found, passed(check, fmt.Sprintf("ResourceQuota %s has room for %s", quota.Name, cli.Count(pods, "extra pod"))))
		}
	}
	return found
}

// configMaps counts those that the pods use.
func (s subject) configMaps() int {
	pod, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&s.Deployment.Spec.Template.Spec) // plain data always converts
	return len(podconfig.UsesOf(pod).ConfigMaps())
}
