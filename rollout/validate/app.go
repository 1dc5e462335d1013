package validate

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
)

// App is a valid Canary, with what the files say of its workload.
type App struct {
	Canary   *v1alpha1.Canary
	Settings policy.Settings
	// Deployment is nil where it is not in the files.
	Deployment *appsv1.Deployment
	// Replicas is the Deployment's own count, else its autoscaler's minimum, else 1.
	Replicas int
	// Autoscaler names the Deployment's HorizontalPodAutoscaler.
	Autoscaler string
	// Templates finds those that the files hold.
	Templates policy.TemplateSource
}

// surroundings are the objects that a Canary can refer to.
type surroundings struct {
	templates   templateIndex
	deployments index[appsv1.Deployment]
	services    index[corev1.Service]
	autoscalers index[autoscalingv1.HorizontalPodAutoscaler]
	namespaces  index[corev1.Namespace]
}

// index holds manifests by a name, and then by namespace.
type index[T any] map[string]map[string][]config.Manifest[T]

func (x index[T]) add(name string, m config.Manifest[T]) {
	if x[name] == nil {
		x[name] = map[string][]config.Manifest[T]{}
	}
	x[name][m.Namespace] = append(x[name][m.Namespace], m)
}

func byName[T any](manifests []config.Manifest[T]) index[T] {
	x := index[T]{}
	for _, m := range manifests {
		x.add(m.Name, m)
	}
	return x
}

func byTarget(autoscalers []config.Manifest[autoscalingv1.HorizontalPodAutoscaler]) index[autoscalingv1.HorizontalPodAutoscaler] {
	x := index[autoscalingv1.HorizontalPodAutoscaler]{}
	for _, m := range autoscalers {
		if target := m.Object.Spec.ScaleTargetRef; target.Kind == "Deployment" {
			x.add(target.Name, m)
		}
	}
	return x
}

// find resolves a reference. An object that names no namespace goes wherever it is applied, so it
// matches another's namespace unless that is ambiguous. Of two definitions, the one in the same file counts.
func (x index[T]) find(from config.Origin, name string) (m config.Manifest[T], found bool) {
	namespaces := x[name]
	candidates := namespaces[from.Namespace]
	if len(candidates) == 0 {
		candidates = namespaces[""]
	}
	if len(candidates) == 0 && from.Namespace == "" && len(namespaces) == 1 {
		for _, only := range namespaces {
			candidates = only
		}
	}
	if len(candidates) == 0 || name == "" {
		return m, false
	}
	for _, candidate := range slices.Backward(candidates) {
		if candidate.File == from.File {
			return candidate, true
		}
	}
	return candidates[len(candidates)-1], true
}

// fit checks a Canary against those of its Deployment, Service and autoscaler that are in the files.
func (v *reviewer) fit(canary config.Manifest[v1alpha1.Canary], settings policy.Settings) (App, []rollout.Cause) {
	app := App{Canary: canary.Object, Settings: settings, Replicas: 1}
	app.Templates = func(name string) *v1alpha1.AnalysisTemplate {
		written, _ := v.templates.find(canary.Origin, name)
		return written.Object
	}
	name, workload := canary.Object.Spec.Deployment, policy.Workload{Deployment: &appsv1.DeploymentSpec{}}
	deployment, deployed := v.deployments.find(canary.Origin, name)
	neighbour := canary.Origin
	if deployed && neighbour.Namespace == "" {
		neighbour.Namespace = deployment.Namespace
	}
	if autoscaler, found := v.autoscalers.find(neighbour, name); found {
		v.Errors = append(v.Errors, autoscaler.Faults...)
		app.Autoscaler, app.Replicas = autoscaler.Name, max(0, int(ptr.Deref(autoscaler.Object.Spec.MinReplicas, 1)))
		workload.Autoscaler = autoscaler.Name
	}
	if deployed {
		spec := &deployment.Object.Spec
		app.Deployment, app.Replicas = deployment.Object, int(ptr.Deref(spec.Replicas, int32(app.Replicas)))
		v.Errors = append(v.Errors, deployment.Faults...)
		if _, err := policy.SizeOf(spec.Strategy, app.Replicas); err != nil {
			v.Errors = append(v.Errors, deployment.Fault("", "%v", err))
		}
		workload.Deployment, workload.PodLabels = spec, []map[string]string{spec.Template.Labels}
		// A patch may name a Deployment without giving its pods.
		if service, found := v.services.find(neighbour, settings.Service); found && len(spec.Template.Labels) > 0 {
			v.Errors = append(v.Errors, service.Faults...)
			workload.Selector = &service.Object.Spec.Selector
		}
	}
	return app.WithReplicas(app.Replicas), policy.Misfits(canary.Object, settings, workload)
}

// WithReplicas returns the app at another size, which its default percentages follow.
func (a App) WithReplicas(replicas int) App {
	sized := *a.Canary
	sized.Status.DefaultPercentages = policy.FitPercentages(&sized, replicas)
	a.Canary, a.Replicas = &sized, replicas
	a.Settings, _ = policy.ReadCanary(a.Canary)
	return a
}
