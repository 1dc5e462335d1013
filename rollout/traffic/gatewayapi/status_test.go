package gatewayapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/gatewayapi"
)

// parent spells each condition as "type status observedGeneration".
func parent(ref string, conditions ...string) string {
	for i, condition := range conditions {
		f := strings.Fields(condition)
		conditions[i] = fmt.Sprintf("{type: %s, status: %q, observedGeneration: %s, reason: Why, message: because}", f[0], f[1], f[2])
	}
	return fmt.Sprintf("{parentRef: {%s}, conditions: [%s]},", ref, strings.Join(conditions, ", "))
}

func TestStatus(t *testing.T) {
	const a, b = "name: a", "name: b, sectionName: web"
	good := parent(b, "Accepted True 7", "ResolvedRefs True 7")
	for name, c := range map[string]struct {
		parents string
		answer  rollout.RouterAnswer
		message string
	}{
		"none":                    {"", rollout.RouterSilent, ""},
		"all":                     {good + parent(a, "Accepted True 7", "Programmed False 1"), rollout.RouterAccepted, ""},
		"defaults spelled out":    {good + parent(a+", namespace: prod, kind: Gateway, group: gateway.networking.k8s.io", "Accepted True 7"), rollout.RouterAccepted, ""},
		"one never answers":       {good, rollout.RouterSilent, ""},
		"no generation":           {good + parent(a, "Accepted True 0"), rollout.RouterSilent, ""},
		"one is behind":           {good + parent(a, "Accepted True 7", "ResolvedRefs True 6"), rollout.RouterPending, ""},
		"an old refusal":          {good + parent(a, "Accepted False 6"), rollout.RouterPending, ""},
		"undecided":               {good + parent(a, "Accepted Unknown 7"), rollout.RouterPending, ""},
		"only references":         {good + parent(a, "ResolvedRefs True 7"), rollout.RouterPending, ""},
		"a second controller":     {good + parent(a, "Accepted True 7") + parent(a, "Accepted True 6"), rollout.RouterPending, ""},
		"not accepted":            {good + parent(a, "Accepted False 7"), rollout.RouterRefused, "Gateway a reports Accepted=False (Why): because"},
		"a missing backend":       {parent(a, "Accepted True 6") + parent(b, "Accepted True 7", "ResolvedRefs False 7"), rollout.RouterRefused, "Gateway b reports ResolvedRefs=False (Why): because"},
		"rules dropped":           {good + parent(a, "Accepted True 7", "PartiallyInvalid True 7"), rollout.RouterRefused, "Gateway a reports PartiallyInvalid=True (Why): because"},
		"rules dropped earlier":   {good + parent(a, "Accepted True 7", "PartiallyInvalid True 6"), rollout.RouterAccepted, ""},
		"former parents are deaf": {good + parent(a, "Accepted True 7") + parent("name: b", "Accepted False 7") + parent(a+", namespace: test", "Accepted True 1"), rollout.RouterAccepted, ""},
	} {
		t.Run(name, func(t *testing.T) {
			route := &unstructured.Unstructured{}
			require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, "{kind: HTTPRoute, metadata: {namespace: prod, generation: 7}, "+
				"spec: {parentRefs: [{%s}, {%s}]}, status: {parents: [%s]}}", a, b, c.parents), route))
			assert.Equal(t, rollout.RouterStatus{Answer: c.answer, Message: c.message}, gatewayapi.Router(gatewayapi.HTTPRoute).Status(route))
		})
	}
}

func TestEachCloudsGatewayGetsTimeToCheckANewBackend(t *testing.T) {
	for _, controller := range []string{
		"networking.gke.io/gateway", "gateway.k8s.aws/alb", "application-networking.k8s.aws/gateway-api-controller", "alb.networking.azure.io/alb-controller",
	} {
		route := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte("{kind: HTTPRoute, status: {parents: [{controllerName: "+controller+"}]}}"), route))
		assert.Equal(t, traffic.Probing, gatewayapi.Router(gatewayapi.HTTPRoute).Traits(route, traffic.Split{}).Uptake, controller)
	}
}
