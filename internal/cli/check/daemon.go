package check

import (
	"context"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli/survey"
	"github.com/haldane-dev/haldane/internal/daemon/lease"
	"github.com/haldane-dev/haldane/rollout/status"
)

func lookAt(daemon survey.Daemon) string {
	name := survey.Name
	if daemon.Deployment != nil {
		name = daemon.Deployment.Name
	}
	return fmt.Sprintf("see `kubectl -n %[1]s describe pods` and `kubectl -n %[1]s logs deployment/%s`", daemon.Namespace, name)
}

// leaders checks each shard.
func (c *checker) leaders(ctx context.Context) (found []finding) {
	shards, err := c.daemon.Shards(ctx, c)
	var leases []string
	for _, shard := range shards {
		leases = append(leases, lease.Name(shard.Flag("shard")))
	}
	c.daemons = status.ReadDaemons(ctx, c, c.daemon.Namespace, time.Now, leases...)
	for _, shard := range shards {
		f := c.leader(shard, len(shards) == 1)
		if len(shards) > 1 {
			f.Message = "shard " + shard.Flag("shard") + ": " + f.Message
		}
		found = append(found, f)
	}
	if err != nil {
		found = append(found, unchecked("daemon", err))
	}
	return found
}

// leader checks that some replica runs a shard's rollouts. Unless the shard is alone, the others answer its webhooks.
func (c *checker) leader(shard survey.Daemon, alone bool) finding {
	const check = "daemon"
	if c.daemons.Err != nil {
		return unchecked(check, c.daemons.Err)
	}
	var held coordinationv1.Lease
	for _, one := range c.daemons.Leases {
		if one.Name == lease.Name(shard.Flag("shard")) {
			held = one
		}
	}
	stale, elects := status.StaleLease(&held, c.daemons.At), shard.Flag("leader-elect") != "false" && held.Annotations[status.LeaseUnused] == ""
	ready := ptr.Deref(shard.Deployment, appsv1.Deployment{}).Status.ReadyReplicas
	switch {
	case elects && held.Name != "" && stale != nil:
		return failed(check, fmt.Sprintf("%s; no rollout has run for %s", stale.Message, status.Span(c.daemons.At.Sub(stale.Since))), lookAt(shard))
	case ptr.Deref(held.Spec.HolderIdentity, "") == "" && elects, !elects && ready == 0:
		return failed(check, "no replica holds the lease in namespace "+shard.Namespace+", so no rollouts are running", lookAt(shard))
	case elects && held.Annotations[status.LeaseIdleSince] != "":
		return passed(check, "a replica has just taken the lease, and is starting")
	case ready == 1 && alone && !c.observesOnly():
		return warned(check, "only one replica is ready; while it is down, changes to a managed Deployment's pod template are refused", "run two replicas, as the chart does by default")
	case ready <= 1:
		return passed(check, "it holds its lease")
	}
	return passed(check, fmt.Sprintf("%d replicas are ready, and one holds the lease", ready))
}

// shard finds a Canary that no daemon selects. A daemon that is down has its own finding.
func (c *checker) shard(canary *v1alpha1.Canary) []finding {
	if stale, _ := c.daemons.StaleFor(canary); stale != nil && stale.Since.IsZero() {
		return []finding{failed("daemon", stale.Message, "add labels to the Canary that a shard selects, or add a shard for it")}
	}
	return nil
}

// webhook sends a dry run of a Canary that only the daemon can tell is wrong.
func (c *checker) webhook(ctx context.Context) finding {
	const check = "webhook"
	if c.observesOnly() {
		return passed(check, "there is no webhook, because Haldane is installed only to observe")
	}
	err := c.Create(ctx, &v1alpha1.Canary{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, GenerateName: "check-"},
		Spec:       v1alpha1.CanarySpec{Deployment: "check", Percentages: []v1alpha1.Number{"50", "25"}},
	}, client.DryRunAll)
	switch {
	case err == nil:
		return c.unwatched(check, "the API server does not call Haldane's webhooks for namespace "+c.Namespace)
	case strings.Contains(err.Error(), `admission webhook "canary.haldane.dev" denied`):
		return passed(check, "the API server reaches it, and trusts its certificate")
	case apierrors.IsInternalError(err):
		return c.unreachable(check, err)
	}
	return unchecked(check, err)
}

func (c *checker) observesOnly() bool { return c.daemon.Flag("observe-only") == "true" }

// observing warns of a Canary that is meant to enforce, and does not.
func (c *checker) observing(canary *v1alpha1.Canary) []finding {
	const check = "mode"
	if why := (status.Observing{Canary: canary, ObserveOnly: c.observesOnly()}).Warning(); !why.IsZero() {
		message, cure, _ := strings.Cut(why.Message, "; ")
		return []finding{warned(check, message, cure)}
	}
	return []finding{passed(check, "releases are judged, and not held")}
}

func (c *checker) unwatched(check, message string) finding {
	if only := c.daemon.Flag("watch-namespace"); only != "" && only != c.Namespace {
		return failed(check, message, "Haldane manages only namespace "+only+"; use that one, or clear the chart's watchNamespace")
	}
	return failed(check, message, "install or upgrade the chart, which has the webhook configurations")
}

func (c *checker) unreachable(check string, err error) finding {
	return failed(check, err.Error(), lookAt(c.daemon)+"; if the pods are ready, let the control plane reach their port 9443")
}

// hold tries a new pod template on a managed Deployment, as a dry run.
func (c *checker) hold(ctx context.Context, deployment *appsv1.Deployment) finding {
	const check = "hold"
	if deployment.Spec.Paused {
		return passed(check, "the Deployment is paused now")
	}
	tried := deployment.DeepCopy()
	patch := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"template": {"metadata": {"labels": {"haldane.dev/check": "dry-run"}}}}}`))
	switch err := c.Patch(ctx, tried, patch, client.DryRunAll); {
	case apierrors.IsInternalError(err):
		return c.unreachable(check, err)
	case err != nil:
		return unchecked(check, err)
	case !tried.Spec.Paused:
		return c.unwatched(check, "a dry run of a new pod template was not held, and would have gone to all pods")
	}
	return passed(check, "a dry run of a new pod template was held")
}

// admission applies a file's Canary as a dry run, which also tests its author's rights.
func (c *checker) admission(ctx context.Context, canary *v1alpha1.Canary) finding {
	const check = "admission"
	var live v1alpha1.Canary
	err := c.Get(ctx, client.ObjectKeyFromObject(canary), &live)
	if apierrors.IsNotFound(err) {
		fresh := canary.DeepCopy()
		fresh.ResourceVersion = ""
		err = c.Create(ctx, fresh, client.DryRunAll)
	} else if err == nil {
		changed := live.DeepCopy()
		changed.Spec = canary.Spec
		err = c.Patch(ctx, changed, client.MergeFrom(&live), client.DryRunAll)
	}
	switch {
	case apierrors.IsInternalError(err):
		return skipped(check, "the webhook does not answer", "fix the webhook first")
	case err != nil:
		return refused(check, err.Error(), "fix that, or ask someone who has permission to apply it")
	}
	return passed(check, "the cluster would accept it from you")
}
