package jobs

import (
	"encoding/json"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/groups"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/record"
)

// facts is what a job is told: as its environment, or as a webhook's body.
type facts struct {
	Namespace  string       `json:"namespace"`
	Deployment string       `json:"deployment"`
	Rollout    string       `json:"rollout"`
	Revision   string       `json:"revision"`
	Release    string       `json:"release,omitempty"`
	Phase      string       `json:"phase"`
	Percent    float64      `json:"percent"`
	Hook       rollout.Hook `json:"hook"`
	Job        string       `json:"job"`
	Services   struct {
		All     string `json:"all,omitempty"`
		Main    string `json:"main,omitempty"`
		Canary  string `json:"canary,omitempty"`
		Control string `json:"control,omitempty"`
	} `json:"services"`
}

func factsOf(a *cluster.App, run rollout.Run) facts {
	state := record.Load(a.Latest())
	phase := state.Phases[state.Phase]
	f := facts{
		Namespace: a.Namespace, Deployment: a.Name, Rollout: a.Latest().Name, Revision: state.Revision.Name,
		Phase: phase.Name, Percent: phase.Percent.Float(), Hook: run.Hook, Job: run.Job,
	}
	if a.Release != nil {
		f.Release = a.Release.Spec.Name
	}
	if a.Service == nil {
		return f
	}
	services := groups.ServicesOf(a, policy.Routing{})
	f.Services.All, f.Services.Main = services.Users, services.Users
	if phase.Name == rollout.StablePhase || a.Settings.Policy.ManifestsOnly {
		return f
	}
	f.Services.Canary = services.Name(rollout.Canary)
	if groups.Selector(a, cluster.MainRole) != nil {
		f.Services.Main = services.Name(cluster.MainRole)
	}
	if phase.Pods.Control > 0 {
		f.Services.Control = services.Name(rollout.Control)
	}
	return f
}

// with lays a job's own body over the facts. Raw values keep a large number exact.
func (f facts) with(body *runtime.RawExtension) any {
	if body == nil {
		return f
	}
	var fields map[string]json.RawMessage
	own, _ := json.Marshal(f) // text and numbers always encode
	for _, text := range [][]byte{own, body.Raw} {
		_ = json.Unmarshal(text, &fields) // validation has checked that the body is a map
	}
	return fields
}

func (f facts) environment() (variables []corev1.EnvVar) {
	for _, v := range [][2]string{
		{"NAMESPACE", f.Namespace}, {"DEPLOYMENT", f.Deployment}, {"ROLLOUT", f.Rollout}, {"REVISION", f.Revision}, {"RELEASE", f.Release},
		{"PHASE", f.Phase}, {"PERCENT", strconv.FormatFloat(f.Percent, 'f', -1, 64)}, {"HOOK", string(f.Hook)}, {"JOB", f.Job},
		{"SERVICE", f.Services.All}, {"MAIN_SERVICE", f.Services.Main}, {"CANARY_SERVICE", f.Services.Canary}, {"CONTROL_SERVICE", f.Services.Control},
	} {
		variables = append(variables, corev1.EnvVar{Name: "HALDANE_" + v[0], Value: v[1]})
	}
	return variables
}
