package clouddeploy

import (
	"fmt"
	"slices"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

// maxStages is far above real use.
const maxStages = 50

// Pipeline is a DeliveryPipeline.
type Pipeline struct {
	Name      string
	Suspended bool
	Stages    []*Stage
}

// Stage is a target with its strategy.
type Stage struct {
	Pipeline, Target string
	Profiles         []string
	// Phases ends with stable.
	Phases []Phase
	// Deployment is empty where the strategy names none.
	Deployment string
	// At is where the stage was written.
	At *document.Value
	// Obstacles name what is not supported, and cannot be done without.
	Obstacles []document.Fault

	parameters []parameterSet
	// traffic holds the Canary's fields that the runtimeConfig settles.
	traffic v1alpha1.CanarySpec
}

type parameterSet struct{ values, labels map[string]string }

// Phase is one step of a stage.
type Phase struct {
	Name     string
	Profiles []string

	percent                       int
	predeploy, verify, postdeploy hook
	// gate is set where an Automation advances the phase.
	gate string
}

// hook is the jobs of one kind.
type hook struct {
	at *document.Value
	// tests stands for all of Skaffold's verify, and actions names some of its customActions.
	tests   bool
	actions []string
	tasks   []action
}

func (c *Config) readPipeline(root *document.Value) {
	root.Only("apiVersion", "kind", "metadata", "description", "suspended", "serialPipeline")
	root.Get("serialPipeline").Only("stages")
	p := &Pipeline{Name: label(root.Get("metadata", "name"), "pipeline"), Suspended: root.Get("suspended").Bool()}
	c.claimName(root)
	stages := root.Get("serialPipeline", "stages")
	if count := len(stages.Items()); count == 0 || count > maxStages {
		stages.Fail("must list from 1 to %d stages, such as [{targetId: staging}]", maxStages)
		return
	}
	for _, at := range stages.Items() {
		stage := c.readStage(at, p.Name)
		if slices.ContainsFunc(p.Stages, func(other *Stage) bool { return other.Target == stage.Target }) {
			at.Get("targetId").Fail("is already used by an earlier stage; a pipeline can use each target only once")
		}
		p.Stages = append(p.Stages, stage)
	}
	c.Pipelines = append(c.Pipelines, p)
}

func (c *Config) readStage(at *document.Value, pipeline string) *Stage {
	at.Only("targetId", "profiles", "strategy", "deployParameters")
	s := &Stage{Pipeline: pipeline, Target: label(at.Get("targetId"), "target"), Profiles: names(at.Get("profiles")), At: at}
	for _, set := range at.Get("deployParameters").Items() {
		set.Only("values", "matchTargetLabels")
		s.parameters = append(s.parameters, parameterSet{pairs(set.Get("values")), pairs(set.Get("matchTargetLabels"))})
	}
	at.Get("strategy").Only("standard", "canary")
	standard, canary := at.Get("strategy", "standard"), at.Get("strategy", "canary")
	automated, custom := canary.Get("canaryDeployment"), canary.Get("customCanaryDeployment")
	canary.Only("runtimeConfig", "canaryDeployment", "customCanaryDeployment")
	switch {
	case !canary.Exists():
		standard.Only("verify", "predeploy", "postdeploy", "analysis")
		s.Phases = []Phase{c.readJobs(s, standard, Phase{Name: rollout.StablePhase, percent: 100})}
	case standard.Exists():
		standard.Fail("cannot be used with canary; keep one of the two")
	case automated.Exists() == custom.Exists():
		canary.Fail("needs either canaryDeployment or customCanaryDeployment")
	case automated.Exists() && !canary.Get("runtimeConfig").Exists():
		canary.Get("runtimeConfig").Fail("is missing; canaryDeployment needs it in order to split the traffic")
	case automated.Exists():
		c.readRuntime(s, canary.Get("runtimeConfig"))
		c.readPercentages(s, automated)
	default:
		c.readRuntime(s, canary.Get("runtimeConfig"))
		c.readPhaseConfigs(s, custom)
	}
	return s
}

// obstruct names a field that a release cannot leave out without being less safe than its author meant.
func (c *Config) obstruct(s *Stage, at *document.Value, instead string) {
	if c.ignore(at, instead); at.Exists() {
		s.Obstacles = append(s.Obstacles, c.Unsupported[len(c.Unsupported)-1])
	}
}

func (c *Config) readRuntime(s *Stage, at *document.Value) {
	at.Only("kubernetes", "cloudRun")
	at.Get("kubernetes").Only("serviceNetworking", "gatewayServiceMesh")
	byPods, byRoute := at.Get("kubernetes", "serviceNetworking"), at.Get("kubernetes", "gatewayServiceMesh")
	chosen := byPods
	switch {
	case !at.Exists() || at.Get("cloudRun").Exists():
		c.obstruct(s, at.Get("cloudRun"), "Haldane deploys only to Kubernetes")
		s.traffic.ManifestsOnly = true
		return
	case byPods.Exists() == byRoute.Exists():
		at.Get("kubernetes").Fail("needs either serviceNetworking or gatewayServiceMesh")
		return
	case byPods.Exists():
		byPods.Only("service", "deployment", "podSelectorLabel", "disablePodOverprovisioning")
		if byPods.Get("disablePodOverprovisioning").Bool() {
			s.traffic.Overprovision = new(false)
		}
	default:
		chosen = byRoute
		byRoute.Only("httpRoute", "service", "deployment", "podSelectorLabel", "routeUpdateWaitTime", "stableCutbackDuration", "routeDestinations")
		s.traffic.Traffic = &v1alpha1.Traffic{
			GatewayAPI: &v1alpha1.GatewayAPI{HTTPRoute: required(byRoute.Get("httpRoute"), "HTTPRoute")},
			DrainDelay: v1alpha1.Duration(byRoute.Get("routeUpdateWaitTime").Text()),
		}
		c.ignore(byRoute.Get("stableCutbackDuration"), "the route returns to the Service at once, while the canary still serves")
		c.obstruct(s, byRoute.Get("routeDestinations"), "the route must be in the target's own cluster")
	}
	s.Deployment, s.traffic.Service = required(chosen.Get("deployment"), "Deployment"), required(chosen.Get("service"), "Service")
	s.traffic.PodSelectorLabel = chosen.Get("podSelectorLabel").Text()
}

func required(at *document.Value, kind string) string {
	if at.Text() == "" {
		at.Fail("must name the %s", kind)
	}
	return at.Text()
}

// readPercentages verifies in every phase, with predeploy only in the first and postdeploy only in stable, as Cloud Deploy does.
func (c *Config) readPercentages(s *Stage, at *document.Value) {
	at.Only("percentages", "verify", "predeploy", "postdeploy", "analysis")
	jobs, list := c.readJobs(s, at, Phase{}), at.Get("percentages")
	if len(list.Items()) == 0 {
		list.Fail("must list the canary's share in each phase, such as [25, 50]")
	}
	for _, item := range list.Items() {
		if item.Number() == 100 {
			item.Fail("must be below 100; leave it out, because the stable phase always follows")
			continue
		}
		percent := s.nextPercentage(item)
		s.Phases = append(s.Phases, Phase{Name: fmt.Sprint("canary-", percent), percent: percent, verify: jobs.verify})
	}
	s.Phases = append(s.Phases, Phase{Name: rollout.StablePhase, percent: 100, verify: jobs.verify, postdeploy: jobs.postdeploy})
	s.Phases[0].predeploy = jobs.predeploy
}

func (s *Stage) nextPercentage(at *document.Value) int {
	percent := at.Int(0, 100)
	if !at.Exists() {
		at.Fail("is missing; give the phase a whole percentage")
	} else if last := len(s.Phases) - 1; last >= 0 && percent <= s.Phases[last].percent {
		at.Fail("must be above the %d before it; list the percentages once each, in ascending order", s.Phases[last].percent)
	}
	return percent
}

func (c *Config) readPhaseConfigs(s *Stage, at *document.Value) {
	at.Only("phaseConfigs")
	list := at.Get("phaseConfigs")
	for _, item := range list.Items() {
		item.Only("phaseId", "percentage", "profiles", "verify", "predeploy", "postdeploy", "analysis")
		phase := Phase{Name: label(item.Get("phaseId"), "phase"), percent: s.nextPercentage(item.Get("percentage")), Profiles: names(item.Get("profiles"))}
		if slices.ContainsFunc(s.Phases, func(other Phase) bool { return other.Name == phase.Name }) {
			item.Get("phaseId").Fail("is already used by an earlier phase; use a different one for each phase")
		}
		s.Phases = append(s.Phases, c.readJobs(s, item, phase))
	}
	if last := len(s.Phases) - 1; last < 0 || s.Phases[last].Name != rollout.StablePhase || s.Phases[last].percent != 100 {
		list.Fail("must end with {phaseId: stable, percentage: 100}")
		s.Phases = nil
	}
}

func (c *Config) readJobs(s *Stage, at *document.Value, phase Phase) Phase {
	c.obstruct(s, at.Get("analysis"), "give the Canary an analysis, in the manifests or in the cluster")
	if verify := at.Get("verify"); verify.IsMap() {
		verify.Only("tasks")
		phase.verify = hook{at: verify, tasks: readTasks(verify)}
	} else {
		phase.verify = hook{at: verify, tests: verify.Bool()}
	}
	for key, into := range map[string]*hook{"predeploy": &phase.predeploy, "postdeploy": &phase.postdeploy} {
		jobs := at.Get(key)
		jobs.Only("actions", "tasks")
		*into = hook{at: jobs, actions: names(jobs.Get("actions")), tasks: readTasks(jobs)}
	}
	return phase
}

func readTasks(jobs *document.Value) (tasks []action) {
	for i, task := range jobs.Get("tasks").Items() {
		task.Only("type", "image", "command", "args", "env")
		if kind := task.Get("type"); kind.Exists() && kind.Text() != "container" {
			kind.Fail("must be container")
		}
		tasks = append(tasks, action{name: fmt.Sprint(jobs.Key(), "-", i+1), containers: []any{readContainer(task, "task")}})
	}
	return tasks
}
