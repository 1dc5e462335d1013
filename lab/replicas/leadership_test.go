package replicas

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/lab/internal/install"
	"github.com/haldane-dev/haldane/lab/internal/sample"
)

// By default it is one more than the controller has workers. The fault benchmark asks for fifty.
var stuckApps = flag.Int("stuck", 9, "how many rollouts wait for the store that never answers")

const (
	byHand        = `"percentages": [25, 50, 75]`
	errorTemplate = `{"apiVersion": "haldane.dev/v1alpha1", "kind": "AnalysisTemplate", "metadata": {"name": %[1]q}, "spec": {"step": "1s", "minDuration": "3s",
		"metrics": [{"name": "errors", "provider": %[1]q, "tolerance": {"absolute": "30%%"},
		"ratio": {"bad": "http_requests_total{code=~'5..'}", "total": "http_requests_total"}}]}}`
)

// startLeadershipTests runs them beside the caller. The lab's own daemon must run the Canaries that have no team.
func startLeadershipTests(t *testing.T, h *install.Haldane, options install.Options, slow *slowStore) (await func()) {
	// These mostly wait, so more run at once than there are cores.
	var tests sync.WaitGroup
	for name, test := range map[string]func(*team){
		"a leader that loses its lease stops, and its successor carries on": successorCarriesOn,
		"a Canary moves between shards, and a shard keeps to its cap":       shardsAndCap,
		"a slow store holds up no other rollout, and the lease is kept":     slow.holdsUpNothingElse,
		"history is bounded": historyIsBounded,
	} {
		tests.Go(func() { t.Run(name, func(t *testing.T) { test(&team{T: t, lab: h, options: options}) }) })
	}
	return tests.Wait
}

func successorCarriesOn(t *team) {
	t.moveInto("lease")
	leader := t.startDaemon("leader", "--shard=team=lease")
	t.until("the first replica leads", func() bool { return leader.LedSince(time.Time{}) })
	successor := t.startDaemon("successor", "--shard=team=lease")
	t.manage("lease", byHand, "shop")
	t.release("shop")
	before := t.atGate("shop", "canary-25")
	assert.Zero(t, successor.Writes(t.namespace))

	// It can still read and write all else, so only its own clock stops it.
	leader.CutOffFromLease(true)
	t.until("the second replica leads", func() bool { return successor.LedSince(time.Time{}) })
	written := leader.Writes(t.namespace)
	assert.Positive(t, written)
	t.steer("advance", "shop")
	t.carriedOn(before, t.atGate("shop", "canary-50"))
	assert.Equal(t, written, leader.Writes(t.namespace))
}

func shardsAndCap(t *team) {
	t.moveInto("shards")
	shard := t.startDaemon("shard", "--shard=team=capped", "--max-rollouts=1")
	t.manage("", byHand, "shop")
	t.release("shop")
	before := t.atGate("shop", "canary-25")
	t.until("the second shard has a lease of its own", func() bool { return shard.LedSince(time.Time{}) })
	assert.Zero(t, shard.Writes(t.namespace))

	t.relabel("shop", `"capped"`)
	t.steer("advance", "shop")
	t.carriedOn(before, t.atGate("shop", "canary-50"))

	// The rollout that came from the other shard counts against the cap.
	t.manage("capped", byHand, "second", "third")
	for _, name := range []string{"second", "third"} {
		t.release(name)
		t.says(name, "Queued")
		assert.Error(t, t.request("GET", "apps/v1", "deployments", name+"-canary").Do(t.Context()).Error())
	}
	// Its place is free once it has left, and goes to the one that has waited longest.
	t.relabel("shop", "null")
	t.atGate("second", "canary-25")
	assert.Equal(t, "Queued", t.status("third").Reason)
	t.steer("abort", "second")
	t.atGate("third", "canary-25")

	shard.Close()
	t.steer("advance", "shop")
	t.carriedOn(before, t.atGate("shop", "canary-75"))
}

func historyIsBounded(t *team) {
	const kept, releases = 10, 11
	t.moveInto("history")
	t.manage("", `"drain": "0s", "phases": [{"name": "half", "percent": 50, "verify": ["ask"]}, {"name": "stable", "percent": 100}],
		"jobs": [{"name": "ask", "webhook": "`+t.lab.PrometheusURL+`/api/v1/query?query=1"}]`, "shop")
	for i := range releases {
		t.setImage("shop", fmt.Sprint("shop:v", i+2))
		t.until("the shop is stable again", func() bool {
			s := t.status("shop")
			return s.State == v1alpha1.StateStable && s.Rollout == fmt.Sprint("shop-", i+2)
		})
	}
	var list v1alpha1.RolloutList
	t.read("rollouts", "", &list)
	require.Len(t, list.Items, kept)
	for _, r := range list.Items {
		assert.Greater(t, int(r.Spec.Attempt), 1+releases-kept)
		assert.Equal(t, "Succeeded", r.Status.Phases[0].Jobs[0].Outcome, "what was deferred is there in the end")
		assert.Equal(t, r.Generation, r.Status.ObservedGeneration)
	}
}

// slowStore never answers.
type slowStore struct {
	providers string
	waiting   atomic.Int64
}

func startSlowStore(t *testing.T) *slowStore {
	s := &slowStore{providers: filepath.Join(t.TempDir(), "providers.yaml")}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice the client leave
		s.waiting.Add(1)
		defer s.waiting.Add(-1)
		<-r.Context().Done()
	}))
	t.Cleanup(server.Close)
	require.NoError(t, os.WriteFile(s.providers, fmt.Appendf(nil, "providers: [{name: slow, type: prometheus, address: %q, timeout: 10m}]", server.URL), 0o600))
	return s
}

func (s *slowStore) holdsUpNothingElse(t *team) {
	t.moveInto("stores")
	for _, provider := range []string{"slow", "prometheus"} {
		t.create("analysistemplates", fmt.Sprintf(errorTemplate, provider))
	}
	judgedBy := func(provider string) string {
		return fmt.Sprintf(`"percentages": [50], "drain": "0s", "analysis": {"templates": [%q]}`, provider)
	}
	var stuck []string
	for i := range *stuckApps {
		stuck = append(stuck, fmt.Sprint("stuck-", i))
	}
	t.manage("", judgedBy("slow"), stuck...)
	for _, name := range stuck {
		t.release(name)
	}
	shop := sample.App{Namespace: t.namespace, Replicas: 1}
	require.NoError(t, shop.Deploy(t.Context(), t.lab.Cluster))
	defer shop.Load(t.Context(), t.lab.Cluster, 20).Stop()
	t.adopt("", judgedBy("prometheus"), "shop")
	for _, name := range stuck {
		t.says(name, "Analysing")
	}

	t.release("shop")
	t.until("the shop is promoted", func() bool { r := t.rollout("shop"); return r.Spec.Attempt == 2 && r.Status.Stage == "Promoted" })
	assert.GreaterOrEqual(t, s.waiting.Load(), int64(*stuckApps))
	for _, name := range stuck {
		assert.Equal(t, "Verifying", t.rollout(name).Status.Stage)
	}
	log, err := os.ReadFile(t.lab.LogPath("haldane"))
	require.NoError(t, err)
	assert.Equal(t, 1, bytes.Count(log, []byte(`"msg":"leading"`)))
	assert.NotContains(t, string(log), "lost the lease")
}
