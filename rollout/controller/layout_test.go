package controller

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/traffic/backend"
)

func TestServicesThatSpreadRequestsUnevenly(t *testing.T) {
	for fields, want := range map[string]string{
		"spec: {sessionAffinity: None, internalTrafficPolicy: Cluster}":               "^$",
		"metadata: {annotations: {service.kubernetes.io/topology-mode: Disabled}}":    "^$",
		"metadata: {annotations: {service.kubernetes.io/topology-mode: Auto}}":        "topology-aware",
		"metadata: {annotations: {service.kubernetes.io/topology-aware-hints: auto}}": "topology-aware",
		"metadata: {labels: {istio.io/persistent-session: id}}":                       "sticky",
		"spec: {sessionAffinity: ClientIP}":                                           "sessionAffinity",
		"spec: {internalTrafficPolicy: Local}":                                        "internalTrafficPolicy",
		"spec: {trafficDistribution: PreferClose}":                                    "trafficDistribution",
		"spec: {clusterIP: None}":                                                     "headless",
	} {
		var s corev1.Service
		require.NoError(t, yaml.UnmarshalStrict([]byte(fields), &s))
		assert.Regexp(t, want, unevenSetting(&cluster.Service{Backend: backend.SettingsOf(s.Labels, s.Annotations, &s.Spec)}, true), fields)
	}
	assert.Empty(t, unevenSetting(&cluster.Service{Backend: backend.Settings{Headless: true}}, false))
}
