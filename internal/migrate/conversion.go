package migrate

import (
	"bytes"
	"errors"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/convert"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

// templatesOf lists the other tool's templates that its object names, and those that these name in turn, as far as they have been read.
func (seen Observed) templatesOf(peer *object) (refs []ref) {
	visit := func(m fields) {
		var r ref
		switch name := at[string](m, "templateName"); {
		case at[string](m, "templateRef.name") != "":
			r = ref{kindMetricTemplate, at[string](m, "templateRef.name"), at[string](m, "templateRef.namespace")}
		case name != "" && at[bool](m, "clusterScope"):
			r = ref{Kind: kindArgoClusterTemplate, Name: name}
		case name != "":
			r = ref{Kind: kindArgoTemplate, Name: name}
		}
		if r.Name != "" && !slices.Contains(refs, r) {
			refs = append(refs, r)
		}
	}
	walk(peer.Object["spec"], visit)
	for i := 0; i < len(refs); i++ {
		if template := seen.find(refs[i]); template != nil {
			walk(template.Object["spec"], visit)
		}
	}
	return refs
}

// convert makes the Canary and its templates, and returns the notes on them.
func (p *planner) convert() (notes []Note) {
	result, err := convert.Convert(p.conversionInput(), "")
	if err != nil {
		p.refuse("Change that field first.", "%s cannot be converted: %v.", p.Peer, err)
		return nil
	}
	for part := range bytes.SplitSeq(result.YAML, []byte("\n---\n")) {
		o := &object{}
		if yaml.Unmarshal(part, o) == nil && slices.Contains([]kind{kindCanary, kindTemplate, kindClusterTemplate, kindDeployment}, kindOf(o)) {
			p.converted = append(p.converted, o)
		}
	}
	canary := p.convertedOf(kindCanary)
	if canary == nil || p.Creates && p.convertedOf(kindDeployment) == nil {
		p.refuse("See why with "+p.kubectl("get %s %s -o yaml | haldane convert -", p.Peer.Kind, p.Name)+".", "%s does not convert to a Canary.", p.Peer)
		return nil
	}
	// A ClusterCanaryPolicy might otherwise have it only observe.
	put(canary, string(v1alpha1.ModeEnforce), "spec", "mode")
	if p.Routing.Service != p.Deployment {
		put(canary, p.Routing.Service, "spec", "service")
	}
	if p.Autoscaler != nil {
		put(canary, nil, "spec", "overprovision")
	}
	if preview := text(canary, "spec.traffic.previewService"); slices.Contains(groupServices(p.Routing.Service), preview) {
		put(canary, nil, "spec", "traffic", "previewService")
	}
	for _, note := range result.Notes {
		if note.Level != convert.Skipped && !note.Moving {
			notes = append(notes, Note{string(note.Level), note.Object, note.At.Field, note.At.Message})
		}
	}
	return notes
}

func (p *planner) conversionInput() (files []*document.File) {
	peer := p.peer.DeepCopy()
	if p.Peer.Kind == kindFlagger {
		put(peer, p.flaggerProvider(), "spec", "provider")
		put(peer, nil, "spec", "revertOnDeletion")
		put(peer, nil, "spec", "suspend")
	}
	input := []*object{peer}
	for _, r := range p.templatesOf(peer) {
		if template := p.find(r); template != nil {
			input = append(input, template)
		} else {
			p.refuse("Create it, or ask for permission to get it.", "%s names %s, which does not exist, or which you do not have permission to read.", p.Peer, r)
		}
	}
	for _, o := range input {
		text, _ := yaml.Marshal(asWritten(o).Object) // plain data always encodes
		files = append(files, document.Parse(refOf(o).String(), text))
	}
	return files
}

func (p *planner) convertedOf(k kind) *object {
	return first(p.converted, func(o *object) bool { return kindOf(o) == k })
}

// newDeployment has the Rollout's own pod template. The conversion's is meant for a file, and hides what looks like a secret.
func (p *planner) newDeployment() *object {
	d := p.convertedOf(kindDeployment).DeepCopy()
	put(d, at[any](p.peer.Object, "spec.template"), "spec", "template")
	put(d, replicasOf(p.peer), "spec", "replicas")
	annotate(d, marker, "true")
	return d
}

// checkFit refuses what would leave the Canary blocked.
func (p *planner) checkFit() {
	d := p.deployment()
	if p.Creates {
		d = p.newDeployment()
	}
	var canary v1alpha1.Canary
	var deployment appsv1.Deployment
	if err := errors.Join(decode(p.convertedOf(kindCanary), &canary), decode(d, &deployment)); err != nil {
		p.refuse("Change that field first.", "%s cannot be converted: %v.", p.Peer, err)
		return
	}
	settings, _ := policy.ReadCanary(&canary) // the conversion has validated it
	for _, misfit := range policy.Misfits(&canary, settings, policy.Workload{Deployment: &deployment.Spec}) {
		p.refuse("Change the Deployment before the move.", "%s.", misfit.Message)
	}
	problem := policy.Resolve(&canary, settings, &deployment.Spec, p.template).Problem
	if problem.Reason == rollout.ReasonTemplateNotFound && !slices.Contains(p.unread, kindClusterTemplate) {
		p.refuse("Create it before the move.", "A template of the Canary would be missing: %s.", problem.Message)
	}
	for _, job := range canary.Spec.Jobs {
		if job.Webhook != "" && p.JobURLs != nil && !p.JobURLs.Allows(p.namespace, job.Webhook) {
			p.refuse("Ask Haldane's admin to add its URL to the daemon's --allow-job-url.", "The daemon is not allowed to call the webhook of the job %s, so every release would be blocked.", job.Name)
		}
	}
	for _, route := range traffic.Routes(canary.Spec.Traffic) {
		if first(p.all(editedRoutes()...), func(o *object) bool { return o.GetKind() == route.Kind && o.GetName() == route.Name }) == nil {
			p.refuse("Create it, or ask for permission to list it.", "The app's route, %s %s, does not exist, or you do not have permission to read it.", route.Kind, route.Name)
		}
	}
	for _, template := range p.converted {
		if has := p.find(refOf(template)); has != nil && isTemplate(has) && !contains(has.Object["spec"], template.Object["spec"]) {
			p.note(refOf(has), "it already exists in Haldane, and differs from the converted template. The Canary uses the existing one")
		}
	}
}

// template finds one of Haldane's that the move creates, or that exists.
func (p *planner) template(name string) *v1alpha1.AnalysisTemplate {
	found := first(slices.Concat(p.all(kindTemplate, kindClusterTemplate), p.converted), func(o *object) bool {
		return o.GetName() == name && isTemplate(o)
	})
	template := &v1alpha1.AnalysisTemplate{}
	if found == nil || decode(found, template) != nil {
		return nil
	}
	return template
}

func isTemplate(o *object) bool { return kindOf(o) == kindTemplate || kindOf(o) == kindClusterTemplate }

// contains tells whether a stored value is a written one, but for the defaults that the API server adds.
func contains(stored, written any) bool {
	switch written := written.(type) {
	case fields:
		has, _ := stored.(fields)
		return !slices.ContainsFunc(sortedKeys(written), func(key string) bool { return !contains(has[key], written[key]) })
	case []any:
		has, _ := stored.([]any)
		return slices.EqualFunc(has, written, contains)
	}
	return reflect.DeepEqual(stored, written)
}
