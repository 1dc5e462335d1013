package prometheus_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/lab/tools/backfill"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/prometheus"
)

func TestAGaugeCountsOnceThoughOneJobScrapesItThroughTwoServices(t *testing.T) {
	address := backfill.Start(t)
	const target = "job=endpoints instance=10.0.0.1:80 pod=a service="
	backfill.Write(t, address,
		series("up", target+"shop", 5, 1), series("up", target+"shop-headless", 7, 1),
		series("queued", target+"shop", 5, 3), series("queued", target+"shop-headless", 7, 3),
		// Here the label is the app's own.
		series("connections", target+"database", 5, 3), series("connections", target+"cache", 5, 4))
	provider, err := prometheus.New(providers.Endpoint{Address: address})
	require.NoError(t, err)
	for expression, want := range map[string]float64{"sum(queued)": 3, "sum(connections)": 7} {
		answer, err := provider.Fetch(t.Context(), query(providers.Gauge, expression, 0, 10))
		require.NoError(t, err)
		assert.Equal(t, map[string][]float64{"a": {10, want}}, points(answer), expression)
	}
}
