package migrate

import (
	"io"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/migrate"
)

// write leaves out the steps of a plan that is about to be applied, since each is shown as it is taken.
func write(w io.Writer, plan migrate.Plan, applies bool) {
	if plan.From == "" {
		cli.Say(w, "Haldane already manages %s, so there is nothing to move.", plan.Name)
		return
	}
	if plan.Begun {
		cli.Say(w, "The move of %s in namespace %s from %s has begun.", plan.Name, plan.Namespace, plan.From)
	} else {
		cli.Say(w, "Plan for moving %s in namespace %s from %s to Haldane.", plan.Name, plan.Namespace, plan.From)
	}
	if len(plan.Steps) > 0 && !applies {
		heading(w, "Steps:")
		for i, step := range plan.Steps {
			cli.Say(w, "%4d. %s", i+1, step.Description)
		}
	}
	if len(plan.Notes) > 0 {
		heading(w, "What will work differently:")
	}
	for _, note := range plan.Notes {
		parts := []string{note.Level, note.Object, note.Field, note.Message}
		cli.Say(w, "  %s", strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": "))
	}
	writeGit(w, plan)
	cli.Say(w, "")
	if len(plan.Refusals) > 0 {
		writeRefusals(w, plan.Refusals)
		cli.Say(w, "This run changed nothing.")
	} else if !applies {
		cli.Say(w, "This run changed nothing. To run these steps, run the same command with --apply.")
	}
}

func heading(w io.Writer, text string) {
	cli.Say(w, "")
	cli.Say(w, "%s", text)
}

func writeGit(w io.Writer, plan migrate.Plan) {
	if len(plan.Git) > 0 {
		heading(w, "Change in Git after the move, before you apply the app again:")
	}
	for _, change := range plan.Git {
		cli.Say(w, "  - %s", change)
	}
	if len(plan.Manifests) > 0 {
		heading(w, "The objects to add or change:")
	}
	for _, manifest := range plan.Manifests {
		text, _ := yaml.Marshal(manifest) // plain data always encodes
		for line := range strings.Lines("---\n" + string(text)) {
			cli.Say(w, "%s", strings.TrimSuffix(line, "\n"))
		}
	}
}

func writeRefusals(w io.Writer, refusals []migrate.Refusal) {
	cli.Say(w, "The app cannot be moved yet:")
	for _, refusal := range refusals {
		cli.Say(w, "  - %s", refusal.Problem)
		cli.Say(w, "    %s", refusal.Cure)
	}
}
