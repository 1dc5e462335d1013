package release

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/convert/clouddeploy"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/status"
)

// waitPoll is how often --wait looks. It may follow several clusters, and changes are minutes apart.
const waitPoll = time.Second

// daemonPoll is how often it also looks whether the daemon is running.
const daemonPoll = 10 * time.Second

// row is where one release stands in one place.
type row struct {
	Stage      string `json:"stage,omitempty"`
	Target     string `json:"target,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	Deployment string `json:"deployment,omitempty"`
	Release    string `json:"release,omitempty"`
	// State is a Release's, or Pending, None, Unknown or Valid.
	State       string `json:"state"`
	Phase       string `json:"phase,omitempty"`
	Reason      string `json:"reason,omitempty"`
	Message     string `json:"message,omitempty"`
	Rollout     string `json:"rollout,omitempty"`
	RequestedBy string `json:"requestedBy,omitempty"`
	Approved    bool   `json:"approved,omitempty"`

	from    *destination
	release *v1alpha1.Release
}

const stateUnknown = "Unknown"

func newRow(from *destination, r *v1alpha1.Release) *row {
	if r == nil {
		return &row{Target: from.target.Name, State: "None"}
	}
	spec, status := r.Spec, r.Status
	return &row{
		Target: from.target.Name, Namespace: r.Namespace, Deployment: spec.Deployment, Release: spec.Name, State: cmp.Or(string(status.State), "Pending"),
		Phase: status.Phase, Reason: status.Reason, Message: status.Message, Rollout: status.Rollout,
		RequestedBy: spec.RequestedBy, Approved: spec.Stage != nil && spec.Stage.Approved, from: from, release: r,
	}
}

// newest returns the last release with the name, or of all if that is empty.
func newest(releases []v1alpha1.Release, name, deployment string) *v1alpha1.Release {
	for _, r := range slices.Backward(releases) {
		if cmp.Or(name, r.Spec.Name) == r.Spec.Name && cmp.Or(deployment, r.Spec.Deployment) == r.Spec.Deployment {
			return &r
		}
	}
	return nil
}

// stageRows has a row even for a target that cannot be reached.
func (o *options) stageRows(ctx context.Context, p *pipeline, stage int, name string) (rows []*row, failure error) {
	for _, target := range p.targets[stage] {
		var releases []v1alpha1.Release
		d, err := o.connect(target)
		if err == nil {
			releases, err = d.pipelineReleases(ctx, p.Name)
		}
		r := &row{Target: target.Name, State: stateUnknown}
		if err != nil {
			r.Message, failure = err.Error(), cmp.Or(failure, err)
		} else if r = newRow(d, newest(releases, name, "")); r.release == nil && target.RequireApproval {
			r.Message = "requires approval"
		}
		r.Stage, rows = p.Stages[stage].Target, append(rows, r)
	}
	return rows, failure
}

func (o *options) status(ctx context.Context) error {
	if o.pipelineFile == "" {
		return o.statusOfApps(ctx)
	}
	p, err := o.readPipeline()
	if err != nil {
		return err
	}
	var rows []*row
	var failure error
	for stage := range p.Stages {
		found, err := o.stageRows(ctx, p, stage, o.name)
		rows, failure = append(rows, found...), cmp.Or(failure, err)
	}
	return cmp.Or(o.report(ctx, rows), failure)
}

func (o *options) statusOfApps(ctx context.Context) error {
	d, err := o.connect(clouddeploy.Target{})
	if err != nil {
		return err
	}
	releases, err := d.releases(ctx, client.InNamespace(d.namespace))
	if err != nil {
		return err
	}
	rows := []*row{}
	for _, r := range releases {
		if last := newest(releases, o.name, cmp.Or(o.deployment, r.Spec.Deployment)); last != nil && last.UID == r.UID {
			rows = append(rows, newRow(d, last))
		}
	}
	if len(rows) == 0 && (o.wait || o.name != "") {
		return fmt.Errorf("there is no such release in namespace %s", d.namespace)
	}
	return o.report(ctx, rows)
}

// report prints the rows, with --wait once each has ended.
func (o *options) report(ctx context.Context, rows []*row) error {
	waiting := o.wait && !o.dryRun
	if !waiting {
		o.warnOfDaemons(ctx, rows, map[*row]string{})
	} else {
		if err := o.await(ctx, rows); err != nil {
			return err
		}
	}
	err := o.print(o.cmd.OutOrStdout(), map[string]any{"items": rows}, func(w io.Writer) { o.table(w, rows) })
	if err != nil || !waiting {
		return err
	}
	return worstEnding(rows)
}

// worstEnding gives the exit codes of `haldane wait`.
func worstEnding(rows []*row) error {
	var inconclusive, superseded error
	for _, r := range rows {
		switch state := v1alpha1.ReleaseState(r.State); {
		case state == v1alpha1.ReleaseRolledBack && r.Reason == string(rollout.ReasonInconclusive):
			inconclusive = cli.ErrInconclusive
		case state == v1alpha1.ReleaseRolledBack:
			return cli.ErrFailed
		case state == v1alpha1.ReleaseSuperseded:
			superseded = cli.ErrSuperseded
		}
	}
	return cmp.Or(inconclusive, superseded)
}

func (o *options) table(w io.Writer, rows []*row) {
	if len(rows) == 0 {
		cli.Say(w, "there are no releases")
		return
	}
	lines := [][]string{{"TARGET", "DEPLOYMENT", "RELEASE", "STATE", "PHASE", "MESSAGE"}}
	for _, r := range rows {
		target := r.Target
		if r.Stage != "" && r.Stage != r.Target {
			target = r.Stage + "/" + r.Target
		}
		lines = append(lines, []string{target, cmp.Or(r.Deployment, "-"), cmp.Or(r.Release, "-"), r.State, cmp.Or(r.Phase, "-"), r.Message})
	}
	for i := range lines {
		if o.pipelineFile == "" {
			lines[i] = lines[i][1:]
		}
	}
	cli.Table(w, "", lines)
}

// warnOfDaemons tells of each release that has not ended, and that no daemon works on. told has the last warning for each.
func (o *options) warnOfDaemons(ctx context.Context, rows []*row, told map[*row]string) {
	for _, r := range rows {
		if r.release == nil || r.release.Status.State.Ended() {
			continue
		}
		switch stale := status.ReadStale(ctx, r.from, r.Namespace, r.Deployment, time.Now); {
		case stale == nil:
			delete(told, r)
		case told[r] != stale.Message:
			told[r] = stale.Message
			o.say("warning: %s: %s", cmp.Or(r.Target, r.Deployment), cli.StaleLine(stale, time.Now()))
		}
	}
}

// await outlasts errors that may pass, since the release goes on regardless.
func (o *options) await(ctx context.Context, rows []*row) error {
	told, looked := map[*row]string{}, time.Time{}
	return wait.PollUntilContextCancel(ctx, waitPoll, true, func(ctx context.Context) (done bool, _ error) {
		if time.Since(looked) >= daemonPoll {
			o.warnOfDaemons(ctx, rows, told)
			looked = time.Now()
		}
		running := false
		for _, r := range rows {
			if r.release == nil || r.release.Status.State.Ended() {
				continue
			}
			now, said := &v1alpha1.Release{}, r.Phase+r.Message
			switch err := r.from.Get(ctx, client.ObjectKeyFromObject(r.release), now); {
			case err == nil:
				stage := r.Stage
				*r = *newRow(r.from, now)
				r.Stage = stage
			case apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || ctx.Err() != nil:
				return false, err
			default:
				r.Message = "lost the connection to the cluster; trying again"
			}
			if !r.release.Status.State.Ended() {
				if running = true; r.Message != "" && r.Phase+r.Message != said {
					o.say("%s: %s: %s", cmp.Or(r.Target, r.Deployment), cmp.Or(r.Phase, "pending"), r.Message)
				}
			}
		}
		return !running, nil
	})
}
