package replicas

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/lab/internal/cluster"
	"github.com/haldane-dev/haldane/lab/internal/install"
	"github.com/haldane-dev/haldane/lab/internal/proxied"
	"github.com/haldane-dev/haldane/lab/internal/sample"
)

// team is one test's apps, in a namespace of their own.
type team struct {
	*testing.T
	lab       *install.Haldane
	options   install.Options
	namespace string
}

func (t *team) moveInto(namespace string) {
	t.namespace = namespace
	require.NoError(t, t.lab.CreateNamespace(t.Context(), namespace))
}

func (t *team) startDaemon(name string, args ...string) *proxied.Daemon {
	t.options.Args = append(args, "--watch-namespace="+t.namespace)
	daemon, err := proxied.Start(t.lab, "haldane-"+name, t.options)
	require.NoError(t, err)
	t.Cleanup(daemon.Close)
	return daemon
}

func (t *team) request(verb, group, resource, name string) *rest.Request {
	return t.lab.Client.CoreV1().RESTClient().Verb(verb).AbsPath("/apis", group, "namespaces", t.namespace, resource, name).
		SetHeader("Accept", "application/json").SetHeader("Content-Type", "application/json").WarningHandler(rest.NoWarnings{})
}

func (t *team) create(resource, object string) {
	t.Helper()
	require.NoError(t, t.request("POST", v1alpha1.APIVersion, resource, "").Body([]byte(object)).Do(t.Context()).Error())
}

func (t *team) patch(group, resource, name string, kind types.PatchType, patch string) {
	t.Helper()
	require.NoError(t, t.request("PATCH", group, resource, name).SetHeader("Content-Type", string(kind)).Body([]byte(patch)).Do(t.Context()).Error())
}

// manage starts workers of one pod, which nothing scrapes.
func (t *team) manage(team, policy string, names ...string) {
	for _, name := range names {
		worker := sample.App{Name: name, Namespace: t.namespace, Replicas: 1, Worker: true}.Deployment()
		worker.Spec.Template.Labels[cluster.Unscraped] = "true"
		body, err := json.Marshal(worker)
		require.NoError(t, err)
		require.NoError(t, t.request("POST", "apps/v1", "deployments", "").Body(body).Do(t.Context()).Error())
	}
	t.adopt(team, policy, names...)
}

func (t *team) adopt(team, policy string, names ...string) {
	labels := ""
	if team != "" {
		labels = fmt.Sprintf(`"team": %q`, team)
	}
	for _, name := range names {
		t.create("canaries", fmt.Sprintf(`{"apiVersion": "haldane.dev/v1alpha1", "kind": "Canary", "metadata": {"name": %q, "labels": {%s}},
			"spec": {"deployment": %[1]q, "controlUpTo": 0, %[3]s}}`, name, labels, policy))
	}
	for _, name := range names {
		t.says(name, "Approved")
	}
}

func (t *team) release(name string) { t.setImage(name, "shop:v2") }

func (t *team) setImage(name, image string) {
	t.patch("apps/v1", "deployments", name, types.JSONPatchType, `[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "`+image+`"}]`)
}

func (t *team) relabel(name, value string) {
	t.patch(v1alpha1.APIVersion, "canaries", name, types.MergePatchType, `{"metadata": {"labels": {"team": `+value+`}}}`)
}

func (t *team) steer(verb, name string) {
	t.Helper()
	var said bytes.Buffer
	command := cli.New("")
	command.SetOut(&said)
	command.SetErr(&said)
	command.SetArgs([]string{verb, name, "--kubeconfig=" + t.lab.Kubeconfig, "--namespace=" + t.namespace})
	require.Zero(t, cli.Run(t.Context(), command), &said)
}

func (t *team) until(what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(200 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waiting until %s", what)
	}
}

func (t *team) read(resource, name string, into any) {
	t.Helper()
	body, err := t.request("GET", v1alpha1.APIVersion, resource, name).DoRaw(t.Context())
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(body, into))
}

func (t *team) status(name string) v1alpha1.CanaryStatus {
	var canary v1alpha1.Canary
	t.read("canaries", name, &canary)
	return canary.Status
}

func (t *team) rollout(name string) (r v1alpha1.Rollout) {
	t.read("rollouts", t.status(name).Rollout, &r)
	return r
}

func (t *team) says(name, reason string) {
	t.Helper()
	t.until(name+" says "+reason, func() bool { return t.status(name).Reason == reason })
}

func (t *team) atGate(name, phase string) v1alpha1.Rollout {
	t.Helper()
	t.until(name+" waits in "+phase, func() bool { s := t.status(name); return s.Phase == phase && s.Reason == "WaitingForAdvance" })
	return t.rollout(name)
}

// carriedOn checks that neither the attempt nor its first phase was begun again.
func (t *team) carriedOn(before, after v1alpha1.Rollout) {
	t.Helper()
	assert.Equal(t, before.UID, after.UID)
	assert.Equal(t, before.Status.Phases[0].ServingAt, after.Status.Phases[0].ServingAt)
	assert.Equal(t, before.Status.Phases[0].ReplicaSets, after.Status.Phases[0].ReplicaSets)
}
