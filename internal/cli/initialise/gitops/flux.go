package gitops

// The labels that Flux puts on what it applies.
const (
	kustomizationLabel = "kustomize.toolkit.fluxcd.io/name"
	helmReleaseLabel   = "helm.toolkit.fluxcd.io/name"
)

// ByHelmRelease reports whether Flux's Helm applies the Deployment with these labels.
func ByHelmRelease(labels map[string]string) bool { return labels[helmReleaseLabel] != "" }

// WaitAdvice keeps Flux from waiting out a rollout, which takes one of its four workers, and holds back a revert.
// It is empty unless Flux applies the Deployment with these labels.
func WaitAdvice(labels map[string]string) string {
	switch {
	case ByHelmRelease(labels):
		return `# In the HelmRelease. Otherwise Flux takes a rollout that outlasts its timeout for a failed upgrade.
spec:
  upgrade: {disableWait: true}
`
	case labels[kustomizationLabel] != "":
		return `# In the Kustomization, if it has wait or healthChecks. It then looks again and again, until the rollout has ended.
spec:
  timeout: 1m
  retryInterval: 2m
`
	}
	return ""
}
