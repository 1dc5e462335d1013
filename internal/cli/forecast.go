package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresources "k8s.io/component-helpers/resource"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/validate"
)

// forecast is what the next release of an app will do.
type forecast struct {
	Canary     string `json:"canary"`
	Deployment string `json:"deployment"`
	Replicas   int    `json:"replicas"`
	// Traffic is podCount, switch where the Services are switched with no router, or the routers' fields under spec.traffic, with commas between.
	Traffic       string          `json:"traffic"`
	Routes        []string        `json:"routes,omitempty"`
	Switch        bool            `json:"switch,omitempty"`
	Overprovision bool            `json:"overprovision"`
	Templates     []string        `json:"templates,omitempty"`
	Phases        []forecastPhase `json:"phases"`
	Peak          peak            `json:"peak"`
	RollingUpdate rollingUpdate   `json:"rollingUpdate"`
	Time          []timing        `json:"time,omitempty"`
	Cautions      []string        `json:"cautions,omitempty"`

	// routers and features are what the text says of a router.
	routers    []string
	features   traffic.Split
	nginx, alb bool
	preview    string
	named      bool
}

type forecastPhase struct {
	Name    string `json:"name"`
	Main    int    `json:"main"`
	Canary  int    `json:"canary"`
	Control int    `json:"control"`
	// Percent and Achieved are the new version's share of the traffic, as asked for and as it comes out.
	Percent  float64  `json:"percent"`
	Achieved float64  `json:"achieved"`
	Weights  *weights `json:"weights,omitempty"`
	// Steps are what the phase waits for, in order. Only named phases have them.
	Steps []string `json:"steps,omitempty"`
}

// weights are a router's, in percent.
type weights struct {
	Main    float64 `json:"main"`
	Canary  float64 `json:"canary"`
	Control float64 `json:"control"`
}

func (w weights) String() string { return fmt.Sprintf("%g/%g/%g", w.Main, w.Canary, w.Control) }

// peak is the most that a release adds to the Deployment's own pods.
type peak struct {
	Phase       string            `json:"phase"`
	ExtraPods   int               `json:"extraPods"`
	ExtraCPU    resource.Quantity `json:"extraCPU"`
	ExtraMemory resource.Quantity `json:"extraMemory"`
}

// rollingUpdate bounds main's pods in the stable phase.
type rollingUpdate struct {
	MaxSurge       int `json:"maxSurge"`
	MaxUnavailable int `json:"maxUnavailable"`
	MinAvailable   int `json:"minAvailable"`
	MaxPods        int `json:"maxPods"`
}

func forecastOf(app validate.App) (*forecast, error) {
	chosen := app.Settings.Policy
	size, err := policy.SizeOf(app.Deployment.Spec.Strategy, app.Replicas)
	if err != nil {
		return nil, fmt.Errorf("the Deployment %s: %w", app.Deployment.Name, err)
	}
	// The new ReplicaSet never outgrows the replica count, whatever maxSurge allows.
	surge := min(size.MaxSurge, size.Replicas)
	f := &forecast{
		Canary: app.Canary.Name, Deployment: app.Deployment.Name, Replicas: size.Replicas, Traffic: "podCount",
		named: len(chosen.Names) > 0, Overprovision: chosen.Overprovision, Cautions: policy.Cautions(chosen, size),
		RollingUpdate: rollingUpdate{size.MaxSurge, size.MaxUnavailable, size.Fewest(), size.Replicas + surge},
	}
	if chosen.Routed {
		f.route(app.Canary.Spec.Traffic)
	}
	f.Cautions = append(f.Cautions, policy.Undrained(chosen, &app.Deployment.Spec.Template.Spec)...)
	if size.Replicas == 0 {
		f.Cautions = append(f.Cautions, "the Deployment has no replicas, so a release waits until it is scaled up")
	}
	stillServing := 0
	for i, phase := range rollout.Plan(chosen, size) {
		if f.Switch && phase.Name == rollout.StablePhase {
			phase.Pods.Canary, stillServing = size.Replicas, size.Replicas
		}
		f.Phases = append(f.Phases, forecastPhaseOf(phase, chosen.Routed))
		if templates := app.Settings.Analyses[i].Templates; len(chosen.Names) > 0 {
			f.Phases[i].Steps = stepsOf(phase.Rules, templates)
		} else if i == 0 {
			f.Templates = templates
		}
		extra := phase.Pods.Main + phase.Pods.Canary + phase.Pods.Control - size.Replicas
		if phase.Name == rollout.StablePhase {
			extra = surge + stillServing
		} else if chosen.Overprovision {
			stillServing = phase.Pods.Canary
		}
		if extra > f.Peak.ExtraPods || f.Peak.Phase == "" {
			f.Peak = peak{Phase: phase.Name, ExtraPods: extra}
		}
	}
	requests := podRequests(app.Deployment)
	f.Peak.ExtraCPU, f.Peak.ExtraMemory = times(*requests.Cpu(), f.Peak.ExtraPods), times(*requests.Memory(), f.Peak.ExtraPods)
	return f, nil
}

// Peak is the phase in which a release adds the most pods to the Deployment's own, and how many.
func Peak(app validate.App) (phase string, pods int, err error) {
	f, err := forecastOf(app)
	if err != nil {
		return "", 0, err
	}
	return f.Peak.Phase, f.Peak.ExtraPods, nil
}

func (f *forecast) route(spec *v1alpha1.Traffic) {
	f.Switch, f.preview = spec.Switch, spec.PreviewService
	f.nginx, f.alb = spec.Nginx != nil, spec.ALB != nil
	f.features, _ = policy.ReadTraffic(spec)
	var fields, titles []string
	unable := map[string][]string{}
	for _, router := range traffic.Routers(spec) {
		fields, titles = append(fields, router.Field), append(titles, router.Title)
		for field, lacks := range map[string]bool{
			"header": spec.Header != nil && !router.Matches, "cookie": spec.Cookie != nil && !router.Matches,
			"mirror": f.features.Mirror > 0 && !router.Mirrors, "stickyCookie": spec.StickyCookie != "" && !router.Sticks,
		} {
			if lacks {
				unable[field] = append(unable[field], router.Title)
			}
		}
	}
	f.Traffic, f.routers = cmp.Or(strings.Join(fields, ","), "switch"), titles
	for _, field := range slices.Sorted(maps.Keys(unable)) {
		f.Cautions = append(f.Cautions, fmt.Sprintf("traffic.%s does not apply to the requests that go through %s", field, strings.Join(unable[field], " or ")))
	}
	for _, route := range traffic.Routes(spec) {
		f.Routes = append(f.Routes, route.String())
	}
}

func (f *forecast) splitBy() string {
	switch len(f.routers) {
	case 0:
		return "The Services are switched from one version to the next, with no router"
	case 1:
		return f.routers[0] + " splits the traffic in " + strings.Join(f.Routes, ", ")
	}
	return strings.Join(f.routers, " and ") + " split the traffic in " + strings.Join(f.Routes, ", ")
}

// routerNotes say what the table cannot show.
func (f *forecast) routerNotes() (notes [][]string) {
	var early []string
	if header := f.features.Header; header.Name != "" {
		early = append(early, fmt.Sprintf("requests with the header %q", header.Name+": "+header.Value))
	}
	if cookie := f.features.Cookie; cookie.Name != "" {
		early = append(early, fmt.Sprintf("requests with the cookie %q", cookie.Name+"="+cookie.Value))
	}
	if f.features.Mirror > 0 {
		early = append(early, fmt.Sprintf("copies of %s of all requests", f.features.Mirror))
	}
	if len(early) > 0 {
		notes = append(notes, []string{"At 0%:", "the canary gets " + strings.Join(early, ", and ")})
	}
	if f.preview != "" {
		notes = append(notes, []string{"Preview:", "Service " + f.preview + " leads only to the canary during a rollout"})
	}
	if f.nginx {
		notes = append(notes, []string{"Services:", "in every phase they select only main's pods, and a canary Ingress sends traffic to the canary and the control"})
	} else if f.Phases[0].Percent == 0 && f.Phases[0].Weights != nil {
		notes = append(notes, []string{"Services:", "at 0% they select only main's pods, so that none of their callers reaches the canary"})
	}
	if f.alb {
		notes = append(notes, []string{"Start:", "the ALB first checks the new target groups, which takes two minutes or more"})
	}
	if f.features.StickyCookie != "" && f.alb {
		notes = append(notes, []string{"Sticky:", "the ALB's cookie keeps each client with one group, so only new clients reach the canary"})
	} else if f.features.StickyCookie != "" {
		notes = append(notes, []string{"Sticky:", "a cookie keeps each client with one group until the phase ends"})
	}
	if f.Switch {
		notes = append(notes, []string{"Switch:", "in stable the canary takes all the traffic at once, until main is updated"})
	}
	return notes
}

func stepsOf(rules rollout.Rules, templates []string) (steps []string) {
	for i, names := range [][]string{rules.Predeploy, rules.Verify, templates, rules.Postdeploy} {
		if len(names) > 0 {
			steps = append(steps, []string{"predeploy ", "verify ", "judge by ", "postdeploy "}[i]+strings.Join(names, ", "))
		}
	}
	switch {
	case rules.Manual:
		return append(steps, "wait for `haldane advance`")
	case rules.Soak > 0:
		return append(steps, "wait "+status.Span(rules.Soak))
	}
	return steps
}

func forecastPhaseOf(phase rollout.Phase, routed bool) forecastPhase {
	pods := phase.Pods
	p := forecastPhase{
		Name: phase.Name, Main: pods.Main, Canary: pods.Canary, Control: pods.Control,
		Percent: phase.Percent.Float(), Achieved: phase.Achieved.Float(),
	}
	if routed {
		main, canary, control := rollout.Split{Canary: pods.Canary > 0, Control: pods.Control > 0, Percent: phase.Percent}.Weights()
		p.Weights = &weights{main.Float(), canary.Float(), control.Float()}
	}
	return p
}

// podRequests is what the scheduler reserves for one of the Deployment's pods.
func podRequests(d *appsv1.Deployment) corev1.ResourceList {
	pod := &corev1.Pod{Spec: *d.Spec.Template.Spec.DeepCopy()}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			requestLimits(&containers[i].Resources, nil)
		}
	}
	if pod.Spec.Resources != nil {
		requestLimits(pod.Spec.Resources, podresources.AggregateContainerRequests(pod, podresources.PodResourcesOptions{}))
	}
	return podresources.PodRequests(pod, podresources.PodResourcesOptions{})
}

// requestLimits does what the API server does to a pod, but not to a template: a limit with no request is requested.
func requestLimits(r *corev1.ResourceRequirements, requestedWithin corev1.ResourceList) {
	if r.Requests == nil {
		r.Requests = corev1.ResourceList{}
	}
	for name, limit := range r.Limits {
		_, own := r.Requests[name]
		if _, inner := requestedWithin[name]; !own && !inner {
			r.Requests[name] = limit
		}
	}
}

func times(q resource.Quantity, n int) resource.Quantity {
	q = q.DeepCopy()
	q.Mul(int64(n))
	return q
}

func (f *forecast) write(w io.Writer, indent string) {
	rows := [][]string{{"PHASE", "ASKED", "EXPECTED", "MAIN", "CANARY", "CONTROL"}}
	if f.Phases[0].Weights != nil {
		rows[0] = append(rows[0], "WEIGHTS")
	}
	for _, p := range f.Phases {
		row := []string{p.Name, fmt.Sprintf("%g%%", p.Percent), fmt.Sprintf("%g%%", p.Achieved), strconv.Itoa(p.Main), strconv.Itoa(p.Canary), strconv.Itoa(p.Control)}
		if p.Weights != nil {
			row = append(row, p.Weights.String())
		}
		rows = append(rows, row)
	}
	Table(w, indent, rows)
	Say(w, "")
	var steps [][]string
	for _, p := range f.Phases {
		if len(p.Steps) > 0 {
			steps = append(steps, []string{p.Name + ":", strings.Join(p.Steps, "; ")})
		}
	}
	if len(steps) > 0 {
		Table(w, indent, steps)
		Say(w, "")
	}
	update := f.RollingUpdate
	notes := append(append(f.routerNotes(), f.timeNotes()...),
		[]string{"Peak:", f.Peak.String()},
		[]string{"Rolling update:", fmt.Sprintf("main has between %d and %d pods (maxUnavailable %d, maxSurge %d)",
			update.MinAvailable, update.MaxPods, update.MaxUnavailable, update.MaxSurge)},
	)
	for _, caution := range f.Cautions {
		notes = append(notes, []string{"Caution:", caution})
	}
	Table(w, indent, notes)
}

func (p peak) String() string {
	if p.ExtraPods == 0 {
		return "no extra pods"
	}
	text := Count(p.ExtraPods, "extra pod") + " in " + p.Phase
	if p.ExtraCPU.IsZero() && p.ExtraMemory.IsZero() {
		return text + "; the pods request no CPU or memory"
	}
	return fmt.Sprintf("%s, requesting %s CPU and %s of memory", text, &p.ExtraCPU, &p.ExtraMemory)
}
