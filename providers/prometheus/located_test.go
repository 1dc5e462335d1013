package prometheus_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/lab/tools/backfill"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/prometheus"
)

func TestPodsAreFoundWhoseSeriesHaveNoPodLabel(t *testing.T) {
	backfill.EachStore(t, func(t *testing.T, address string) {
		provider, err := prometheus.New(providers.Endpoint{Address: address})
		require.NoError(t, err)
		in := func(namespace string, kind providers.Kind, expression string) providers.Query {
			q := query(kind, expression, 0, 300)
			q.Within = []providers.Matcher{{Label: "namespace", Operator: providers.Equal, Value: namespace}}
			q.Matchers = append(q.Matchers, q.Within...)
			return q
		}
		fetch := func(t *testing.T, q providers.Query) map[string][]float64 {
			answer, err := provider.Fetch(t.Context(), q)
			require.NoError(t, err)
			return points(answer)
		}

		t.Run("by their address", func(t *testing.T) {
			const job = "namespace=scraped job=endpoints instance="
			backfill.Write(t, address,
				series("up", job+"10.0.0.1:80", 10, 1),
				// The address of a was another pod's until a little before.
				series("kube_pod_info", "namespace=scraped pod=old pod_ip=10.0.0.1", 5, 1),
				series("kube_pod_info", "namespace=scraped pod=a pod_ip=10.0.0.1", 100, 1, 160, 1, 220, 1),
				series("kube_pod_info", "namespace=scraped pod=b pod_ip=fd00::2", 5, 1),
				series("requests", job+"10.0.0.1:80", 10, 900, 170, 1, 230, 2),
				series("requests", job+"[fd00::2]:80", 10, 3),
				series("requests", job+"10.0.0.11:80", 10, 4))
			assert.Equal(t, map[string][]float64{"a": {170, 1, 230, 2}, "b": {10, 3}}, fetch(t, in("scraped", providers.Counter, "requests")))
			assert.Equal(t, map[string][]float64{"a": {170, 2, 230, 4}, "b": {10, 6}}, fetch(t, in("scraped", providers.Gauge, "2 * sum(requests)")))
		})

		t.Run("by the resource that OpenTelemetry pushes", func(t *testing.T) {
			backfill.Write(t, address,
				series("target_info", "job=shop instance=1 k8s_namespace_name=pushed k8s_pod_name=a", 60, 1, 120, 1),
				series("target_info", "job=shop instance=2 k8s_namespace_name=pushed k8s_pod_name=c", 60, 1, 120, 1),
				series("target_info", "job=shop instance=3 k8s_namespace_name=other k8s_pod_name=a", 60, 1, 120, 1),
				// It names an instance of another namespace as its own.
				series("target_info", "job=shop instance=3 k8s_namespace_name=pushed k8s_pod_name=b", 60, 1, 120, 1),
				series("exported", "job=shop instance=1 code=200", 60, 5, 120, 6),
				series("exported", "job=shop instance=2 code=200", 60, 7),
				series("exported", "job=shop instance=3 code=200", 60, 8),
				series("foreign", "job=bank instance=4", 60, 8))
			assert.Equal(t, map[string][]float64{"a": {60, 5, 120, 6}}, fetch(t, in("pushed", providers.Counter, "exported")))
			assert.Equal(t, map[string][]float64{"a": {60, 0, 120, 0}}, fetch(t, in("pushed", providers.Heartbeat, "")))
			listing := in("pushed", providers.Inventory, `{__name__=~"exp.*"}`)
			listing.To, listing.Keep = second(130), []string{"code"}
			listed, err := provider.Fetch(t.Context(), listing)
			require.NoError(t, err)
			require.Len(t, listed.Series, 1)
			assert.Equal(t, map[string]string{"__name__": "exported", "code": "200", "instance": "1"}, listed.Series[0].Labels)
			for _, q := range []providers.Query{in("pushed", providers.Counter, "exported"), in("pushed", providers.Heartbeat, "")} {
				interval, err := provider.Interval(t.Context(), q)
				require.NoError(t, err)
				assert.Equal(t, time.Minute, interval)
			}
			missing, err := provider.Missing(t.Context(), in("pushed", providers.Counter, `exported{code="500"}`))
			require.NoError(t, err)
			assert.Empty(t, missing)
			missing, err = provider.Missing(t.Context(), in("pushed", providers.Counter, "foreign"))
			require.NoError(t, err)
			assert.Equal(t, []string{"foreign"}, missing)
		})

		t.Run("in no namespace but the query's own", func(t *testing.T) {
			backfill.Write(t, address,
				series("target_info", "job=vault instance=5 k8s_namespace_name=bank k8s_pod_name=a", 60, 1, 120, 1),
				series("balance", "job=vault instance=5", 60, 8))
			for _, q := range []providers.Query{in("shop", providers.Counter, "balance"), in("shop", providers.Heartbeat, "")} {
				q.Matchers = append([]providers.Matcher{{Label: "any_namespace", Operator: providers.Equal, Value: "bank"}}, q.Matchers...)
				answer, err := provider.Fetch(t.Context(), q)
				require.NoError(t, err)
				assert.Empty(t, answer.Series)
				assert.NotContains(t, fmt.Sprint(answer.Sent), "vault")
				missing, err := provider.Missing(t.Context(), q)
				require.NoError(t, err)
				assert.NotEmpty(t, missing)
			}
		})
	})
}
