package status

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/config/evidence"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/podconfig"
)

func configMap(name string) podconfig.Ref {
	return podconfig.Ref{Kind: podconfig.ConfigMap, Name: name}
}

func TestConfigIsComparedKeyByKey(t *testing.T) {
	secret, long := podconfig.Ref{Kind: podconfig.Secret, Name: "db"}, strings.Repeat("x", 5000)
	var lines []string
	for _, c := range ConfigChanges(Config{
		configMap("shop"):       {"app.yaml": "port: 80\npool: 10\nlog: info\n", "gone": "1", "same": "1", "logo": "\xff\x00", "json": long + "old"},
		configMap("flags-5t8k"): {"cart": "off"}, configMap("legacy"): {}, configMap("unread"): nil, secret: {"password": "hunter1"},
	}, Config{
		configMap("shop"):       {"app.yaml": "port: 80\npool: 1\nlog: info\n", "empty": "", "same": "1", "logo": "\xff\x00\x01", "json": long + "new"},
		configMap("flags-g7h2"): {"cart": "on"}, configMap("unread"): {"a": "b"}, secret: {"password": "hunter2"},
	}) {
		lines = append(lines, fmt.Sprintf("%s %s %s %s>%s", c.Verb, c.Object, c.Field, c.Before, c.After))
	}
	assert.Equal(t, []string{
		"changed ConfigMap flags-g7h2 cart off>on",
		"changed ConfigMap shop app.yaml pool: 10>pool: 1",
		"added ConfigMap shop empty >",
		"removed ConfigMap shop gone 1>",
		"changed ConfigMap shop json …" + long[:60] + "old>…" + long[:60] + "new",
		"changed ConfigMap shop logo (2 bytes of binary data)>(3 bytes of binary data)",
		"changed ConfigMap unread  >",
		"changed Secret db password >",
		"removed ConfigMap legacy  >",
	}, lines)
}

func changing(t *testing.T) (*v1alpha1.Rollout, []Change) {
	all := Ordered(append(ChangesBetween(
		template(t, `{metadata: {annotations: {checksum: a}}, spec: {containers: [{name: shop, image: "example.com/shop:1", env: [{name: KEY, value: old-key}]}]}}`),
		template(t, `{metadata: {annotations: {checksum: b}}, spec: {containers: [{name: shop, image: "example.com/shop:2", env: [{name: KEY, value: new-key}]}]}}`),
	), ConfigChanges(Config{configMap("shop"): {"colour": "blue"}}, Config{configMap("shop"): {"colour": "green"}})...))
	return &v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{Revision: "abc", Images: []string{"shop:2"}, Changes: Redact(all)}}, all
}

func TestOneLineNamesTheChangesAndNoValue(t *testing.T) {
	r, _ := changing(t)
	assert.Equal(t, "image shop:1 → shop:2; ConfigMap shop (colour); env (KEY); annotations", ChangeSummary(r))
	assert.Equal(t, "abc (shop:2, with changes to ConfigMap shop (colour); env (KEY))", Describe(r))
	assert.NotRegexp(t, "-key|green", fmt.Sprint(r))

	earlier := &v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{ConfigMaps: []string{"shop"}}}
	assert.Equal(t, "ConfigMap shop", ChangeSummary(earlier))
}

func TestEachViewerGetsWhatTheyCouldReadInKubernetes(t *testing.T) {
	r, all := changing(t)
	log := SavedLog{PodLogSpec: evidence.PodLogSpec{Containers: []evidence.Container{{Log: []string{"panic"}}}}}
	findings := Findings{rollout: r, changes: all, logs: []SavedLog{log}}
	values := map[string]string{"deployments/": "new-key", "configmaps/": "green", "pods/log": "panic"}
	for granted := range values {
		story := fmt.Sprint(findings.For(func(right Right) bool { return right.Resource+"/"+right.Subresource == granted }))
		for right, value := range values {
			assert.Equal(t, right == granted, strings.Contains(story, value), "with %s, %s", granted, value)
		}
	}
	assert.Contains(t, findings.For(Nobody).LogsWithheld, "get pods/log")
	assert.Contains(t, Findings{rollout: r, unread: errors.New("forbidden")}.For(func(Right) bool { return true }).LogsWithheld, "forbidden")
}
