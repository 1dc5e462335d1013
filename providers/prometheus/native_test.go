package prometheus_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/prometheus"
)

// The pinned Prometheus has no native histograms, so a stand-in gives them in the API's form.
func TestANativeHistogramIsReadWhereThereIsNoClassicOne(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var result string
		if strings.HasPrefix(r.FormValue("query"), "h{") {
			result = `{"metric":{"pod":"a"},"histograms":[
				[1700000001,{"count":"0","sum":"0"}],
				[1700000002,{"count":"6","sum":"9","buckets":[[3,"-0","0","1"],[0,"1","2","2"],[0,"2","4","3"]]}],
				[1700000003,{"count":"7","sum":"9","buckets":[[3,"-Inf","1","3"],[0,"8","+Inf","4"]]}]]}`
		}
		if strings.HasPrefix(r.FormValue("query"), "topk(1, count_over_time(h{") {
			result = `{"metric":{"pod":"a"},"value":[1700000010,"3"]}`
		}
		_, _ = fmt.Fprintf(w, `{"status":"success","data":{"resultType":"matrix","result":[%s]}}`, result)
	}))
	defer server.Close()
	provider, err := prometheus.New(providers.Endpoint{Address: server.URL})
	require.NoError(t, err)

	answer, err := provider.Fetch(t.Context(), query(providers.Histogram, "h", 0, 10))
	require.NoError(t, err)
	var got []string
	for _, series := range answer.Series {
		got = append(got, fmt.Sprint(series.Bounds, series.Samples[0].Buckets, series.Samples[0].Sum))
	}
	assert.Equal(t, []string{"[] [0] 0", "[0 1 2 4] [1 1 3 6 6] 9", "[1 8] [3 3 7] 9"}, got)

	answer, err = provider.Fetch(t.Context(), query(providers.Counter, "h", 0, 10))
	require.NoError(t, err)
	assert.Equal(t, map[string][]float64{"a": {1, 0, 2, 6, 3, 7}}, points(answer))

	interval, err := provider.Interval(t.Context(), query(providers.Histogram, "h", 0, 10))
	require.NoError(t, err)
	assert.Equal(t, time.Second, interval)

	_, err = provider.Fetch(t.Context(), query(providers.Gauge, "h", 0, 10))
	assert.ErrorContains(t, err, "native histogram, not a number")
}
