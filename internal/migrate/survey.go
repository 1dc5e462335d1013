package migrate

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// survey makes the record from an app that the other tool still runs, and refuses one that cannot be moved safely.
func (p *planner) survey() {
	p.record = record{Peer: refOf(p.peer)}
	if p.peer.GetDeletionTimestamp() != nil {
		p.refuse("Wait until it is gone, and apply the app's manifests again.", "%s is being deleted.", p.Peer)
		return
	}
	if p.Peer.Kind == kindFlagger {
		p.surveyFlagger()
	} else {
		p.surveyArgo()
	}
	if canary := first([]*object{p.canary(), p.get(kindCanary, p.Name)}, func(o *object) bool { return o != nil && !p.replaces(o) }); canary != nil {
		p.refuse("Delete it with "+p.kubectl("delete canaries.haldane.dev %s", canary.GetName())+", or rename it if it is another app's.",
			"Haldane already has a Canary %s, which conflicts with the one that the move creates.", canary.GetName())
	}
	if d := p.deployment(); d != nil && !p.Creates && at[bool](d.Object, "spec.paused") {
		p.refuse("Run "+p.kubectl("rollout resume deployment/%s", p.Deployment)+".", "Deployment %s is paused, so it might start the pods of an older version.", p.Deployment)
	}
	if len(p.refusals) > 0 {
		return
	}
	source := p.templateSource()
	p.Revision = workload.TemplateOf(source.Object).Hash()
	p.surveyServices(source)
	p.surveyAutoscalers()
	p.checkSelectors(podLabels(source))
	p.Notes = append(p.convert(), p.Notes...)
	if len(p.refusals) > 0 {
		return
	}
	p.checkFit()

	// What the objects will be at the end tells what is left pointing at nothing, and what Git must have.
	after := &planner{Observed: p.clone(), Options: p.Options, record: p.record, converted: p.converted}
	after.peer = after.find(p.Peer)
	after.play(true)
	p.checkNothingDangles(after.Observed)
	p.adviseGit(after.Observed)
}

func (p *planner) checkAtRest() {
	switch {
	case p.stopped():
	case p.Peer.Kind == kindFlagger:
		p.checkFlaggerAtRest()
	default:
		p.checkArgoAtRest()
	}
}

// templateSource is the object that has the app's pod template, or nil.
func (p *planner) templateSource() *object {
	if p.Creates {
		return p.peer
	}
	return p.deployment()
}

func (p *planner) approval() (approval hold.Approval, adopted bool) {
	if d := p.deployment(); d != nil && d.GetLabels()[hold.Label] == hold.Managed {
		return hold.ReadApproval(d.GetUID(), d.GetAnnotations())
	}
	return approval, false
}

// checkVersion makes sure that the version which Haldane approves is the one that the other tool approved.
// It is checked before every step, since someone may apply another at any time.
func (p *planner) checkVersion() {
	approval, adopted := p.approval()
	d, source, old := p.deployment(), p.templateSource(), p.old()
	switch {
	case d == nil && source == nil || p.peer == nil && p.canary() == nil:
		p.refuse("Apply the Deployment and a Canary for it, with the version that is live.",
			"Deployment %s or its Canary was deleted during the move.", p.Deployment)
	case old == nil:
	case p.Creates && d != nil:
		if d.GetAnnotations()[marker] == "" && p.servicesWait() {
			p.refuse("Delete it with "+p.kubectl("delete deployment %s", p.Deployment)+".",
				"Someone else created Deployment %s during the move, so its version may not be the one that Argo approved.", p.Deployment)
		}
	case adopted && approval.Hash != p.Revision && p.servicesWait():
		p.refuse("Run "+p.kubectl("delete canaries.haldane.dev %s", p.Name)+", and apply the version that is live.",
			"Haldane adopted Deployment %s with a pod template that is not the one that is live.", p.Deployment)
	case adopted && p.canary() != nil:
	case p.Peer.Kind == kindFlagger:
		p.checkSameAsPrimary(d, old)
	case workload.TemplateOf(source.Object).Hash() != p.Revision:
		p.refuse("Apply the version that is live again. Release the new one after the move.", "The pod template of %s was changed during the move.", refOf(source))
	}
}

// adviseGit lists what differs at the end from what the user's files will say.
func (p *planner) adviseGit(after Observed) {
	advise := func(advice string, args ...any) { p.Git = append(p.Git, fmt.Sprintf(advice, args...)) }
	advise("Remove %s. If it is applied again, it takes control of the app again.", p.Peer)
	if p.Creates {
		advise("Add Deployment %s. `haldane convert FILE` writes it from the Rollout's file.", p.Deployment)
	} else if p.Autoscaler == nil {
		advise("Set the replicas of Deployment %s to %d. A lower number would now remove pods that serve the app.", p.Deployment, replicasOf(p.old()))
	} else {
		advise("Do not set the replicas of Deployment %s lower than the app needs, such as to 0. Its pods now serve the traffic.", p.Deployment)
	}
	for _, o := range after.all(slices.Concat([]kind{kindCanary, kindTemplate, kindClusterTemplate, kindService, kindHPA, kindScaledObject, kindDestinationRule}, editedRoutes())...) {
		before := p.find(refOf(o))
		switch {
		case before == nil || ownedBy(before, p.peer):
			advise("Add %s.", refOf(o))
		case reflect.DeepEqual(withoutArgos(asWritten(before)), withoutArgos(asWritten(o))):
			continue
		default:
			advise("Change %s.", refOf(o))
		}
		p.Kept = append(p.Kept, refOf(o))
	}
	for _, l := range p.Leftovers {
		if o := p.find(l.Ref); !ownedBy(o, p.peer) {
			advise("Remove %s.", l.Ref)
		}
	}
	if release := p.peer.GetAnnotations()["meta.helm.sh/release-name"]; release != "" {
		advise("Make these changes in the chart of the Helm release %s, and pass --take-ownership to its next `helm upgrade`.", release)
	}
}
