package page

import (
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/status"
)

// Story is what an attempt changed, and why it failed.
type Story struct {
	status.Story
	Summary string
	// SignIn is where to go in order to see more, if the viewer has yet to.
	SignIn string
}

// Tell shows as much of the attempt's story as one viewer may see.
func (p *Rollout) Tell(story status.Story) {
	p.Story = Story{Story: story, Summary: status.ChangeLine(story.Changes)}
}

// NamesImage reports whether the summary has the new image.
func (s Story) NamesImage() bool { return strings.HasPrefix(s.Summary, "image ") }

// Leads reports whether the story comes before the phases. The headline says all of a change of image that has not failed.
func (s Story) Leads() bool {
	return s.HasCause() || len(s.Changes) > 1 || len(s.Changes) == 1 && !s.NamesImage()
}

// SeveralMetrics reports whether the contributors are of more than one.
func (s Story) SeveralMetrics() bool {
	return slices.ContainsFunc(s.Contributors, func(c v1alpha1.Contributor) bool { return c.Metric != s.Contributors[0].Metric })
}
