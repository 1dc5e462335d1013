package initialise

import (
	"io"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/cli/initialise/gitops"
)

// listOf is the objects as kubectl takes several in one document.
func listOf(drafts ...*draft) any {
	var items []any
	for _, d := range drafts {
		for _, template := range d.templates {
			items = append(items, template)
		}
		items = append(items, d.canary)
	}
	return map[string]any{"apiVersion": "v1", "kind": "List", "items": items}
}

// write prints the manifests, with the spec's fields in the order in which one reads them.
func (d *draft) write(w io.Writer) {
	block := func(indent string, value any) {
		text, _ := yaml.Marshal(value) // our own types always marshal
		for line := range strings.Lines(string(text)) {
			cli.Say(w, "%s%s", indent, line)
		}
	}
	for _, template := range d.templates {
		block("", template)
		cli.Say(w, "---")
	}
	spec := d.canary.Spec
	block("", map[string]any{"apiVersion": d.canary.APIVersion, "kind": d.canary.Kind, "metadata": d.canary.ObjectMeta})
	cli.Say(w, "spec:")
	field := func(name string, value any, set bool) {
		for _, note := range d.notes[name] {
			cli.Say(w, "  # %s", note)
		}
		if set {
			block("  ", map[string]any{name: value})
		}
	}
	field("deployment", spec.Deployment, true)
	field("service", spec.Service, spec.Service != "")
	field("traffic", spec.Traffic, spec.Traffic != nil)
	field("percentages", nil, false)
	var percentages []string
	for _, percentage := range spec.Percentages {
		percentages = append(percentages, string(percentage))
	}
	if len(percentages) > 0 {
		cli.Say(w, "  percentages: [%s]", strings.Join(percentages, ", "))
	}
	field("phases", spec.Phases, spec.Phases != nil)
	field("overprovision", spec.Overprovision, spec.Overprovision != nil)
	field("controlUpTo", spec.ControlUpTo, spec.ControlUpTo != "")
	field("analysis", spec.Analysis, spec.Analysis != nil)
	d.writeHelmAdvice(w)

	comment(w, "Flux applies this app. If it waits long for a rollout, it delays reverts and other apps:", gitops.WaitAdvice(d.app.Deployment.Labels))
	comment(w, "A rollout edits the routes. If a GitOps tool applies them, it must not revert those edits:", gitops.Advice(d.edited))
	comment(w, "While a release changes labels or ports, Haldane edits (bridges) the Services. A GitOps tool must not treat that as drift:", gitops.ServiceAdvice(d.bridgeable()))
}

// bridgeable names the Services that reach the app.
func (d *draft) bridgeable() (names []string) {
	for _, service := range d.app.Services {
		if d.app.Selects(service) {
			names = append(names, service.Name)
		}
	}
	return names
}

// comment prints advice, if there is any.
func comment(w io.Writer, heading, advice string) {
	if advice == "" {
		return
	}
	cli.Say(w, "")
	cli.Say(w, "# %s", heading)
	cli.Say(w, "#")
	for line := range strings.Lines(advice) {
		cli.Say(w, "#   %s", line)
	}
}
