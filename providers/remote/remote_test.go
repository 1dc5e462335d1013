package remote

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/providers"
)

// script answers with its replies in turn, and then with 200. A reply is a status, and headers or a body.
type script struct {
	replies []reply
	start   time.Time
	mu      sync.Mutex
	times   []time.Duration
}

type reply struct {
	status int
	header http.Header
	body   string
	takes  time.Duration
}

const refused, hangs = -1, -2

func (s *script) RoundTrip(request *http.Request) (*http.Response, error) {
	next := reply{status: http.StatusOK}
	s.mu.Lock()
	if len(s.times) < len(s.replies) {
		next = s.replies[len(s.times)]
	}
	s.times = append(s.times, time.Since(s.start))
	s.mu.Unlock()
	time.Sleep(next.takes)
	switch next.status {
	case refused:
		return nil, errors.New("connection refused")
	case hangs:
		<-request.Context().Done()
		return nil, request.Context().Err()
	}
	return &http.Response{StatusCode: next.status, Header: next.header, Body: io.NopCloser(strings.NewReader(next.body))}, nil
}

// scripted runs a test on a clock that moves only when everything waits.
func scripted(t *testing.T, endpoint providers.Endpoint, replies []reply, test func(*testing.T, *Client, *script)) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{replies: replies, start: time.Now()}
		endpoint.Address, endpoint.Transport = "http://store.invalid", s
		client, err := New(endpoint)
		require.NoError(t, err)
		test(t, client, s)
	})
}

func status(t *testing.T, client *Client) int {
	response, err := client.Do(t.Context(), Request{})
	require.NoError(t, err)
	return response.Status
}

func TestOnlyFaultsThatMayPassAreRetried(t *testing.T) {
	for _, c := range []struct {
		replies        []reply
		want, attempts int
	}{
		{[]reply{{status: 503}, {status: refused}}, 200, 3},
		{[]reply{{status: 400, body: `{"__type":"ThrottlingException"}`}}, 200, 2},
		{[]reply{{status: 502}, {status: 502}, {status: 502}}, 502, 3},
		{[]reply{{status: 400}}, 400, 1},
		{[]reply{{status: 401}}, 401, 1},
		{[]reply{{status: 302, header: http.Header{"Location": {"http://other.invalid"}}}}, 302, 1},
	} {
		scripted(t, providers.Endpoint{}, c.replies, func(t *testing.T, client *Client, s *script) {
			assert.Equal(t, c.want, status(t, client))
			require.Len(t, s.times, c.attempts)
			for i := 1; i < c.attempts; i++ {
				assert.GreaterOrEqual(t, s.times[i]-s.times[i-1], firstBackoff/4<<i)
			}
		})
	}
}

func TestARetryWaitsAsLongAsTheStoreAsks(t *testing.T) {
	for _, header := range []http.Header{
		{"Retry-After": {"7"}},
		{"Retry-After": {"Sat, 01 Jan 2000 00:00:07 GMT"}},
		{"X-Ratelimit-Period": {"60"}, "X-Ratelimit-Reset": {"7"}},
	} {
		scripted(t, providers.Endpoint{}, []reply{{status: 429, header: header}}, func(t *testing.T, client *Client, s *script) {
			assert.Equal(t, 200, status(t, client))
			assert.Equal(t, []time.Duration{0, 7 * time.Second}, s.times)
		})
	}
}

func pauseFor(seconds string) reply {
	return reply{status: http.StatusServiceUnavailable, header: http.Header{"Retry-After": {seconds}}}
}

func TestAStoreThatAsksForALongPauseIsProbedEachMinuteUntilItAnswers(t *testing.T) {
	replies := []reply{pauseFor("99999999"), pauseFor("3600"), {status: refused}, {status: 502}}
	for _, timeout := range []time.Duration{DefaultTimeout, 10 * time.Minute} {
		scripted(t, providers.Endpoint{Timeout: timeout}, replies, func(t *testing.T, client *Client, s *script) {
			assert.Equal(t, 503, status(t, client))
			_, err := client.Do(t.Context(), Request{})
			require.ErrorContains(t, err, "asked Haldane to wait")
			for range 4 * 60 / 10 {
				time.Sleep(10 * time.Second)
				_, _ = client.Do(t.Context(), Request{})
			}
			assert.Equal(t, 200, status(t, client))
			assert.Equal(t, []time.Duration{0, time.Minute, 2 * time.Minute, 3 * time.Minute, 4 * time.Minute, 4 * time.Minute}, s.times)
		})
	}
}

func TestNoQuerySleepsThroughAProbesTurn(t *testing.T) {
	scripted(t, providers.Endpoint{Timeout: 10 * time.Minute}, []reply{pauseFor("540")}, func(t *testing.T, client *Client, s *script) {
		assert.Equal(t, 503, status(t, client))
		assert.Zero(t, time.Since(s.start))
	})
}

// An analysis gives up all its queries when one fails, so those beside the probe must not fail before it is answered.
func TestQueriesBesideAProbeShareItsFate(t *testing.T) {
	for answer, want := range map[int]struct{ sent, succeeded int }{200: {5, 5}, 503: {1, 0}} {
		replies := []reply{pauseFor("3600"), {status: answer, takes: time.Second}}
		scripted(t, providers.Endpoint{}, replies, func(t *testing.T, client *Client, s *script) {
			status(t, client)
			time.Sleep(time.Minute)
			var queries sync.WaitGroup
			var succeeded atomic.Int64
			for range 5 {
				queries.Go(func() {
					if response, err := client.Do(t.Context(), Request{}); err == nil && response.Status == 200 {
						succeeded.Add(1)
					}
					assert.Equal(t, 61*time.Second, time.Since(s.start))
				})
			}
			queries.Wait()
			assert.Len(t, s.times, 1+want.sent)
			assert.EqualValues(t, want.succeeded, succeeded.Load())
		})
	}
}

func TestAnAnswerToAnEarlierQueryDoesNotEndAPause(t *testing.T) {
	replies := []reply{{status: 200, takes: time.Second}, pauseFor("3600")}
	scripted(t, providers.Endpoint{}, replies, func(t *testing.T, client *Client, _ *script) {
		go func() { _, _ = client.Do(t.Context(), Request{}) }()
		synctest.Wait()
		assert.Equal(t, 503, status(t, client))
		time.Sleep(2 * time.Second)
		_, err := client.Do(t.Context(), Request{})
		assert.ErrorContains(t, err, "asked Haldane to wait")
	})
}

func TestRequestsKeepToTheRate(t *testing.T) {
	scripted(t, providers.Endpoint{RequestsPerSecond: 2}, nil, func(t *testing.T, client *Client, s *script) {
		for range 4 {
			status(t, client)
		}
		assert.Equal(t, []time.Duration{0, 0, 500 * time.Millisecond, time.Second}, s.times)
	})
	scripted(t, providers.Endpoint{RequestsPerSecond: 0.01}, nil, func(t *testing.T, client *Client, _ *script) {
		status(t, client)
		_, err := client.Do(t.Context(), Request{})
		assert.ErrorContains(t, err, "requestsPerSecond")
	})
}

func TestOnlySoManyRequestsAreUnderWay(t *testing.T) {
	scripted(t, providers.Endpoint{Concurrency: 1}, []reply{{status: hangs}}, func(t *testing.T, client *Client, s *script) {
		first, giveUp := context.WithCancel(t.Context())
		go func() { _, _ = client.Do(first, Request{}) }()
		synctest.Wait()
		hurried, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := client.Do(hurried, Request{})
		require.ErrorContains(t, err, "concurrency")
		giveUp()
		assert.Equal(t, 200, status(t, client))
		assert.Len(t, s.times, 2)
	})
}

func TestTheTimeOutCoversTheRetries(t *testing.T) {
	scripted(t, providers.Endpoint{}, []reply{{status: 503}, {status: hangs}}, func(t *testing.T, client *Client, s *script) {
		_, err := client.Do(t.Context(), Request{})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.ErrorContains(t, err, "no answer in time")
		assert.Equal(t, DefaultTimeout, time.Since(s.start))
	})
}

func TestACredentialIsHiddenBeforeAQuoteIsCutShort(t *testing.T) {
	response := Response{asked: &http.Request{Header: http.Header{"Authorization": {"Bearer " + strings.Repeat("s", 400)}}}}
	assert.Equal(t, "bad token <hidden>", response.Quote("bad\ntoken "+strings.Repeat("s", 400)))
}

func TestAThrottledRequestWaitsForTheNextSecond(t *testing.T) {
	scripted(t, providers.Endpoint{}, []reply{{status: 400, body: `{"__type":"Throttling"}`}}, func(t *testing.T, client *Client, s *script) {
		assert.Equal(t, 200, status(t, client))
		assert.Equal(t, []time.Duration{0, time.Second}, s.times)
	})
}
