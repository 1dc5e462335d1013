package cli

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/status"
)

// listAgain is the least time between two looks at many apps. Each of them rings the bell, and each look reads them all.
const listAgain = time.Second

// severalResults is the output of wait for several apps.
type severalResults struct {
	Items    []namedResult `json:"items"`
	ExitCode int           `json:"exitCode"`
}

type namedResult struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	waitResult
}

// awaited is one of several apps.
type awaited struct {
	status.Waiter
	namespace string
	target    status.Target
	// app is the last look, and told what was last said of it.
	app  status.App
	told string
	end  *status.Ending
}

func (a *awaited) name() string { return cmp.Or(a.target.Canary, a.target.Deployment) }

// crowd follows several apps at once.
type crowd struct {
	selection Selection
	// namespace is the kubeconfig's.
	namespace string
	patient   bool
	progress  io.Writer
	// apps is filled by the first look, unless they were named.
	apps []*awaited
}

func (c *cluster) waitForSeveral(cmd *cobra.Command, args []string, selection Selection, o waitOptions) error {
	targets, err := ParseTargets(cmd, args)
	if err != nil {
		return err
	}
	s, _, err := c.open(cmd, nil, OptionalTarget)
	if err != nil {
		return err
	}
	ctx, cancel, err := Within(cmd.Context(), o.timeout)
	if err != nil {
		return err
	}
	defer cancel()
	all := &crowd{selection: selection, namespace: s.namespace, patient: o.timeout > 0, progress: cmd.ErrOrStderr()}
	for _, t := range targets {
		all.add(s.namespace, t)
	}
	s.namespace = selection.Namespace(s.namespace)
	if err := s.follow(ctx, all.progress, all.look); err != nil && (ctx.Err() == nil || len(all.apps) == 0) {
		return CutShort(ctx, err, all.progress, ": the cluster has not answered")
	}
	var results severalResults
	var rows [][]string
	for _, a := range all.apps {
		end := cmp.Or(a.end, unfinished(ctx, &a.Waiter, a.app.Stale(), c.now()))
		result := namedResult{a.namespace, a.name(), o.resultOf(end)}
		results.Items, results.ExitCode = append(results.Items, result), worse(results.ExitCode, result.ExitCode)
		rows = append(rows, []string{a.namespace + "/" + a.name(), end.Message})
	}
	if err := o.output.print(cmd.OutOrStdout(), results, func(w io.Writer) { Table(w, "", rows) }); err != nil {
		return err
	}
	return exitWith(results.ExitCode)
}

func (c *crowd) add(namespace string, t status.Target) {
	c.apps = append(c.apps, &awaited{Waiter: status.Waiter{Patient: c.patient}, namespace: namespace, target: t})
}

func (c *crowd) look(ctx context.Context, f *follower) (done bool, err error) {
	listing, err := status.ReadListing(ctx, f, f.namespace)
	if err != nil {
		return false, err
	}
	if c.apps == nil {
		for _, canary := range listing.Canaries {
			if c.selection.Selector.Matches(listing.Labels(canary)) {
				c.add(canary.Namespace, status.Target{Canary: canary.Name})
			}
		}
	}
	if c.apps == nil {
		return true, c.selection.Empty("Canary", c.namespace)
	}
	f.refreshDaemons(ctx)
	done = true
	for _, a := range c.apps {
		if a.end == nil {
			c.lookAt(ctx, f, listing, a)
		}
		done = done && a.end != nil
	}
	if !done {
		f.watch(ctx, "canary", &v1alpha1.CanaryList{}, "", "")
		f.watch(ctx, "deployment", &appsv1.DeploymentList{}, "", "")
		f.rest = listAgain
	}
	return done, nil
}

// lookAt keeps an error to the one app, which is read again at the next look unless it was refused.
func (c *crowd) lookAt(ctx context.Context, f *follower, listing *status.Listing, a *awaited) {
	app, err := listing.App(ctx, f, a.namespace, a.target, a.app)
	if err == nil {
		app.Daemons = f.daemons
		a.app = app
		a.end, err = f.orRecorded(ctx, &a.Waiter, a.namespace, a.Observe(app, f.now()))
	}
	o := a.app.Overview()
	topic, news := string(o.Reason)+o.Phase, a.Pending
	switch {
	case ctx.Err() != nil:
		return
	case refusal(err):
		a.end = a.End(v1alpha1.StateBlocked, "Forbidden", "%v", err)
		return
	case err != nil:
		topic, news = "error", "it could not be read; trying again: "+err.Error()
	case a.end != nil && a.told == "":
		return // there was no wait to tell of
	case a.end != nil:
		topic, news = "end", a.end.Message
	case o.Stale != nil:
		topic, news = "stale", "warning: "+StaleLine(o.Stale, f.now())
	}
	if topic != a.told && news != "" {
		a.told = topic
		Say(c.progress, "%s  %s/%s  %s", f.now().Format(time.TimeOnly), a.namespace, a.name(), news)
	}
}
