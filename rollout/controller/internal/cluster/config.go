package cluster

import (
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/watch"
	"github.com/haldane-dev/haldane/rollout/workload"
)

func (c *Cluster) watchConfig(kind string) {
	resource := corev1.SchemeGroupVersion.WithResource(podconfig.Ref{Kind: kind}.Resource())
	c.Config[kind] = add(c, kind, watch.Query{Resource: resource, Namespace: c.Namespace, MetadataOnly: true}, trimConfig, configKeys)
	c.Config[kind].OnChange(func(o *metav1.ObjectMeta) { c.wakeForConfig(podconfig.Ref{Kind: kind, Name: o.Name}, o) })
}

// trimConfig keeps the owners of only that config which is Haldane's to remove.
func trimConfig(config *metav1.PartialObjectMetadata) *metav1.ObjectMeta {
	kept := identity(config)
	keepGuard(&kept, config)
	if state := config.Labels[podconfig.KeptLabel]; state != "" {
		metav1.SetMetaDataLabel(&kept, podconfig.KeptLabel, state)
		metav1.SetMetaDataAnnotation(&kept, workload.DeploymentAnnotation, config.Annotations[workload.DeploymentAnnotation])
		kept.OwnerReferences = config.OwnerReferences
	} else if slices.ContainsFunc(config.OwnerReferences, isRelease) {
		kept.OwnerReferences = config.OwnerReferences
	}
	return &kept
}

func isRelease(owner metav1.OwnerReference) bool {
	return owner.APIVersion == v1alpha1.APIVersion && owner.Kind == "Release"
}

// KeptFor names the Deployments that a copy or a record is kept for. Its annotation outlasts a backup, which its owners do not.
func KeptFor(config *metav1.ObjectMeta) []string {
	names := strings.FieldsFunc(config.Annotations[workload.DeploymentAnnotation], func(r rune) bool { return r == ',' })
	for _, owner := range config.OwnerReferences {
		if owner.Kind == "Deployment" && config.Labels[podconfig.KeptLabel] != "" && !slices.Contains(names, owner.Name) {
			names = append(names, owner.Name)
		}
	}
	return names
}

func configKeys(config *metav1.ObjectMeta) []string {
	keys := append(ownerKeys(config), guardKeys(config)...)
	for _, deployment := range KeptFor(config) {
		keys = append(keys, OfDeployment(config.Namespace, deployment))
	}
	return keys
}

func (c *Cluster) watchRecords() {
	query := watch.Query{
		Resource: appsv1.SchemeGroupVersion.WithResource("controllerrevisions"), Namespace: c.Namespace, Label: podconfig.KeptLabel, MetadataOnly: true,
	}
	c.Records = add(c, "ControllerRevision", query, trimConfig, configKeys)
	c.Records.OnChange(c.wakeKeptFor)
}

// usingConfig is the key of the Deployments whose own template names this config.
func usingConfig(namespace string, ref podconfig.Ref) string {
	return ref.Kind + "/" + namespace + "/" + ref.Name
}

func deploymentKeys(d *Deployment) (keys []string) {
	if d.Details != nil && d.Origin == (Origin{}) {
		for _, ref := range d.Uses.All {
			keys = append(keys, usingConfig(d.Namespace, ref))
		}
	}
	return keys
}

func (c *Cluster) wakeKeptFor(o *metav1.ObjectMeta) {
	for _, deployment := range KeptFor(o) {
		c.wake(o.Namespace, deployment)
	}
}

func (c *Cluster) wakeForConfig(ref podconfig.Ref, o *metav1.ObjectMeta) {
	c.wakeCanaries(holdingIn(o.Namespace))
	c.wakeGuarded(o)
	c.wakeKeptFor(o)
	for _, user := range c.Deployments.ByKey(usingConfig(o.Namespace, ref)) {
		c.wake(o.Namespace, user.Name)
	}
	// Admission sets a copy aside before the original goes.
	if aside := c.Config[ref.Kind].Get(o.Namespace, podconfig.AsideName(ref.Name)); aside != nil {
		c.wakeKeptFor(aside)
	}
	for _, owner := range o.OwnerReferences {
		if r := c.Releases.Get(o.Namespace, owner.Name); r != nil && isRelease(owner) {
			c.wake(o.Namespace, r.Spec.Deployment)
		}
	}
}

// PodConfig is what a ReplicaSet's pods name of config.
type PodConfig struct {
	// Uses is nil for one that is idle, unless it names a copy.
	Uses []podconfig.Ref
	// Copies is set while it is pointed at them. RawHash is then that of the template as it is now.
	Copies  podconfig.Names
	RawHash string
	// Lagging says that Kubernetes has yet to see that it is, and so may still make a pod from the template before.
	Lagging bool
}

// readPodConfig also returns the hash of the template that the ReplicaSet was made from.
func readPodConfig(template workload.Template, repointed string, idle bool) (config PodConfig, hash string) {
	config.Copies = podconfig.ParseCopies(repointed)
	if len(config.Copies) > 0 {
		config.RawHash = template.Hash()
	}
	if !idle || strings.Contains(string(template), podconfig.KeptInfix) {
		config.Uses = podconfig.Used(template.Fields()["spec"])
	}
	return config, podconfig.Renamed(template, podconfig.Originals(config.Copies)).Hash()
}

// Config returns what is cached of this config, or nil where it does not exist or its kind is not watched.
func (a *App) Config(ref podconfig.Ref) *metav1.ObjectMeta {
	if kind, watched := a.Cluster.Config[ref.Kind]; watched {
		return kind.Get(a.Namespace, ref.Name)
	}
	return nil
}

// Lacks reports whether config is known not to exist.
func (a *App) Lacks(ref podconfig.Ref) bool {
	_, watched := a.Cluster.Config[ref.Kind]
	return watched && a.Config(ref) == nil
}

// Kept lists the copies that are kept for the app.
func (a *App) Kept() (copies []podconfig.Ref) {
	for _, kind := range []string{podconfig.ConfigMap, podconfig.Secret, podconfig.ServiceAccount} {
		if cache, watched := a.Cluster.Config[kind]; watched {
			for _, copied := range cache.ByKey(a.Key()) {
				copies = append(copies, podconfig.Ref{Kind: kind, Name: copied.Name})
			}
		}
	}
	return copies
}

// GuardedConfig returns the ConfigMaps that are guarded for the app.
func (a *App) GuardedConfig() []*metav1.ObjectMeta {
	return ByAge(a.Cluster.Config[podconfig.ConfigMap].ByKey(OfGuarded(a.Namespace, a.Name)))
}

func (a *App) leftConfig() bool {
	return len(a.Kept())+len(a.GuardedConfig())+len(a.Cluster.Records.ByKey(a.Key())) > 0
}

// MainPods returns those that have not been told to stop. It asks the API server, since they are not watched.
func (a *App) MainPods(ctx context.Context, options ...client.ListOption) ([]corev1.Pod, error) {
	selector, err := metav1.LabelSelectorAsSelector(a.Main.Spec.Selector)
	if err != nil {
		return nil, err
	}
	var list corev1.PodList
	err = a.Client.List(ctx, &list, append(options, client.MatchingLabelsSelector{Selector: selector})...)
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return !ReadPod(&pod).Running || !slices.ContainsFunc(a.ReplicaSets, func(r *ReplicaSet) bool { return metav1.IsControlledBy(&pod, r) })
	}), err
}

// NeedsCopy reports whether any of this config is gone, and has a copy that the approved version reads.
func (a *App) NeedsCopy(uses []podconfig.Ref) bool {
	return slices.ContainsFunc(uses, func(ref podconfig.Ref) bool { return a.Copies[ref] != "" && a.Lacks(ref) })
}
