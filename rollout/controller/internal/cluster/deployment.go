package cluster

import (
	"crypto/sha256"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/bridge"
	"github.com/haldane-dev/haldane/rollout/fleet"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/release"
	"github.com/haldane-dev/haldane/rollout/watch"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// wireTemplate is a pod template as it came, since a revision covers the fields that this build does not know.
type wireTemplate struct{ jsontext.Value }

// digest tells when a template need not be parsed again, as for each change of its owner's status.
func (t wireTemplate) digest() [sha256.Size]byte { return sha256.Sum256(t.Value) }

// DeploymentSpec is Kubernetes' without the template, which takes a kilobyte even when it is empty.
type DeploymentSpec struct {
	Replicas                *int32                    `json:"replicas"`
	Selector                *metav1.LabelSelector     `json:"selector"`
	Strategy                appsv1.DeploymentStrategy `json:"strategy"`
	MinReadySeconds         int32                     `json:"minReadySeconds"`
	RevisionHistoryLimit    *int32                    `json:"revisionHistoryLimit"`
	Paused                  bool                      `json:"paused"`
	ProgressDeadlineSeconds *int32                    `json:"progressDeadlineSeconds"`
}

// Typed returns it as Kubernetes' own.
func (s DeploymentSpec) Typed() *appsv1.DeploymentSpec {
	return &appsv1.DeploymentSpec{
		Replicas: s.Replicas, Selector: s.Selector, Strategy: s.Strategy, MinReadySeconds: s.MinReadySeconds,
		RevisionHistoryLimit: s.RevisionHistoryLimit, Paused: s.Paused, ProgressDeadlineSeconds: s.ProgressDeadlineSeconds,
	}
}

// wireCondition is a Deployment's or a ReplicaSet's.
type wireCondition struct {
	Type           string                 `json:"type"`
	Status         corev1.ConditionStatus `json:"status"`
	Reason         string                 `json:"reason"`
	Message        string                 `json:"message"`
	LastUpdateTime time.Time              `json:"lastUpdateTime"`
}

// wireStatus is a Deployment's or a ReplicaSet's.
type wireStatus struct {
	Replicas           int             `json:"replicas"`
	AvailableReplicas  int             `json:"availableReplicas"`
	ObservedGeneration int64           `json:"observedGeneration"`
	Conditions         []wireCondition `json:"conditions"`
}

// condition is zero where there is none of that type.
func (s *wireStatus) condition(kind string) wireCondition {
	for _, c := range s.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return wireCondition{}
}

func (s *wireStatus) progressing() wireCondition {
	return s.condition(string(appsv1.DeploymentProgressing))
}

type wireDeployment struct {
	wireMeta `json:"metadata"`
	Spec     struct {
		DeploymentSpec
		Template wireTemplate `json:"template"`
	} `json:"spec"`
	Status wireStatus `json:"status"`
}

// Deployment is any in the cluster.
type Deployment struct {
	metav1.ObjectMeta
	// Origin is zero except for one of Haldane's groups, and Pipeline is nil except for a pipeline's.
	Origin   Origin
	Pipeline *PipelineGroup
	// Traits are what a ClusterCanaryPolicy goes by.
	Traits fleet.Traits
	// Details is nil for one that has nothing of Haldane's, which is most of them, and for another shard's.
	*Details
}

// Details is what is kept of a managed Deployment, or of a group. Its Annotations are only Haldane's.
type Details struct {
	// Label is the value of hold.Label.
	Label    string
	Spec     DeploymentSpec
	Template workload.Template
	Uses     podconfig.Uses
	digest   [sha256.Size]byte

	// Claimed says that Haldane still owns a field of the spec.
	Claimed bool
	helm    helmView
	// Stalled says that its status has that condition, which only Haldane sets.
	Stalled bool
	// Lagging says that Kubernetes has yet to see the last write.
	Lagging bool
	// Counted is what its own status says of its pods.
	Counted      PodCount
	LastProgress time.Time
	CreateFault  rollout.Fault
}

// PodCount counts the pods that have not been told to stop, and those that are available.
type PodCount struct{ Running, Available int }

// Replicas is what its spec asks for.
func (d *Details) Replicas() int { return int(ptr.Deref(d.Spec.Replicas, 1)) }

func (c *Cluster) trimDeployment(raw *wireDeployment) *Deployment {
	var d *Deployment
	marked := raw.Labels[hold.Label]+raw.Annotations[hold.ApprovalKey]+raw.Annotations[hold.State]+raw.Annotations[workload.PipelineAnnotation] != ""
	if marked && !c.leavesOut(OfDeployment(raw.Namespace, raw.Name)) {
		d = c.detailedDeployment(raw)
	} else {
		d = &Deployment{ObjectMeta: identity(raw)}
	}
	d.Pipeline = trimPipelineGroup(raw)
	d.Traits = fleet.TraitsOf(raw, d.Pipeline != nil)
	return d
}

func (c *Cluster) detailedDeployment(full *wireDeployment) *Deployment {
	d := &Deployment{ObjectMeta: identity(full), Details: &Details{
		Label: full.Labels[hold.Label], Spec: full.Spec.DeploymentSpec, digest: full.Spec.Template.digest(),
		Counted: PodCount{full.Status.Replicas, full.Status.AvailableReplicas},
		Lagging: full.Status.ObservedGeneration < full.Generation, Claimed: full.Claims.onSpec(),
		Stalled: full.Status.condition(v1alpha1.ConditionStalled).Type != "",
	}}
	before := c.Deployments.Get(d.Namespace, d.Name)
	if before != nil && before.Details != nil && before.digest == d.digest {
		d.Template, d.Uses = before.Template, before.Uses
	} else {
		d.Template = workload.ParseTemplate(full.Spec.Template.Value)
		d.Uses = podconfig.UsesOf(d.Template.Fields()["spec"])
	}
	d.helm = helmViewOf(full, before)
	for _, key := range append(hold.Annotations(), hold.Hotfix, workload.PipelineAnnotation) {
		if value := full.Annotations[key]; value != "" {
			metav1.SetMetaDataAnnotation(&d.ObjectMeta, key, value)
		}
	}
	if d.Label == hold.Group {
		d.Origin = originOf(full.Annotations)
	}
	progress := full.Status.progressing()
	if progress.Status == corev1.ConditionTrue {
		d.LastProgress = progress.LastUpdateTime.Local()
	}
	d.CreateFault = createFaultOf(d.Name, progress)
	return d
}

// PipelineGroup is what is kept of a Deployment that has a pipeline's annotations.
type PipelineGroup struct {
	*workload.PipelineGroup
	Replicas            int
	Selector, PodLabels map[string]string
	// Stuck says why its rolling update has given up.
	Stuck string
}

func trimPipelineGroup(full *wireDeployment) *PipelineGroup {
	pods := func() workload.Template { return workload.ParseTemplate(full.Spec.Template.Value) }
	found := workload.PipelineGroupOf(full, pods)
	if found == nil {
		return nil
	}
	g := &PipelineGroup{
		PipelineGroup: found, Replicas: int(ptr.Deref(full.Spec.Replicas, 1)), Selector: full.Spec.Selector.MatchLabels, PodLabels: pods().Labels(),
	}
	if progress := full.Status.progressing(); full.Status.ObservedGeneration >= full.Generation && progress.Status == corev1.ConditionFalse {
		g.Stuck = rollout.Clip(progress.Message)
	}
	return g
}

// ReplicaSet is any in the cluster.
type ReplicaSet struct {
	metav1.ObjectMeta
	owner  owner
	digest [sha256.Size]byte
	Origin Origin
	// Hash is that of the template that it was made from, and Config the digest of the config that it was released with, if it was.
	Hash, Config string
	PodConfig
	// PodLabels and Ports are nil while it is idle.
	PodLabels map[string]string
	Ports     []bridge.ContainerPort
	Counted   PodCount
	// Available leaves out the pods that are no longer desired.
	Available int
	Idle      bool
	// Replicas is what its spec asks for.
	Replicas int
	// PodHash and Revision are Kubernetes' name and number for it, and Retired is the value of hold.RetiredLabel.
	PodHash, Revision, Retired string
	// Serving says that it has bridge.ServingLabel.
	Serving bool
	refusal string
}

type wireReplicaSet struct {
	Metadata struct {
		unclaimedMeta
		// The Deployment's own are copied here, the approval among them.
		Annotations struct {
			Revision  string `json:"deployment.kubernetes.io/revision"`
			Repointed string `json:"haldane.dev/repointed"`
		} `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Replicas int          `json:"replicas"`
		Template wireTemplate `json:"template"`
	} `json:"spec"`
	Status wireStatus `json:"status"`
}

func (r *wireReplicaSet) GetNamespace() string       { return r.Metadata.Namespace }
func (r *wireReplicaSet) GetName() string            { return r.Metadata.Name }
func (r *wireReplicaSet) GetResourceVersion() string { return r.Metadata.ResourceVersion }

func (c *Cluster) trimReplicaSet(raw *wireReplicaSet) *ReplicaSet {
	r := &ReplicaSet{
		ObjectMeta: identity(&raw.Metadata), owner: ownerOf(&raw.Metadata), digest: raw.Spec.Template.digest(),
		Counted:   PodCount{raw.Status.Replicas, raw.Status.AvailableReplicas},
		Available: min(raw.Spec.Replicas, raw.Status.AvailableReplicas), Idle: raw.Spec.Replicas+raw.Status.Replicas == 0,
		Replicas: raw.Spec.Replicas, Revision: raw.Metadata.Annotations.Revision,
		PodHash: raw.Metadata.Labels[appsv1.DefaultDeploymentUniqueLabelKey], Retired: raw.Metadata.Labels[hold.RetiredLabel],
		Serving: raw.Metadata.Labels[bridge.ServingLabel] != "", refusal: podRefusalOf(&raw.Status),
	}
	repointed := raw.Metadata.Annotations.Repointed
	if before := c.ReplicaSets.Get(r.Namespace, r.Name); before != nil && before.digest == r.digest && !before.Idle && (before.Copies != nil) == (repointed != "") {
		r.PodConfig = before.PodConfig
		r.Origin, r.Config, r.Hash, r.PodLabels = before.Origin, before.Config, before.Hash, before.PodLabels
		r.Ports = before.Ports
	} else {
		var pods struct {
			metav1.ObjectMeta `json:"metadata"`
			Spec              bridge.PodSpec `json:"spec"`
		}
		_ = watch.Decode(raw.Spec.Template.Value, &pods) // the API server has checked it
		r.Origin, r.Config, r.PodLabels = originOf(pods.Annotations), pods.Annotations[release.ConfigKey], pods.Labels
		r.Ports = pods.Spec.Ports()
		r.PodConfig, r.Hash = readPodConfig(workload.ParseTemplate(raw.Spec.Template.Value), repointed, r.Idle)
	}
	r.Lagging = repointed != "" && raw.Status.ObservedGeneration < raw.Metadata.Generation
	if r.Idle {
		r.PodLabels, r.Ports = nil, nil
	}
	// A copy of config that apps share stays for as long as any of them needs it.
	if len(r.Uses) == 0 && c.leavesOut(OfDeployment(r.Namespace, r.owner.Name)) {
		return nil
	}
	return r
}

// Autoscaler is a HorizontalPodAutoscaler.
type Autoscaler struct {
	metav1.ObjectMeta
	deployment string
	DrivenBy   rollout.Autoscaler
}

func trimAutoscaler(full *autoscalingv2.HorizontalPodAutoscaler) *Autoscaler {
	a := &Autoscaler{ObjectMeta: identity(full), DrivenBy: rollout.ByLoad}
	if target := full.Spec.ScaleTargetRef; target.Kind == "Deployment" {
		a.deployment = target.Name
	}
	for _, metric := range full.Spec.Metrics {
		ofPod := metric.Resource != nil && metric.Resource.Name == corev1.ResourceMemory
		ofContainer := metric.ContainerResource != nil && metric.ContainerResource.Name == corev1.ResourceMemory
		if ofPod || ofContainer {
			a.DrivenBy = rollout.ByMemory
		}
	}
	return a
}
