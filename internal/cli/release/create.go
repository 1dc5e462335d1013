package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/convert/clouddeploy"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/release/render"
)

func (o *options) create(ctx context.Context) error {
	images, err := render.ParseImages(o.images)
	if err != nil {
		return fmt.Errorf("--images: %w", err)
	}
	if o.pipelineFile != "" {
		return o.createInPipeline(ctx, images)
	}
	s, err := o.openSource(images)
	if err != nil {
		return err
	}
	d, err := o.plainDraft(ctx, s)
	if err = cmp.Or(err, s.checkImages()); err != nil {
		return err
	}
	p, err := newPlan(ctx, d, v1alpha1.ReleaseSpec{Name: o.name, Images: images.Wanted})
	if err != nil {
		return err
	}
	return o.start(ctx, []*plan{p})
}

func (o *options) createInPipeline(ctx context.Context, images *render.Images) error {
	if len(o.profiles) > 0 {
		return cli.UsageError(o.cmd, "--profile cannot be used with --pipeline, because each stage sets its own profiles")
	}
	p, err := o.readPipeline()
	if err != nil {
		return err
	}
	j, err := o.renderJourney(p, images)
	if err != nil {
		return err
	}
	stage := 0
	if o.toTarget != "" {
		if stage, err = p.stageOf(o.toTarget); err != nil {
			return err
		}
	}
	return o.enter(ctx, j, stage, o.name)
}

// journey is a release as it is rendered for every target of its pipeline.
type journey struct {
	*pipeline
	source  *source
	renders map[string][]renderedPhase
	// plainDigests cover the values of Secrets too, as an earlier version stored them. They are only for finding its Releases.
	digests, plainDigests map[string]string
}

// renderJourney renders even the last stage, so that a release which could not finish does not start.
func (o *options) renderJourney(p *pipeline, images *render.Images) (j *journey, err error) {
	j = &journey{pipeline: p, renders: map[string][]renderedPhase{}, digests: map[string]string{}, plainDigests: map[string]string{}}
	if j.source, err = o.openSource(images); err != nil {
		return nil, err
	}
	for i, stage := range p.Stages {
		var spec v1alpha1.CanarySpec
		if stage.NeedsSkaffold() && j.source.skaffold == nil {
			return nil, stage.At.Remark("has jobs that Skaffold's file defines; specify that file with --skaffold-file")
		}
		if err := cmp.Or(document.Join(stage.Obstacles), stage.Shape(&spec, j.source.skaffold)); err != nil {
			return nil, err
		}
		for _, target := range p.targets[i] {
			if j.renders[target.Name], err = j.source.renderPhases(spec.Phases, stage.Profiles, stage.Parameters(target)); err != nil {
				return nil, err
			}
			j.digests[target.Name] = podconfig.Digest(digest(withoutSecretValues(j.renders[target.Name])), spec, target.RequireApproval)
			j.plainDigests[target.Name] = podconfig.Digest(digest(j.renders[target.Name]), spec, target.RequireApproval)
		}
	}
	return j, j.source.checkImages()
}

// enter starts a release on every cluster of a stage, once all of them have agreed to it.
func (o *options) enter(ctx context.Context, j *journey, index int, name string) error {
	if j.Suspended {
		return fmt.Errorf("%s: the pipeline %s is suspended", o.pipelineFile, j.Name)
	}
	for _, remark := range j.config.Unsupported {
		o.say("warning: %s", remark)
	}
	var plans []*plan
	for _, target := range j.targets[index] {
		if target.RequireApproval && !o.approve {
			return fmt.Errorf("the Target %s requires approval; someone with the RBAC verb approve on releases.%s must run this with --approve", target.Name, v1alpha1.Group)
		}
		p, err := o.planTarget(ctx, j, j.Stages[index], target, name)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(plans, func(other *plan) bool { return other.host == p.host && other.namespace == p.namespace }) {
			return errors.New("two targets of the stage are the same cluster and namespace; separate them with --target-context or --target-namespace")
		}
		plans, name = append(plans, p), p.release.Spec.Name
	}
	return o.start(ctx, plans)
}

func (o *options) planTarget(ctx context.Context, j *journey, stage *clouddeploy.Stage, target clouddeploy.Target, name string) (_ *plan, err error) {
	d := &draft{phases: j.renders[target.Name], plainDigests: j.plainDigests}
	if d.destination, err = o.connect(target); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("target %s: %w", target.Name, err)
		}
	}()
	if err := d.findCanary(ctx, d.stable(), cmp.Or(stage.Deployment, o.deployment, j.namedDeployment(d))); err != nil {
		return nil, err
	}
	if err := stage.Shape(&d.canary.Spec, j.source.skaffold); err != nil {
		return nil, err
	}
	return newPlan(ctx, d, v1alpha1.ReleaseSpec{Name: name, Images: j.source.images.Wanted, Stage: &v1alpha1.ReleaseStage{
		Pipeline: j.Name, Target: target.Name, Digests: j.digests, Approved: target.RequireApproval,
	}})
}

// namedDeployment lets a stage that names no Deployment go by one that does.
func (j *journey) namedDeployment(d *draft) string {
	for _, stage := range j.Stages {
		for _, object := range d.stable() {
			if isKind(object, "apps", "Deployment") && object.GetName() == stage.Deployment {
				return stage.Deployment
			}
		}
	}
	return ""
}

func (o *options) start(ctx context.Context, plans []*plan) error {
	var rows []*row
	for _, p := range plans {
		if !o.dryRun {
			if err := p.carryOut(ctx); err != nil {
				return fmt.Errorf("%w; run the same command again to continue from here", err)
			}
		}
		r := newRow(p.destination, p.release)
		if rows = append(rows, r); o.dryRun {
			r.State, r.Message = "Valid", "nothing was changed (dry run)"
		} else if !o.wait {
			r.Message = fmt.Sprintf("follow it with `haldane wait %s -n %s`", p.canary.Name, p.namespace)
		}
	}
	return o.report(ctx, rows)
}
