package policy

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// CanaryArguments returns the arguments that one of a Canary's analyses gives, with its namespace,
// its Deployment's name and, if it has a router, its groups' Services as ambient ones.
func CanaryArguments(canary *v1alpha1.Canary, analysis v1alpha1.PhaseAnalysis) template.Arguments {
	args := template.Arguments{Given: analysis.Args, Ambient: map[string]string{
		"namespace": cmp.Or(canary.Namespace, metav1.NamespaceDefault), "deployment": canary.Spec.Deployment,
	}}
	if canary.Spec.Traffic != nil {
		for _, role := range []string{"canary", "control", "main"} {
			args.Ambient[role+"Service"] = workload.GroupName(cmp.Or(canary.Spec.Service, canary.Spec.Deployment), role)
		}
		// nginx's Ingress goes on naming the user's Service. Only Traefik's series have main's own.
		if spec := canary.Spec.Traffic; spec.Nginx != nil && spec.Traefik == nil && spec.GatewayAPI == nil {
			args.Ambient["mainService"] = cmp.Or(canary.Spec.Service, canary.Spec.Deployment)
		}
	}
	return args
}
