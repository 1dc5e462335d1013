package e2e

import (
	"fmt"

	"github.com/stretchr/testify/assert"
)

func helmHooksAreTreatedAsHelmWould(a *app) {
	hook := func(kind, name, events, fields string) string {
		return fmt.Sprintf("---\n# Source: shop/templates/%s.yaml\n{apiVersion: v1, kind: %s, metadata: {name: %[1]s, annotations: {helm.sh/hook: %[3]q}}, %[4]s}\n", name, kind, events, fields)
	}
	const pod = "spec: {restartPolicy: Never, containers: [{name: c, image: busybox}]}"
	chart := func(password string) string {
		return a.shop.Manifests() + canary("phases: [{name: stable, percent: 100}]") + hook("Pod", "test", "test", pod) +
			hook("Secret", "password", "pre-install", "stringData: {key: "+password+"}")
	}
	assert.Contains(a, a.push(2, chart("a")+hook("Pod", "seed", "post-install", pod)), "it is a Helm hook that runs a pod")
	assert.Contains(a, a.push(0, chart("a"), "--wait"), "Pod test is skipped")

	// An upgrade runs no install hook, and keeps what one made.
	a.push(0, chart("b")+hook("Pod", "seed", "post-install", pod), "--wait")
	assert.Equal(a, "YQ==", a.kubectl("get", "secret", "password", "--output=jsonpath={.data.key}"))
	assert.NotRegexp(a, `pod/(test|seed)`, a.kubectl("get", "pods", "--output=name"))
}
