package bridge

import (
	"cmp"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// App is a Deployment, with every version of it that runs or is about to.
type App struct {
	Name string
	// Selector holds the Deployment's own matchLabels, which every version has.
	Selector map[string]string
	// Main has main's ReplicaSets that have pods, oldest first, and then the approved version if it has none.
	Main []Version
	// Next is the version that the Deployment, or its Release, asks for.
	Next Version
	// Groups are the versions that the canary and the control run.
	Groups []Version
	// Others are the pods of other workloads within a Service's Scope.
	Others []Version
	// Coming has the wiring that a Release will write, by the Service's name.
	Coming map[string]Wiring

	// Routed names the Services whose traffic a router brings to the groups.
	Routed []string
	// Pins are what the rollout asks for, and Preview names the Canary's preview Service.
	Pins    rollout.Pins
	Preview string
	// SharedLabel is the Canary's podSelectorLabel.
	SharedLabel string
	// Rolling says that pods of Next may start at any moment.
	Rolling bool
	// Managed is false after a bypass or the Canary's removal, when no new bridge is made. Released says that Haldane has let go altogether.
	Managed, Released bool
}

// Version is what a Service sees of one pod template.
type Version struct {
	Hash   string
	Labels map[string]string
	Ports  []ContainerPort
	// Available counts its pods in main.
	Available int
}

// ContainerPort has no name where it is not declared, and is zero for none.
type ContainerPort struct {
	Name     string          `json:"name"`
	Number   int32           `json:"containerPort"`
	Protocol corev1.Protocol `json:"protocol"`
}

// PodSpec decodes only the ports of one.
type PodSpec struct {
	Containers     []container `json:"containers"`
	InitContainers []container `json:"initContainers"`
}

type container struct {
	Ports         []ContainerPort `json:"ports"`
	RestartPolicy string          `json:"restartPolicy"`
}

// Ports lists those that a Service can lead to, sidecars' included.
func (s PodSpec) Ports() (ports []ContainerPort) {
	for i, c := range slices.Concat(s.Containers, s.InitContainers) {
		if i < len(s.Containers) || c.RestartPolicy == string(corev1.ContainerRestartPolicyAlways) {
			ports = append(ports, c.Ports...)
		}
	}
	for i := range ports {
		ports[i].Protocol = cmp.Or(ports[i].Protocol, corev1.ProtocolTCP)
	}
	return ports
}

// VersionOf reads a template.
func VersionOf(template workload.Template) Version {
	var pod struct {
		Metadata struct{ Labels map[string]string }
		Spec     PodSpec
	}
	_ = json.Unmarshal([]byte(template), &pod) // the empty Template has no fields
	return Version{Hash: template.Hash(), Labels: pod.Metadata.Labels, Ports: pod.Spec.Ports()}
}

// WithApproved adds the approved version to main's, unless it runs or cannot be read.
func WithApproved(main []Version, approved workload.Template) []Version {
	hash := approved.Hash()
	if approved == "" || slices.ContainsFunc(main, func(v Version) bool { return v.Hash == hash }) {
		return main
	}
	return append(main, VersionOf(approved))
}

// declared finds the port that a target names.
func (v Version) declared(target intstr.IntOrString, protocol corev1.Protocol) ContainerPort {
	for _, p := range v.Ports {
		if p.Protocol == protocol && (target == intstr.FromInt32(p.Number) || (p.Name != "" && target == intstr.FromString(p.Name))) {
			return p
		}
	}
	return ContainerPort{}
}

// number is where a target leads in this version's pods, or 0 if they are left out.
func (v Version) number(target intstr.IntOrString, protocol corev1.Protocol) int32 {
	if target.Type == intstr.Int {
		return target.IntVal
	}
	return v.declared(target, protocol).Number
}

func (v Version) selectedBy(selector map[string]string) bool {
	for key, value := range selector {
		if !hasValue(v.Labels, key, value) {
			return false
		}
	}
	return len(selector) > 0
}

func (v Version) name() string { return workload.RevisionName(v.Hash) }

// versions begins with Main, and then has Next.
func (a App) versions() []Version { return slices.Concat(a.Main, []Version{a.Next}, a.Groups) }

// releasing reports whether main runs anything but Next.
func (a App) releasing() bool {
	return slices.ContainsFunc(a.Main, func(v Version) bool { return v.Hash != a.Next.Hash })
}

// serving is the index of the version of main's that gets the traffic where not all can. In a rolling update the new one
// takes over once it has half as many pods as the old, well before the last old pod goes.
func (a App) serving() (index int) {
	for i, v := range a.Main {
		weight := func(v Version) int {
			if v.Hash == a.Next.Hash {
				return 2 * v.Available
			}
			return v.Available
		}
		if weight(v) >= weight(a.Main[index]) {
			index = i
		}
	}
	return index
}

// Among returns the app with the pods of other workloads, which it picks from those in a Service's Scope.
func (a App) Among(pods []corev1.Pod) App {
	a.Others = nil
	for _, pod := range pods {
		other := Version{Labels: pod.Labels}
		for _, c := range pod.Spec.Containers {
			for _, p := range c.Ports {
				other.Ports = append(other.Ports, ContainerPort{p.Name, p.ContainerPort, p.Protocol})
			}
		}
		ended := pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
		// A Deployment's selector can take in another's pods, so its own are known by their ReplicaSets.
		own := func(v Version) bool { return has(v.Labels, pinLabel) && other.selectedBy(v.Labels) }
		if !ended && !slices.ContainsFunc(a.versions(), own) && !other.selectedBy(a.Next.Labels) && !has(pod.Labels, workload.GroupLabel) {
			a.Others = append(a.Others, other)
		}
	}
	return a
}
