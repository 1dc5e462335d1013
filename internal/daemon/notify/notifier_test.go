package notify

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

const (
	token = "t0ps3cret"
	// testKey is that of the example in Standard Webhooks' libraries.
	testKey = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
)

type harness struct {
	*Notifier
	logs   *observer.ObservedLogs
	counts sync.Map // of "channel outcome" to *tally
}

type tally struct {
	prometheus.Counter
	times chan struct{}
}

func (t *tally) Inc() { t.times <- struct{}{} }

func (h *harness) tally(channel, outcome string) *tally {
	found, _ := h.counts.LoadOrStore(channel+" "+outcome, &tally{times: make(chan struct{}, 2*queueLength)})
	return found.(*tally)
}

func (h *harness) count(channel, outcome string) int { return len(h.tally(channel, outcome).times) }

func (h *harness) logged() string { return fmt.Sprint(h.logs.All(), h.logs.All()[0].ContextMap()) }

func open(t *testing.T, file string) (h *harness, err error) {
	path := filepath.Join(t.TempDir(), "channels.yaml")
	require.NoError(t, os.WriteFile(path, []byte(file), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), "key"), []byte("\ufeff"+testKey+"\r\n"), 0o600))
	core, logs := observer.New(zap.DebugLevel)
	h = &harness{logs: logs}
	h.Notifier, err = New(Options{
		File: path, ConsoleURL: "https://console.example.com/haldane/", Log: zap.New(core),
		Counter: func(channel, outcome string) prometheus.Counter { return h.tally(channel, outcome) },
	})
	return h, err
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// answeredBy gives each named channel the path /NAME/TOKEN, and answers with no network, so that time can be faked.
func answeredBy(t *testing.T, handler http.HandlerFunc, channels ...string) *harness {
	file := "channels:\n"
	for _, c := range channels {
		name, more, _ := strings.Cut(c, " ")
		file += fmt.Sprintf("- {name: %s, type: webhook, url: 'http://127.0.0.1/%s/%s', signingKey: {file: key}, %s}\n", name, name, token, more)
	}
	h, err := open(t, file)
	require.NoError(t, err)
	h.client.Transport = transport(func(r *http.Request) (*http.Response, error) {
		answer := httptest.NewRecorder()
		handler(answer, r)
		return answer.Result(), r.Context().Err()
	})
	return h
}

func shop(namespace, team, picked string) *v1alpha1.Canary {
	return &v1alpha1.Canary{ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, Name: "shop", Labels: map[string]string{"team": team}, Annotations: map[string]string{Annotation: picked},
	}, Spec: v1alpha1.CanarySpec{Deployment: "shop"}}
}

func rolledBack(number int) Event {
	name := fmt.Sprint("shop-", number)
	return Event{Kind: RolledBack, Namespace: "prod", Canary: "shop", Rollout: name, Reason: "AnalysisFailed", Message: "worse", subject: name}
}

func TestCanaryReachesOnlyTheChannelsThatTheAdminAllows(t *testing.T) {
	for _, c := range []struct {
		canary   *v1alpha1.Canary
		kind     Kind
		want     string
		misnamed bool
	}{
		{canary: shop("dev", "web", ""), want: "all"},
		{canary: shop("prod", "web", ""), want: "all prod"},
		{canary: shop("dev", "pay", ""), want: "all pay"},
		{canary: shop("prod", "web", " picked,prod"), want: "all prod picked"},
		{canary: shop("dev", "web", "picked"), want: "all", misnamed: true},
		{canary: shop("dev", "web", "http://127.0.0.1/mine"), want: "all", misnamed: true},
		{canary: shop("prod", "pay", "picked"), kind: Advanced, want: "phases"},
	} {
		h := answeredBy(t, nil, "all", "prod namespaces: [prod]", "pay selector: team=pay", "picked optIn: true, namespaces: [prod]", "phases events: [advanced]")
		h.Send(c.canary, Event{Kind: cmp.Or(c.kind, Started)})
		var got []string
		for _, channel := range h.channels {
			if len(channel.queue) > 0 {
				got = append(got, channel.name)
			}
		}
		assert.Equal(t, c.want, strings.Join(got, " "))
		assert.Equal(t, c.misnamed, h.Misnamed(c.canary), c.canary.Annotations)
	}
}

func TestRetriesKeepTheirIDAndHeedRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var times []time.Time
		ids, signatures := map[string]bool{}, map[string]bool{}
		h := answeredBy(t, func(w http.ResponseWriter, r *http.Request) {
			times, ids[r.Header.Get("webhook-id")], signatures[r.Header.Get("webhook-signature")] = append(times, time.Now()), true, true
			if len(times) == 2 {
				w.Header().Set("Retry-After", "30")
			}
			w.WriteHeader([]int{503, 429, 202}[len(times)-1])
		}, "ops")
		defer h.Start()()
		h.Send(shop("prod", "", ""), rolledBack(1))
		<-h.tally("ops", sent).times
		assert.Equal(t, 30*time.Second, times[2].Sub(times[1]))
		assert.Len(t, ids, 1)
		assert.Len(t, signatures, 3)
		assert.Equal(t, 2, h.count("ops", retried))
	})
}

func TestFailuresEndAndLogNoSecret(t *testing.T) {
	for status, want := range map[int]int{http.StatusBadGateway: attempts, http.StatusNotFound: 1, http.StatusTemporaryRedirect: 1} {
		synctest.Test(t, func(t *testing.T) {
			calls := 0
			h := answeredBy(t, func(w http.ResponseWriter, r *http.Request) {
				calls++
				w.Header().Set("Location", "/elsewhere")
				http.Error(w, r.URL.String(), status)
			}, "ops")
			defer h.Start()()
			h.Send(shop("prod", "", ""), rolledBack(1))
			<-h.tally("ops", failed).times
			synctest.Wait()
			assert.Equal(t, want, calls)
			assert.Contains(t, h.logged(), fmt.Sprint("the server responded with ", status))
			assert.NotContains(t, h.logged(), token)
		})
	}
}

func TestHungChannelHoldsUpNothingAndKeepsItsNewestEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := answeredBy(t, func(_ http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.URL.Path, "/hung") {
				<-r.Context().Done()
			}
		}, "hung", "ops")
		stop, began := h.Start(), time.Now()
		for number := range queueLength + 11 {
			h.Send(shop("prod", "", ""), rolledBack(number))
			synctest.Wait()
		}
		assert.Zero(t, time.Since(began))
		assert.Equal(t, queueLength+11, h.count("ops", sent))
		assert.Equal(t, 10, h.count("hung", dropped))
		assert.Equal(t, "shop-11", (<-h.channels[0].queue).Rollout)
		stop()
		assert.Equal(t, farewell, time.Since(began))
	})
}

func TestRepeatIsKeptQuietForAnHourAndStopSendsWhatIsQueued(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := answeredBy(t, func(http.ResponseWriter, *http.Request) {}, "ops")
		for range 4 {
			h.Send(shop("prod", "", ""), rolledBack(1))
			time.Sleep(25 * time.Minute)
		}
		h.Start()()
		assert.Equal(t, 2, h.count("ops", sent))
	})
}

func TestRotatedURLIsUsedAndNetworkErrorsNameNoAddress(t *testing.T) {
	bodies := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- r.Header.Get("Content-Type") + " " + string(body)
	}))
	defer server.Close()
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	t.Setenv("HOOK", untrusted.URL+"/"+token)
	h, err := open(t, "channels: [{name: ops, type: slack, url: {env: HOOK}}]")
	require.NoError(t, err)
	assert.EqualError(t, h.post(t.Context(), h.channels[0], "", nil), "the host's certificate is not trusted; add its CA certificate to SSL_CERT_DIR")
	assert.NotContains(t, withoutAddress(&net.DNSError{Name: token}).Error(), token)

	t.Setenv("HOOK", server.URL)
	h.Send(shop("prod", "", ""), rolledBack(4))
	h.Start()()
	assert.Regexp(t, `^application/json .*https://console.example.com/haldane/apps/prod/shop\?rollout=shop-4\|`, <-bodies)
}

// The figures are those of the example in Standard Webhooks' libraries.
func TestSignatureIsThatOfStandardWebhooks(t *testing.T) {
	key, err := parseKey(testKey)
	require.NoError(t, err)
	header := http.Header{}
	sign(header, key, "msg_p5jXN8AQM9LWM0D4loKWxJek", time.Unix(1614265330, 0), []byte(`{"test": 2432232314}`))
	assert.Equal(t, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=", header.Get("webhook-signature"))
	assert.Equal(t, "1614265330", header.Get("webhook-timestamp"))
}
