package remote

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/providers"
)

// rationed grants 1,600 requests in each hour, as Datadog does.
type rationed struct {
	mu    sync.Mutex
	used  map[time.Time]int
	times []time.Time
}

func (s *rationed) RoundTrip(*http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	hour, status := time.Now().Truncate(time.Hour), http.StatusOK
	if s.used[hour]++; s.used[hour] > 1600 {
		status = http.StatusTooManyRequests
	}
	s.times = append(s.times, time.Now())
	return &http.Response{StatusCode: status, Body: http.NoBody, Header: http.Header{
		"X-Ratelimit-Period": {"3600"}, "X-Ratelimit-Remaining": {fmt.Sprint(max(1600-s.used[hour], 0))},
		"X-Ratelimit-Reset": {fmt.Sprint(int(time.Until(hour.Add(time.Hour)).Seconds()))},
	}}, nil
}

func TestAQuotaIsMadeToLastItsPeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, start := &rationed{used: map[time.Time]int{}}, time.Now()
		client, err := New(providers.Endpoint{Address: "http://store.invalid", Transport: store})
		require.NoError(t, err)
		// Twenty analyses would like six requests a minute each, which is over four times the quota.
		var analyses sync.WaitGroup
		for range 20 {
			analyses.Go(func() {
				for time.Since(start) < 2*time.Hour {
					next := time.Now().Add(time.Minute)
					for range 6 {
						if response, err := client.Do(t.Context(), Request{}); !assert.NoError(t, err) || !assert.Equal(t, http.StatusOK, response.Status) {
							return
						}
					}
					time.Sleep(time.Until(next))
				}
			})
		}
		analyses.Wait()
		assert.Equal(t, start, store.times[100], "the first requests go at once")
		assert.Greater(t, store.used[start.Truncate(time.Hour)], 1400)
		for i := 1; i < len(store.times); i++ {
			require.LessOrEqual(t, store.times[i].Sub(store.times[i-1]), time.Minute)
		}
	})
}
