package lease

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"github.com/haldane-dev/haldane/rollout/status"
)

// longestPoll is how long a standby may take to look at the lease again, with client-go's jitter.
const longestPoll = retryPeriod * 22 / 10

// apiServer keeps one Lease. It is called with no network, so that the tests can run on a fake clock.
type apiServer struct {
	mutex   sync.Mutex
	lease   *coordinationv1.Lease
	version int
	// working counts the replicas whose work has not returned.
	working atomic.Int32
}

func (s *apiServer) store(lease *coordinationv1.Lease) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.put(lease)
}

func (s *apiServer) put(lease *coordinationv1.Lease) {
	s.lease = lease
	s.version++
	if lease != nil {
		lease.ResourceVersion = strconv.Itoa(s.version)
	}
}

func (s *apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	sent := &coordinationv1.Lease{}
	if r.Body != nil {
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, sent)
	}
	switch {
	case s.lease == nil && r.Method != http.MethodPost:
		w.WriteHeader(http.StatusNotFound)
		return
	case r.Method == http.MethodGet:
	case s.lease != nil && s.lease.ResourceVersion != sent.ResourceVersion:
		w.WriteHeader(http.StatusConflict)
		return
	default:
		s.put(sent)
	}
	w.Header().Set("Content-Type", "application/json")
	body, _ := json.Marshal(s.lease)
	_, _ = w.Write(body)
}

func heldBy(holder *string, seconds int32) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "lease"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: holder, LeaseDurationSeconds: &seconds, RenewTime: new(metav1.NowMicro())},
	}
}

// replica stands for election again and again, as the daemon does.
type replica struct {
	server          *apiServer
	cutOff, leading atomic.Bool
	// blind is set while it cannot read the cluster.
	blind atomic.Bool
	// lastAnswerTakes, if set, delays the answer to one request, after which the replica is cut off.
	lastAnswerTakes atomic.Int64
	requests        atomic.Int32
	stop            func()
}

func (r *replica) RoundTrip(request *http.Request) (*http.Response, error) {
	r.requests.Add(1)
	if r.cutOff.Load() {
		return nil, errors.New("no route")
	}
	answer := httptest.NewRecorder()
	r.server.ServeHTTP(answer, request)
	if delay := time.Duration(r.lastAnswerTakes.Swap(0)); delay > 0 {
		r.cutOff.Store(true)
		select {
		case <-time.After(delay):
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
	}
	return answer.Result(), nil
}

func (r *replica) candidate(t *testing.T, name string) *Candidate {
	config := &rest.Config{Host: "127.0.0.1", Transport: r, QPS: -1, ContentConfig: rest.ContentConfig{ContentType: "application/json"}}
	candidate, err := NewCandidate(config, "ns", "lease", name, Duty{Shard: "team=a", State: func() (bool, error) {
		if r.blind.Load() {
			return false, errors.New("canaries is forbidden")
		}
		return r.leading.Load(), nil
	}}, zap.NewNop())
	require.NoError(t, err)
	return candidate
}

// stand starts a replica whose work takes so long to stop, and lets it make its first try.
func (s *apiServer) stand(t *testing.T, name string, windDown time.Duration) *replica {
	r := &replica{server: s}
	candidate := r.candidate(t, name)
	work := func(term context.Context) error {
		assert.EqualValues(t, 1, s.working.Add(1), "two lead at once")
		r.leading.Store(true)
		<-term.Done()
		time.Sleep(windDown)
		r.leading.Store(false)
		s.working.Add(-1)
		return nil
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			assert.NoError(t, candidate.Lead(ctx, work))
		}
	})
	r.stop = func() { cancel(); running.Wait() }
	t.Cleanup(r.stop)
	synctest.Wait()
	return r
}

func leadersAfter(wait time.Duration, replicas ...*replica) (leading []bool) {
	time.Sleep(wait)
	synctest.Wait()
	for _, r := range replicas {
		leading = append(leading, r.leading.Load())
	}
	return leading
}

func TestALeaderThatIsCutOffStopsFirstAndStandsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var server apiServer
		first, second := server.stand(t, "first", 0), server.stand(t, "second", 0)
		assert.Equal(t, []bool{true, false}, leadersAfter(30*time.Second, first, second))

		first.cutOff.Store(true)
		assert.Equal(t, []bool{false, false}, leadersAfter(retryPeriod+renewDeadline, first, second))
		assert.Equal(t, []bool{false, true}, leadersAfter(duration, first, second))

		first.cutOff.Store(false)
		second.stop()
		assert.Equal(t, []bool{true, false}, leadersAfter(longestPoll, first, second))
	})
}

func TestASlowRenewalDoesNotStretchTheTermPastTheLease(t *testing.T) {
	for _, delay := range []time.Duration{requestTimeout - time.Millisecond, renewDeadline - time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			var server apiServer
			leader := server.stand(t, "leader", 0)
			leader.lastAnswerTakes.Store(int64(delay))
			assert.Equal(t, []bool{false}, leadersAfter(retryPeriod+duration-time.Millisecond, leader), delay)
		})
	}
}

func TestTheLeaseIsReleasedOnlyOnceTheWorkHasStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var server apiServer
		first, second := server.stand(t, "first", longestPoll+time.Second), server.stand(t, "second", 0)
		first.stop()
		assert.Equal(t, []bool{false, true}, leadersAfter(longestPoll, first, second))
	})
}

func TestWorkThatFailsGivesUpTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var server apiServer
		failure := errors.New("cannot sync")
		failing := (&replica{server: &server}).candidate(t, "failing")
		require.ErrorIs(t, failing.Lead(t.Context(), func(context.Context) error { return failure }), failure)
		assert.True(t, server.stand(t, "next", 0).leading.Load())
	})
}

func TestADeletedLeaseIsLeftToItsHolderUntilItWouldHaveExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var server apiServer
		first, second := server.stand(t, "first", 0), server.stand(t, "second", 0)
		server.store(nil)
		assert.Equal(t, []bool{true, false}, leadersAfter(30*time.Second, first, second))

		first.cutOff.Store(true)
		server.store(nil)
		assert.Equal(t, []bool{false, true}, leadersAfter(duration+longestPoll, first, second))
	})
}

func TestALeaderStopsAsSoonAsItSeesAnotherHolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var server apiServer
		leader := server.stand(t, "leader", 0)
		require.True(t, leader.leading.Load())
		server.store(heldBy(new("other"), 15))
		assert.Equal(t, []bool{false}, leadersAfter(retryPeriod, leader))
	})
}

func TestTheHoldersOwnDurationCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var server apiServer
		server.store(heldBy(new("other"), 60))
		standby := server.stand(t, "standby", 0)
		assert.Equal(t, []bool{false}, leadersAfter(59*time.Second, standby))
		assert.Equal(t, []bool{true}, leadersAfter(time.Second+longestPoll, standby))
	})
}

// The first release lets go of the lease by leaving the holder out.
func TestALeaseWithNoHolderIsTakenAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var server apiServer
		server.store(heldBy(nil, 15))
		assert.True(t, server.stand(t, "next", 0).leading.Load())
	})
}

func TestAtRestEachReplicaMakesAtMostOneRequestAPeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var server apiServer
		leader, standby := server.stand(t, "leader", 0), server.stand(t, "standby", 0)
		leader.requests.Store(0)
		standby.requests.Store(0)
		leadersAfter(30 * retryPeriod)
		assert.EqualValues(t, 30, leader.requests.Load())
		assert.LessOrEqual(t, standby.requests.Load(), int32(30))
	})
}

// Replicas of two versions must meet at one lease.
func TestNamesNeverChange(t *testing.T) {
	assert.Equal(t, "haldane", Name(""))
	assert.Equal(t, "haldane-261e494562", Name("team = payments"))
}

func TestTheLeaseSaysWhetherItsHolderIsWorking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &apiServer{}
		after := func(wait time.Duration) *status.Stale {
			leadersAfter(wait)
			s.mutex.Lock()
			defer s.mutex.Unlock()
			assert.Equal(t, "team=a", s.lease.Annotations[status.LeaseShard])
			return status.StaleLease(s.lease, time.Now())
		}
		r := s.stand(t, "first", 0)
		assert.Nil(t, after(time.Minute))

		r.blind.Store(true)
		stale := after(time.Minute)
		require.NotNil(t, stale)
		assert.Contains(t, stale.Message, "canaries is forbidden")
		assert.WithinDuration(t, time.Now().Add(-time.Minute), stale.Since, 2*retryPeriod)

		r.blind.Store(false)
		assert.Nil(t, after(2*retryPeriod))
		r.stop()
		assert.Nil(t, after(longestPoll), "another replica may be about to take over")
		assert.NotNil(t, after(time.Minute))
	})
}
