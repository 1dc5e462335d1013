package status

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/haldane-dev/haldane/config/v1alpha1"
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
