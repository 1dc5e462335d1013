package twin

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/lab/internal/kubelet"
	"github.com/haldane-dev/haldane/lab/internal/load"
	"github.com/haldane-dev/haldane/rollout/workload"
)

func at(second int64) time.Time { return time.Unix(second, 0) }

func drop(m *meter, second int64, requests int) {
	for range requests {
		m.observe(load.Request{Ended: at(second), Err: errors.New("the router answered 502")})
	}
}

func TestEachOperationIsHeldToWhatItIsEntitledTo(t *testing.T) {
	for _, c := range []struct {
		exposure      exposure
		managed, twin int
		tooMany       bool
	}{
		{ordinary, 0, 50, false}, {ordinary, 1, 50, true},
		{shared, 50 + rate, 50, false}, {shared, 51 + rate, 50, true},
		{groupsOnly, rate, 0, false}, {groupsOnly, rate + 1, 50, true},
		{unmended, 99, 0, false}, {lost, 99, 0, false},
	} {
		m := &meters{service: shop}
		drop(&m.managed, 10, c.managed)
		drop(&m.twin, 19, c.twin)
		// What the twin fails at another time buys nothing.
		drop(&m.twin, 9, 100)
		drop(&m.twin, 20, 100)
		counts, excess := compareRequests([]stretch{{"before", at(0), "other"}, {"it", at(10), c.exposure}, {"after", at(20), "other"}}, []*meters{m}, time.Second)
		assert.Equal(t, Failures{c.managed, c.twin}, counts[c.exposure], c)
		assert.Equal(t, c.tooMany, len(excess) > 0, c)
	}
}

func TestOnlyAPodsOwnErrorIsLeftOut(t *testing.T) {
	var m meter
	for _, status := range []int{200, 500, 503} {
		m.observe(load.Request{Ended: at(1), Answer: load.Answer{Status: status}})
	}
	drop(&m, 1, 1)
	assert.Len(t, m.failed(at(0), time.Time{}), 2)
}

func started(group target, v version) kubelet.Launch {
	labels := map[string]string{"version": v.label}
	if group != mainGroup {
		labels[workload.GroupLabel] = string(group)
	}
	return kubelet.Launch{
		Pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{
			{Image: "shop:" + v.image, Ports: []corev1.ContainerPort{{Name: v.portName, ContainerPort: v.port}}},
		}}},
		Env: map[string]string{secretKey: v.secret}, Volumes: map[string]map[string]string{"settings": {configKey: v.config}},
	}
}

func TestWhatWasNotApprovedIsFound(t *testing.T) {
	first := version{image: "v1", config: "c1", secret: "s1"}
	image, config, secret, both := first, first, first, first
	image.image, config.config, secret.secret, both.image, both.config = "v2", "c2", "s2", "v2", "c2"
	tracked, live := style{naming: checksum, hashedSecret: true}, style{naming: inPlace, use: folder}
	applying := func(v version) func(*approvals) { return func(a *approvals) { a.applying(v) } }
	// The pod is created with resource version 10.
	editedAt := func(resourceVersion string) func(*approvals) {
		return func(a *approvals) {
			a.sawEdit(edit{"1", "c1"})
			a.sawEdit(edit{resourceVersion, "c2"})
			a.sawPod("", "10")
		}
	}
	promoted := func(a *approvals) { a.approve(image); a.rests(image) }
	for name, c := range map[string]struct {
		style  style
		before func(*approvals)
		group  target
		runs   version
		found  bool
	}{
		"the approved version":           {tracked, applying(both), mainGroup, first, false},
		"a canary":                       {tracked, applying(both), canaryGroup, both, false},
		"a held image":                   {tracked, applying(image), mainGroup, image, true},
		"held config":                    {tracked, applying(config), mainGroup, config, true},
		"held config in the control":     {tracked, editedAt("11"), controlGroup, config, true},
		"a held Secret":                  {tracked, applying(secret), mainGroup, secret, true},
		"a Secret edited in place":       {live, applying(secret), mainGroup, secret, false},
		"live config":                    {live, applying(config), mainGroup, config, false},
		"config that came with an image": {live, applying(both), mainGroup, config, true},
		"a pod from before an edit":      {tracked, editedAt("11"), mainGroup, config, false},
		"a held image in such a pod":     {tracked, editedAt("11"), mainGroup, both, true},
		"a pod from just after the edit": {tracked, editedAt("9"), mainGroup, config, true},
		"a promoted version":             {tracked, promoted, mainGroup, image, false},
		"an older version":               {tracked, promoted, mainGroup, first, true},
		"a return to it":                 {tracked, func(a *approvals) { promoted(a); a.applying(first) }, mainGroup, first, false},
	} {
		a := newApprovals(c.style, first)
		c.before(a)
		a.sawStart(started(c.group, c.runs), at(10))
		_, _, unapproved := a.verdict()
		assert.Equal(t, c.found, len(unapproved) > 0, name)
	}
}

func TestWhatIsNotAsAppliedIsFound(t *testing.T) {
	objects := func(namespace string, manifests ...string) (all []*object) {
		for _, manifest := range manifests {
			o := parse("{apiVersion: v1, %s}", manifest)[0]
			o.SetNamespace(namespace)
			all = append(all, o)
		}
		return all
	}
	const (
		pod     = "kind: Pod, metadata: {name: a}, spec: {volumes: [{configMap: {name: settings}}]}"
		history = "kind: ReplicaSet, metadata: {name: old}, spec: {template: {spec: {volumes: [{configMap: {name: settings-c2-errors}}]}}}"
	)
	twin := objects("plain", pod, "kind: Deployment, metadata: {name: shop}", "kind: ConfigMap, metadata: {name: settings}, data: {a: b}",
		"kind: Service, metadata: {name: shop}, spec: {clusterIP: 10.0.0.1, externalName: plain.test}")
	assert.Empty(t, differences(objects("managed", pod, history,
		"kind: Deployment, metadata: {name: shop, labels: {haldane.dev/managed: 'true'}, annotations: {haldane.dev/state: Stable}}",
		"kind: ConfigMap, metadata: {name: settings}, data: {a: b}", "kind: Service, metadata: {name: shop}, spec: {clusterIP: 10.0.0.2, externalName: managed.test}",
	), twin))

	found := differences(objects("managed", strings.Replace(pod, "settings", "copy", 1), strings.Replace(history, "-c2-errors", "-8f3a", 1),
		"kind: ReplicaSet, metadata: {name: group, labels: {haldane.dev/group: canary}}", "kind: Deployment, metadata: {name: shop}, spec: {paused: true}",
		"kind: ConfigMap, metadata: {name: copy}", "kind: Service, metadata: {name: shop, annotations: {haldane.dev/bridge: x}}, spec: {externalName: managed.test}",
	), twin)
	assert.Regexp(t, `^ConfigMap copy is left\nDeployment shop is .*paused.*\nService shop is .*bridge.*\nthe list of pods is .*copy.*\n`+
		`ConfigMap settings is missing\nReplicaSet old is left.*\nReplicaSet group is left.*$`, strings.Join(found, "\n"))
}

func TestEveryTargetCanBeMissed(t *testing.T) {
	sound := Report{Results: []*Result{{Requests: 1, Starts: 1}}}
	assert.Empty(t, sound.Print(io.Discard, 1))
	assert.Equal(t, []string{"twin sequences passed"}, sound.Print(io.Discard, 2))

	one := []string{"one"}
	broken := Report{Results: []*Result{{Name: "twin-7", Story: []string{"style", "1. apply"}, Excess: one, Unapproved: one, Different: one, Err: errors.New("stuck")}}}
	var out strings.Builder
	assert.Len(t, broken.Print(&out, 1), 7)
	assert.Regexp(t, `(?s)1\. apply.*--only '\^twin-7\$'.*sequences stuck +0 +1 MISSED\n$`, out.String())
}
