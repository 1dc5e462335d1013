package cli

import (
	"fmt"
	"io"
	"strconv"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/pipeline"
	"github.com/haldane-dev/haldane/rollout/validate"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// pipedForecast stands in for a forecast where the pipeline picks the percentages.
type pipedForecast struct {
	Canary     string `json:"canary"`
	Deployment string `json:"deployment"`
	Replicas   int    `json:"replicas"`
	// Annotation is the one by which the groups ask for a percentage.
	Annotation string `json:"annotation"`
	// Phases holds only stable. Samples are some that the pipeline might ask for.
	Phases  []forecastPhase `json:"phases"`
	Samples []forecastPhase `json:"samples"`
}

func pipedForecastOf(app validate.App) pipedForecast {
	f := pipedForecast{
		Canary: app.Canary.Name, Deployment: app.Deployment.Name, Replicas: app.Replicas, Annotation: app.Settings.AnnotationPrefix + workload.PercentSuffix,
		Phases: []forecastPhase{{Name: rollout.StablePhase, Main: app.Replicas, Percent: 100, Achieved: 100}},
	}
	for _, percent := range []rollout.Percent{1_00, 5_00, 10_00, 25_00, pipeline.MostWithControl} {
		pods := pipeline.Pods(app.Replicas, percent)
		counts := rollout.Counts{Main: app.Replicas, Canary: pods, Control: pods}
		sample := rollout.Phase{Name: percent.PhaseName(), Percent: percent, Achieved: percent, Pods: counts}
		f.Samples = append(f.Samples, forecastPhaseOf(sample, true))
	}
	return f
}

func (f pipedForecast) describe(w io.Writer) {
	Say(w, "Your pipeline runs the canary and the control, so there are no phases, and the Deployment is not held.")
	Say(w, "Deployments %s and %s request a percentage with the annotation %s. For example:",
		workload.PipelineGroupName(f.Deployment, rollout.Canary), workload.PipelineGroupName(f.Deployment, rollout.Control), f.Annotation)
	Say(w, "")
	rows := [][]string{{"ASKED", "MAIN", "CANARY", "CONTROL", "WEIGHTS"}}
	for _, p := range f.Samples {
		rows = append(rows, []string{
			fmt.Sprintf("%g%%", p.Percent), strconv.Itoa(p.Main), strconv.Itoa(p.Canary), strconv.Itoa(p.Control), p.Weights.String(),
		})
	}
	Table(w, "", rows)
}
