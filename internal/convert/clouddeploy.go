package convert

import (
	"cmp"
	"slices"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/internal/convert/clouddeploy"
)

// convertCloudDeploy makes one Canary of each pipeline, since its stages are other clusters.
func (c *conversion) convertCloudDeploy(target string) {
	var documents []*document.Value
	var theirs []*object
	for _, o := range c.objects {
		if o.origin == cloudDeploy {
			documents, theirs = append(documents, o.root), append(theirs, o)
		}
	}
	read, skaffold := clouddeploy.Read(documents), clouddeploy.ReadSkaffold(documents)
	for _, remark := range read.Unsupported {
		c.notes = append(c.notes, Note{Level: Lost, At: remark})
	}
	if len(read.Pipelines) > 1 {
		skaffold = nil // nothing says which of them it is for
	}
	hasPolicy := slices.ContainsFunc(theirs, func(o *object) bool { return o.kind == "DeployPolicy" })
	for _, pipeline := range read.Pipelines {
		i := slices.IndexFunc(theirs, func(o *object) bool { return o.kind == "DeliveryPipeline" && o.name == pipeline.Name })
		if !theirs[i].root.Faulty() {
			theirs[i].convertPipeline(read, pipeline, skaffold, target, hasPolicy)
		}
	}
	for _, o := range theirs {
		if o.kind == "Target" {
			o.note(Skipped, o.root, "is not converted, except for its requireApproval. `haldane release create --pipeline` reads it as it is")
		}
	}
}

func (o *object) convertPipeline(config *clouddeploy.Config, pipeline *clouddeploy.Pipeline, skaffold *clouddeploy.Skaffold, target string, hasPolicy bool) {
	var chosen *clouddeploy.Stage
	for _, stage := range pipeline.Stages {
		if stage.Target == target || target == "" && (chosen == nil || len(stage.Phases) > 1 || len(chosen.Phases) == 1) {
			chosen = stage
		}
	}
	for _, stage := range pipeline.Stages {
		if stage != chosen {
			o.note(Lost, stage.At, "a Canary is for one cluster: convert this stage with --target %s, or keep the pipeline and use `haldane release create --pipeline`", stage.Target)
		}
	}
	if chosen == nil || !o.newCanary(cmp.Or(chosen.Deployment, pipeline.Name)) {
		return
	}
	if err := chosen.Shape(&o.canary.Spec, skaffold); err != nil {
		chosen.At.Fail("%v", err)
	}
	if chosen.Deployment == "" {
		o.note(Check, chosen.At, "names no Deployment, so the Canary uses the pipeline's name. Set spec.deployment")
	}
	if chosen.NeedsSkaffold() && skaffold == nil {
		o.loseCheck(chosen.At.Get("strategy"), "its verify and its actions are defined in skaffold.yaml: convert that together with this one pipeline")
	}
	if chosen.NeedsSkaffold() && skaffold != nil {
		for _, remark := range skaffold.Unsupported() {
			o.record(Note{Level: Lost, At: remark})
		}
	}
	o.keepApproval(config, chosen)
	o.keepStageChecks(pipeline, chosen, hasPolicy)
	if len(chosen.Phases) == 1 {
		o.note(Check, chosen.At, "has no canary strategy, so every change goes straight to stable: add phases before it")
	}
	if len(chosen.Profiles) > 0 {
		o.note(Check, chosen.At.Get("profiles"), "pass these to `haldane release create` with --profile")
	}
	o.lose(chosen.At.Get("deployParameters"), "pass these to `haldane release create` with --deploy-parameters")
	if spec := o.canary.Spec; len(spec.Phases) > 1 && !spec.ManifestsOnly {
		o.note(Check, chosen.At.Get("strategy"), "the Canary has no analysis, and phases up to 25%% run a control too: add one, such as analysis: {templates: [http]}, or set controlUpTo: 0")
	}
}

// keepApproval assumes that a Target which is not among the input requires approval.
func (o *object) keepApproval(config *clouddeploy.Config, stage *clouddeploy.Stage) {
	at := stage.At.Get("targetId")
	targets, err := config.Destinations(stage)
	if err != nil {
		at.Fail("%v", err)
	}
	for _, target := range targets {
		switch {
		case target.RequireApproval:
			o.requireApproval(at, "the Target "+target.Name+" requires approval")
		case config.Targets[target.Name] == nil:
			o.requireApproval(at, "the Target "+target.Name+" is not in the input, and may require approval")
		}
	}
}

// keepStageChecks has a person stand in for whatever else could stop the stage.
func (o *object) keepStageChecks(pipeline *clouddeploy.Pipeline, stage *clouddeploy.Stage, hasPolicy bool) {
	if pipeline.Suspended {
		o.requireApproval(o.root.Get("suspended"), "the pipeline is suspended")
	}
	if hasPolicy {
		o.requireApproval(o.root, "a DeployPolicy could not be converted")
	}
	if stage != pipeline.Stages[0] && !o.canary.Spec.RequireApproval {
		o.note(Changed, stage.At, "a release no longer has to pass the earlier stages first. Make your CI apply it here only after them")
	}
	if !o.lostCheck && len(stage.Obstacles) == 0 {
		return
	}
	o.requireApproval(stage.At.Get("strategy"), "a part of the stage could not be converted")
	phases := o.canary.Spec.Phases
	for i := range len(phases) - 1 {
		if phases[i].Gate != "manual" {
			phases[i].Gate = "manual"
			o.note(Changed, stage.At.Get("strategy"), "a part of the stage could not be converted, so its gates are manual, although an Automation opened them")
		}
	}
}
