package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	argoCDAnnotation = "argocd.argoproj.io/tracking-id"
	argoCDLabel      = "argocd.argoproj.io/instance"
)

// syncerOf names the object of Argo CD's or Flux's that applies another. An Application's namespace is not known.
func syncerOf(o *object) (syncer ref, found bool) {
	labels := o.GetLabels()
	for _, k := range []kind{kindKustomization, kindHelmRelease} {
		if group := k.groupKind().Group; labels[group+"/name"] != "" {
			return ref{k, labels[group+"/name"], labels[group+"/namespace"]}, true
		}
	}
	name, _, _ := strings.Cut(o.GetAnnotations()[argoCDAnnotation], ":")
	name = cmp.Or(name, labels[argoCDLabel])
	// Before version 3, Argo CD tracks by a label that Helm's charts set too.
	if name == "" && slices.ContainsFunc(o.GetManagedFields(), func(f metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(f.Manager, "argocd-") }) {
		name = labels["app.kubernetes.io/instance"]
	}
	// An Application outside Argo CD's own namespace is written NAMESPACE_NAME.
	return ref{Kind: kindApplication, Name: name[strings.LastIndex(name, "_")+1:]}, name != ""
}

// checkGitOps refuses while a sync could put back an object that a step changes.
func (p *planner) checkGitOps() {
	if p.GitOpsSuspended || p.peer == nil {
		return
	}
	const after = " Resume it once Git has the changes that this plan lists."
	for _, step := range p.steps {
		if step.object == nil || step.Action == Create {
			continue
		}
		syncer, found := syncerOf(step.object)
		if !found {
			continue
		}
		o := p.find(syncer)
		if syncer.Kind == kindApplication {
			o = first(p.all(kindApplication), func(o *object) bool { return o.GetName() == syncer.Name })
		}
		switch {
		case o == nil:
			p.refuse("Turn its automatic sync off, and pass --gitops-suspended."+after, "The app is applied by %s, which is in another cluster, or which you do not have permission to read.", syncer)
		case syncer.Kind != kindApplication && !at[bool](o.Object, "spec.suspend"):
			p.refuse(fmt.Sprintf("Run `flux suspend %s %s -n %s`.", strings.ToLower(o.GetKind()), o.GetName(), o.GetNamespace())+after,
				"Flux's %s would undo the changes of the move.", syncer)
		case at[fields](o.Object, "spec.syncPolicy.automated") != nil && at[any](o.Object, "spec.syncPolicy.automated.enabled") != false:
			p.refuse(fmt.Sprintf("Run `argocd app set %s --sync-policy none`, or change it in the file or ApplicationSet that writes it.", o.GetName())+after,
				"Argo CD's %s syncs automatically, and would undo the changes of the move.", syncer)
		}
	}
}
