package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/status"
)

// ParseTarget reads the one argument, which is a Canary's NAME or deployment/NAME.
func ParseTarget(cmd *cobra.Command, args []string) (status.Target, error) {
	if len(args) != 1 {
		return status.Target{}, UsageError(cmd, "name one Canary, as NAME or deployment/NAME")
	}
	kind, name, qualified := strings.Cut(args[0], "/")
	if !qualified {
		kind, name = "canary", kind
	}
	if len(validation.IsDNS1123Subdomain(name)) == 0 {
		switch strings.ToLower(kind) {
		case "canary", "canaries", "canary.haldane.dev":
			return status.Target{Canary: name}, nil
		case "deployment", "deployments", "deploy", "deployment.apps":
			return status.Target{Deployment: name}, nil
		}
	}
	return status.Target{}, UsageError(cmd, fmt.Sprintf("%q is neither a Canary's NAME nor deployment/NAME", args[0]))
}

// OptionalTarget is zero where there is no argument.
func OptionalTarget(cmd *cobra.Command, args []string) (status.Target, error) {
	if len(args) == 0 {
		return status.Target{}, nil
	}
	return ParseTarget(cmd, args)
}

// open reads the command's argument with ParseTarget or OptionalTarget, and connects.
func (c *cluster) open(
	cmd *cobra.Command, args []string, parse func(*cobra.Command, []string) (status.Target, error),
) (session, status.Target, error) {
	t, err := parse(cmd, args)
	if err != nil {
		return session{}, t, err
	}
	s, err := c.dial(c.flags, cmd.ErrOrStderr())
	s.now = c.now
	if out, is := cmd.OutOrStdout().(suggesting); is {
		out.names = rollout.Names{Namespace: s.namespace, Canary: t.Canary, Deployment: cmp.Or(t.Deployment, t.Canary)}
	}
	return s, t, err
}

func (s session) read(ctx context.Context, t status.Target) (status.App, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return status.Read(ctx, s, s.namespace, t)
}

// readDaemons gives up sooner than other reads, since all else can be shown without it.
func (s session) readDaemons(ctx context.Context, namespace string) status.Daemons {
	ctx, cancel := context.WithTimeout(ctx, readTimeout/6)
	defer cancel()
	if namespace == "" {
		namespace = status.DaemonNamespace(ctx, s)
	}
	return status.ReadDaemons(ctx, s, namespace, s.now)
}

// readExisting refuses an app that has no Canary, unless it is an orphan.
func (s session) readExisting(ctx context.Context, t status.Target) (status.App, error) {
	app, err := s.read(ctx, t)
	if err == nil && app.Canary == nil && !app.Orphaned() {
		err = errors.New(app.Absence())
	}
	return app, err
}
