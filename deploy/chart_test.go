package deploy

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/lab/tools"
)

var update = flag.Bool("update", false, "rewrite haldane.yaml")

func render(t *testing.T, flags ...string) (string, error) {
	helm := exec.CommandContext(t.Context(), tools.Require(t, "helm"),
		append([]string{"template", "haldane", "chart", "--namespace=haldane-system", "--values=haldane.values.yaml"}, flags...)...)
	helm.Env = []string{"HOME=" + t.TempDir()}
	text, err := helm.CombinedOutput()
	return string(text), err
}

func TestThePlainManifestIsCurrent(t *testing.T) {
	want, err := render(t, "--no-hooks")
	require.NoError(t, err, want)
	want = "# Rendered from deploy/chart by `make generate`. Name your image and your Prometheus, then apply it with --server-side.\n" + want
	if *update {
		require.NoError(t, os.WriteFile("haldane.yaml", []byte(want), 0o644))
	}
	got, err := os.ReadFile("haldane.yaml")
	require.NoError(t, err)
	assert.True(t, want == string(got), "haldane.yaml is not what the chart renders; run `make generate`")
}

type rule struct{ APIGroups, Resources, ResourceNames, Verbs []string }

type object struct {
	Kind     string
	Metadata struct{ Name, Namespace string }
	Rules    []rule
	Subjects []struct{ Kind, Name string }
	Webhooks []struct {
		Name              string
		Rules             []rule
		NamespaceSelector struct{ MatchLabels map[string]string }
	}
}

func objects(t *testing.T, values string) (all []object) {
	text, err := render(t, "--set=crds=false,"+values)
	require.NoError(t, err, text)
	for document := range strings.SplitSeq(text, "\n---\n") {
		var o object
		require.NoError(t, yaml.Unmarshal([]byte(document), &o))
		all = append(all, o)
	}
	return all
}

// access lists, as NAMESPACE/NAME, where a resource can be read or is sent to a webhook. Empty parts mean any.
func access(all []object, resource string) (where []string) {
	for _, o := range all {
		for _, r := range o.Rules {
			if strings.HasPrefix(o.Metadata.Name, "haldane-daemon") || strings.HasPrefix(o.Metadata.Name, "haldane-secret") || o.Metadata.Name == "haldane-withdraw" {
				if slices.Contains(r.Resources, resource) && (slices.Contains(r.Verbs, "get") || slices.Contains(r.Verbs, "list")) {
					where = append(where, o.Metadata.Namespace+"/"+strings.Join(r.ResourceNames, ","))
				}
			}
		}
		for _, webhook := range o.Webhooks {
			if slices.ContainsFunc(webhook.Rules, func(r rule) bool { return slices.Contains(r.Resources, resource) }) {
				where = append(where, "webhook in "+webhook.NamespaceSelector.MatchLabels["kubernetes.io/metadata.name"]+"/")
			}
		}
	}
	slices.Sort(where)
	return slices.Compact(where)
}

func TestSecretsAreReadOnlyWhereNeeded(t *testing.T) {
	const own = "haldane-system/haldane-webhook"
	assert.Equal(t, []string{own}, access(objects(t, "keepPrunedSecrets=false"), "secrets"))
	assert.Equal(t, []string{"/", own, "webhook in /"}, access(objects(t, "replicas=2"), "secrets"))
	assert.Equal(t, []string{own, "metrics/datadog"}, access(objects(t, "keepPrunedSecrets=false,providerSecrets[0].namespace=metrics,providerSecrets[0].name=datadog"), "secrets"))

	releasing := objects(t, "releases.enabled=true,releases.extraRules[0].apiGroups={keda.sh},releases.extraRules[0].resources={scaledobjects},releases.extraRules[0].verbs={get}")
	assert.Equal(t, []string{"/", own, "webhook in /"}, access(releasing, "secrets"))
	assert.Equal(t, []string{"/"}, access(releasing, "scaledobjects"))
}

func TestObservingAloneWritesNoWorkloadAndHasNoWebhook(t *testing.T) {
	all := objects(t, "observeOnly=true")
	assert.Empty(t, access(all, "secrets"))
	assert.Equal(t, []string{"/"}, access(all, "deployments"))
	for _, o := range all {
		assert.Empty(t, o.Webhooks)
		assert.NotEqual(t, "Job", o.Kind)
		if !strings.HasPrefix(o.Metadata.Name, "haldane-daemon") || o.Metadata.Namespace != "" {
			continue
		}
		for _, r := range o.Rules {
			if !strings.HasSuffix(r.APIGroups[0], "haldane.dev") && r.Resources[0] != "events" {
				assert.Subset(t, []string{"get", "list", "watch"}, r.Verbs, "%v", r.Resources)
			}
		}
	}
}

func TestOneNamespaceBoundsRightsAndWebhooks(t *testing.T) {
	all := objects(t, "watchNamespace=shop,releases.enabled=true")
	assert.Equal(t, []string{"shop/", "webhook in shop/"}, access(all, "deployments"))
	assert.Equal(t, []string{"shop/", "webhook in shop/"}, access(all, "canaries"))
	assert.Equal(t, []string{"haldane-system/haldane-webhook", "shop/", "webhook in shop/"}, access(all, "secrets"))
}

func TestEveryUserCanTellThatTheDaemonIsDown(t *testing.T) {
	granted := func(values string) (all []string) {
		for _, o := range objects(t, values) {
			if o.Metadata.Name == "haldane-lease-reader" && o.Metadata.Namespace == "haldane-system" {
				all = append(all, fmt.Sprint(o.Rules, o.Subjects))
			}
		}
		return all
	}
	assert.Equal(t, []string{"[{[coordination.k8s.io] [leases] [haldane] [get]}] []", "[] [{Group system:authenticated}]"}, granted("replicas=2"))
	assert.Equal(t, []string{"[{[coordination.k8s.io] [leases] [] [list]}] []", "[] [{Group sre}]"}, granted("shards={team,!team},leaseReaders={sre}"))
	assert.Empty(t, granted("leaseReaders=null"))
}

func TestOptionalObjects(t *testing.T) {
	has := func(all []object, kind string) bool {
		return slices.ContainsFunc(all, func(o object) bool { return o.Kind == kind })
	}
	usual, other := objects(t, "replicas=2"), objects(t, "replicas=1,serviceMonitor.enabled=true,withdrawOnUninstall=false")
	for kind, byDefault := range map[string]bool{"PodDisruptionBudget": true, "Job": true, "ServiceMonitor": false} {
		assert.Equal(t, byDefault, has(usual, kind), kind)
		assert.Equal(t, !byDefault, has(other, kind), kind)
	}
}

func TestBadValuesAreRefused(t *testing.T) {
	for values, complaint := range map[string]string{
		"prometheusURL=http://prometheus:9090": "prometheusURL",
		"prometheus=prometheus:9090":           "does not match pattern",
		"image.repository=":                    "name the image",
		"api.expose=true":                      "api.tokenSecret",
	} {
		said, err := render(t, "--set="+values)
		assert.Error(t, err, values)
		assert.Contains(t, said, complaint)
	}
}

// The daemon asks only as it starts whether it may watch Secrets.
func TestGrantingSecretsReplacesTheDaemonsPods(t *testing.T) {
	without, err := render(t, "--show-only=templates/daemon.yaml", "--set=keepPrunedSecrets=false")
	require.NoError(t, err, without)
	with, err := render(t, "--show-only=templates/daemon.yaml", "--set=keepPrunedSecrets=true")
	require.NoError(t, err, with)
	assert.NotEqual(t, without, with)
}

func TestTheTLSFlagsNameFilesOfTheSecret(t *testing.T) {
	text, err := render(t, "--show-only=templates/daemon.yaml", "--set=api.tlsSecret=console")
	require.NoError(t, err, text)
	documents := strings.Split(text, "\n---\n")
	var daemon appsv1.Deployment
	require.NoError(t, yaml.UnmarshalStrict([]byte(documents[slices.IndexFunc(documents, func(d string) bool { return strings.Contains(d, "kind: Deployment") })]), &daemon))
	pod := daemon.Spec.Template.Spec
	require.Len(t, pod.Volumes, 1)
	require.Len(t, pod.Containers[0].VolumeMounts, 1)
	volume, mount := pod.Volumes[0], pod.Containers[0].VolumeMounts[0]
	assert.Equal(t, []string{"console", volume.Name}, []string{volume.Secret.SecretName, mount.Name})
	assert.Empty(t, mount.SubPath, "a renewed certificate would not reach the pod")
	assert.Subset(t, pod.Containers[0].Args, []string{
		"--tls-cert-file=" + mount.MountPath + "/" + corev1.TLSCertKey, "--tls-key-file=" + mount.MountPath + "/" + corev1.TLSPrivateKeyKey,
	})

	text, err = render(t, "--show-only=templates/daemon.yaml")
	require.NoError(t, err, text)
	assert.NotContains(t, text, "--tls-")
}
