// Package backfill gives tests a real Prometheus with a past, written through its remote-write receiver.
package backfill

import (
	"bytes"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/golang/snappy"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/haldane-dev/haldane/lab/tools"
	"github.com/haldane-dev/haldane/lab/tools/process"
)

const receiver = "--web.enable-remote-write-receiver"

// Series is a series to write. Its metric's name is the label __name__.
type Series struct {
	Labels map[string]string
	Points []Point // oldest first
}

// Point is one sample.
type Point struct {
	Time  time.Time
	Value float64
}

// Start runs an empty Prometheus until the test ends, and returns its URL.
// It takes samples up to an hour older than its newest.
func Start(t testing.TB) string {
	t.Helper()
	return tools.Prometheus(t, "global: {}\n", receiver)
}

// EachStore runs a test in parallel against an empty store of each kind that the lab has.
func EachStore(t *testing.T, test func(t *testing.T, address string)) {
	for name, start := range map[string]func(testing.TB) string{
		"Prometheus":          Start,
		"Debian's Prometheus": func(t testing.TB) string { return tools.DebianPrometheus(t, "global: {}\n", receiver) },
		"VictoriaMetrics":     tools.VictoriaMetrics,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

// Write stores series. They can be queried when it returns.
func Write(t testing.TB, address string, all ...Series) {
	t.Helper()
	var message []byte
	for _, series := range all {
		message = appendField(message, 1, encode(series))
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address+"/api/v1/write", bytes.NewReader(snappy.Encode(nil, message)))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/x-protobuf")
	request.Header.Set("Content-Encoding", "snappy")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	require.Equal(t, http.StatusNoContent, response.StatusCode, "%s", body)
	// VictoriaMetrics, which signs its answers so, shows new samples only after some seconds.
	if response.Header.Get("X-Server-Hostname") != "" {
		require.NoError(t, process.Answers(http.DefaultClient, address+"/internal/force_flush")(t.Context()))
	}
}

// encode writes the TimeSeries message of remote write 1.0.
func encode(series Series) []byte {
	var message []byte
	for _, name := range slices.Sorted(maps.Keys(series.Labels)) {
		message = appendField(message, 1, appendField(appendField(nil, 1, []byte(name)), 2, []byte(series.Labels[name])))
	}
	for _, point := range series.Points {
		sample := protowire.AppendFixed64(protowire.AppendTag(nil, 1, protowire.Fixed64Type), math.Float64bits(point.Value))
		sample = protowire.AppendVarint(protowire.AppendTag(sample, 2, protowire.VarintType), uint64(point.Time.UnixMilli())) //nolint:gosec // protobuf's int64
		message = appendField(message, 2, sample)
	}
	return message
}

func appendField(message []byte, number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), content)
}
