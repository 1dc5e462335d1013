package status

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// WithImages writes a revision as people know it.
func WithImages(revision string, images []string) string {
	if len(images) == 0 {
		return revision
	}
	return fmt.Sprintf("%s (%s)", revision, strings.Join(images, ", "))
}

// ShortImage drops the registry, and most of a digest.
func ShortImage(image string) string {
	name, digest, found := strings.Cut(image[strings.LastIndex(image, "/")+1:], "@sha256:")
	if found {
		name += "@" + digest[:min(len(digest), 12)]
	}
	return name
}

// Percentage writes a share, or a dash for none.
func Percentage(n v1alpha1.Number) string {
	if n == "" {
		return "-"
	}
	return strings.TrimSuffix(string(n), "%") + "%"
}

// Shares writes the share of the requests that a phase's canary got, was expected to get, and was asked to.
func Shares(phase v1alpha1.PhaseStatus) string {
	text := fmt.Sprintf("%s expected, %s asked", Percentage(phase.Achieved), Percentage(phase.Percent))
	if phase.Measured == "" {
		return text
	}
	return Percentage(phase.Measured) + " measured, " + text
}

// Span writes a length of time as kubectl writes an age.
func Span(d time.Duration) string { return duration.HumanDuration(max(0, d)) }

// PerSecond writes a rate.
func PerSecond(rate float64) string {
	if rate >= 10 || rate == 0 {
		return fmt.Sprintf("%.0f requests a second", rate)
	}
	return fmt.Sprintf("%.2g requests a second", rate)
}

// Count writes a number with its noun.
func Count[N int | int32](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// AtZero says which requests reach the canary in a phase at 0%, and is empty for any other phase.
// The value of a header or cookie lets anyone reach the canary, so it is given only if values is set.
func AtZero(canary *v1alpha1.Canary, phase v1alpha1.PhaseStatus, values bool) string {
	if percent, err := policy.ParsePercent(string(phase.Percent)); err != nil || percent != 0 || canary == nil || canary.Spec.Traffic == nil {
		return ""
	}
	traffic := canary.Spec.Traffic
	var ways, parts []string
	add := func(kind, separator string, match *v1alpha1.Match) {
		if match != nil && values {
			ways = append(ways, kind+" `"+match.Name+separator+match.Value+"`")
		} else if match != nil {
			ways = append(ways, kind+" `"+match.Name+"`")
		}
	}
	add("the header", ": ", traffic.Header)
	add("the cookie", "=", traffic.Cookie)
	if len(ways) > 0 {
		parts = append(parts, "only requests with "+strings.Join(ways, " or ")+" go to the canary")
	}
	if traffic.Mirror != "" {
		parts = append(parts, "the canary gets a copy of "+Percentage(traffic.Mirror)+" of the requests, and its answers are thrown away")
	}
	return strings.Join(parts, "; ")
}
