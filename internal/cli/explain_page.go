package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/console/page"
	"github.com/haldane-dev/haldane/internal/console/trace"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/registry"
	"github.com/haldane-dev/haldane/rollout/status"
)

// exportPage writes the console's page as one file. What cannot be read is left out, with a word on the page and here.
func exportPage(cmd *cobra.Command, s session, r *v1alpha1.Rollout, phases []int, metrics *registry.Flags, file string) (err error) {
	var provider providers.Provider
	if metrics.Given() {
		if provider, err = metrics.Open(cmd.Context()); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), readTimeout)
	defer cancel()
	app, err := s.read(ctx, status.Target{Deployment: r.Spec.Deployment})
	err = errors.Join(err, app.ReadReplicaSets(ctx, s))
	_ = app.ReadHistory(ctx, s) // it only says who retried or undid the attempt
	app.Daemons = s.readDaemons(ctx, "")
	p := page.RolloutOf(r, app)
	if err != nil && !p.Story.Compared {
		Say(cmd.ErrOrStderr(), "warning: the change to the template is left out: %v", err)
	}
	said := ""
	for _, i := range phases {
		over := trace.Rebuild(cmd.Context(), trace.OfPhase(provider, r, i), trace.Rebuilt{}).Trace
		if p.AddEvidence(i, over); over.Caveat != "" && over.Caveat != said {
			said = over.Caveat
			Say(cmd.ErrOrStderr(), "warning: %s", said)
		}
	}
	var text bytes.Buffer
	if err := cmp.Or(cmd.Context().Err(), page.WriteFile(&text, p)); err != nil {
		return err
	}
	return saveFile(cmd, file, text.Bytes())
}
