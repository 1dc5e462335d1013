// Package pipelines steers the groups that a pipeline runs, as [pipeline.Step] decides.
package pipelines

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/groups"
	"github.com/haldane-dev/haldane/rollout/controller/internal/routes"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/pipeline"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// retiredPoll stands in for the watch on routes that no Canary names any longer.
const retiredPoll = time.Second

// Record is what is needed to go on with a pipeline's groups, or to undo what was done for them. It is stored in workload.PipelineAnnotation.
type Record struct {
	// UID ties it to main, since a control is often a copy of that.
	UID types.UID `json:"uid"`
	policy.Routing
	Prefix     string         `json:"prefix"`
	DrainDelay time.Duration  `json:"drainDelay"`
	State      pipeline.State `json:"state"`
}

// annotation is empty where there is nothing to remember.
func (r Record) annotation() string {
	if r.State == (pipeline.State{}) {
		return ""
	}
	text, _ := json.Marshal(r) // plain data always encodes
	return string(text)
}

// Pipeline is one app's, for the length of one step.
type Pipeline struct {
	app *cluster.App
	// last is the record that was saved last, and written what the routes were given last.
	last    *Record
	written *routes.Written
	// record is the stored one if found, and else what the Canary asks for.
	record Record
	found  bool
	// groups are read once, so that a step's decision, writes and status are about the same objects.
	groups   map[rollout.Role]*cluster.Deployment
	services groups.Backends
}

// Find returns nil unless a pipeline runs the groups, or did and has yet to be cleared up after.
func Find(a *cluster.App, last *Record, written *routes.Written) *Pipeline {
	p := &Pipeline{app: a, last: last, written: written, groups: map[rollout.Role]*cluster.Deployment{}}
	if a.Main != nil {
		p.record, p.found = recordOf(a.Main, *last)
	}
	if !p.found && !p.named() {
		return nil
	}
	if !p.found {
		p.record = p.wanted()
	}
	p.services = groups.Backends{groups.ServicesOf(a, p.record.Routing)}
	for _, role := range cluster.Roles() {
		if group := a.Cluster.Deployments.Get(a.Namespace, workload.PipelineGroupName(a.Name, role)); group != nil && group.DeletionTimestamp == nil {
			p.groups[role] = group
		}
	}
	return p
}

// recordOf prefers the record in memory: `kubectl replace` drops the annotation, and `kubectl rollout undo` brings an old one back.
func recordOf(main metav1.Object, last Record) (r Record, found bool) {
	if last.UID == main.GetUID() {
		r = last
	} else if err := json.Unmarshal([]byte(main.GetAnnotations()[workload.PipelineAnnotation]), &r); err != nil {
		return r, false
	}
	return r, r.UID == main.GetUID() && r.annotation() != ""
}

func (p *Pipeline) named() bool { return p.app.Canary != nil && p.app.Canary.Spec.Pipeline != nil }

func (p *Pipeline) wanted() Record {
	r := Record{Routing: p.app.Routing(), Prefix: p.app.Settings.AnnotationPrefix}
	if p.app.Main != nil {
		r.UID = p.app.Main.UID
	}
	return r
}

// AwaitsRollouts reports whether Haldane's own rollouts must be ended before the pipeline takes over.
func (p *Pipeline) AwaitsRollouts() bool {
	return !p.found && (len(p.app.Rollouts) > 0 || p.app.Main.Annotations[hold.ApprovalKey] != "")
}

// Step observes, decides and acts. It returns the Canary's status, which is zero if nothing could be observed.
func (p *Pipeline) Step(ctx context.Context) (v1alpha1.CanaryStatus, error) {
	a, wanted := p.app, p.wanted()
	retired := !p.named() || p.record.String() != wanted.String() || p.record.Prefix != wanted.Prefix
	if retired {
		a.Host.WakeAfter(retiredPoll)
	} else {
		_, p.record.DrainDelay = policy.ReadTraffic(a.Canary.Spec.Traffic)
	}
	set, err := routes.Find(ctx, a, p.record.Routing, p.written, routes.StageOf(p.record.State.Split, p.read(rollout.Canary).Percent > 0))
	if err != nil {
		return v1alpha1.CanaryStatus{}, err
	}
	p.services = set.Services
	seen, err := p.observe(ctx, set, retired)
	if err != nil {
		return v1alpha1.CanaryStatus{}, err
	}
	decision := pipeline.Step(p.record.State, seen, time.Now().UTC().Truncate(time.Millisecond))
	p.record.State = decision.State
	err = p.perform(ctx, set, seen, decision)
	if !decision.Wake.IsZero() {
		a.Host.WakeAfter(time.Until(decision.Wake))
	}

	summary := status.Summary(v1alpha1.CanaryState(decision.Status), decision.Cause)
	if retired {
		summary = status.Summary(v1alpha1.StateProgressing, rollout.Because(rollout.ReasonChangingMode,
			"removing the weights that were set under the Canary's previous spec; main is not held during this time"))
	}
	return p.withShares(summary, decision.State.Split, decision.Achieved), a.Complain(err)
}

// perform writes the routes first once there is a record to undo that by: a group that has
// just been deleted must be off them before the router sees its pods go.
func (p *Pipeline) perform(ctx context.Context, set routes.Set, seen pipeline.Observed, decision pipeline.Decision) error {
	if !p.found {
		if err := p.save(ctx); err != nil {
			return err
		}
	}
	var errs []error
	if decision.WriteRoutes {
		errs = append(errs, set.Write(ctx, decision.State.Split))
	}
	if p.found {
		if err := p.save(ctx); err != nil {
			return errors.Join(append(errs, err)...)
		}
	}
	p.app.Host.Announce(p.app, decision.Notices...)
	if decision.DeleteServices {
		errs = append(errs, groups.DeleteServices(ctx, p.app))
	}
	errs = append(errs, p.steer(ctx, rollout.Control, seen.Control, decision.Control), p.steer(ctx, rollout.Canary, seen.Canary, decision.Canary))
	return errors.Join(errs...)
}

// save has no precondition but main's identity, since the pipeline may write to main at any time.
func (p *Pipeline) save(ctx context.Context) error {
	a := p.app
	if text := p.record.annotation(); text != a.Main.Annotations[workload.PipelineAnnotation] {
		metadata := cluster.Fields{"uid": a.Main.UID, "annotations": cluster.Merging(nil, map[string]string{workload.PipelineAnnotation: text})}
		if err := a.Client.Patch(ctx, a.Cluster.Deployments.GVK, a.Name, cluster.Fields{"metadata": metadata}); err != nil {
			return err
		}
	}
	*p.last = p.record
	return nil
}

// WithdrawWithoutMain hurries, since Haldane's Services are going with main.
func (p *Pipeline) WithdrawWithoutMain(ctx context.Context) error {
	if own, foreign := p.services[0].Find(cluster.MainRole); own != nil || foreign != nil {
		return nil
	}
	set, err := routes.Find(ctx, p.app, p.record.Routing, p.written, routes.Split)
	if err != nil {
		return err
	}
	errs := []error{set.Write(ctx, rollout.Split{})}
	for _, role := range cluster.Roles() {
		group := p.read(role)
		errs = append(errs, p.steer(ctx, role, group, pipeline.Goal{Replicas: group.Replicas}))
	}
	return errors.Join(errs...)
}

// Waiting is the Canary's status while Haldane's own rollouts are being ended.
func (p *Pipeline) Waiting() v1alpha1.CanaryStatus {
	summary := status.Summary(v1alpha1.StateProgressing,
		rollout.Because(rollout.ReasonChangingMode, "removing Haldane's own canary and control before the pipeline takes over"))
	if main := p.app.Main; main.Annotations[hold.State] == string(rollout.HealthOrphaned) {
		summary = status.Summary(v1alpha1.StateBlocked, rollout.Because(rollout.ReasonStillHeld, "revision %s was never approved, and stays held; "+
			"the pipeline takes over when the pod template changes, for example when you restore the old image", main.Template.Name()))
	}
	return p.withShares(summary, rollout.Split{}, 0)
}

func (p *Pipeline) withShares(summary v1alpha1.CanaryStatus, split rollout.Split, achieved rollout.Percent) v1alpha1.CanaryStatus {
	number := func(percent rollout.Percent) v1alpha1.Number {
		return v1alpha1.Number(strconv.FormatFloat(percent.Float(), 'f', -1, 64))
	}
	if p.named() {
		summary.Pipeline = &v1alpha1.PipelineStatus{
			ObservedGroups: p.request(p.app.Settings.AnnotationPrefix), Percent: number(split.Percent), Achieved: number(achieved), Control: split.Control,
		}
	}
	return summary
}

func (p *Pipeline) request(prefix string) string {
	var found [2]*workload.PipelineGroup
	for i, role := range cluster.Roles() {
		if group := p.groups[role]; group != nil && group.Pipeline != nil {
			found[i] = group.Pipeline.PipelineGroup
		}
	}
	return workload.PipelineRequest(prefix, found[0], found[1])
}
