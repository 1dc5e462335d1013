package telemetry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/admission"
)

// cluster gives each Canary the same status, and the Rollout that it has filed for it.
type cluster map[types.NamespacedName]*v1alpha1.Rollout

func (cluster) Waiting() int { return 2 }

func (cluster) WatchError() error { return nil }

func (c cluster) Lookup(name types.NamespacedName) (*v1alpha1.Canary, *v1alpha1.Rollout) {
	return &v1alpha1.Canary{Status: v1alpha1.CanaryStatus{State: v1alpha1.StateProgressing, Reason: "Analysing"}}, c[name]
}

func attempt(number int, stage rollout.Stage) *v1alpha1.Rollout {
	const metric = `{"name": "errors", "canary": {"value": 0.02}, "reference": {"value": 0.01}, "limit": 0.017, "interval": {"low": 0.005}}`
	at := metav1.Unix(int64(number), 0)
	return &v1alpha1.Rollout{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("shop-", number)}, Spec: v1alpha1.RolloutSpec{Revision: fmt.Sprint(number)},
		Status: v1alpha1.RolloutStatus{Stage: string(stage), Phase: "canary-25", StartedAt: at, Wait: &v1alpha1.Wait{Deadline: at}, Phases: []v1alpha1.PhaseStatus{
			{Name: "canary-5", Outcome: "Passed", Percent: "5"},
			{Name: "canary-25", Outcome: "Running", Percent: "25", Achieved: "12.5", Main: 6, Canary: 1, Control: 1, Evidence: &v1alpha1.Evidence{
				Result: runtime.RawExtension{Raw: []byte(`{"verdict": "undecided", "metrics": [` + metric + "," + metric + `]}`)},
			}},
		}},
	}
}

func start(t testing.TB) (m *Metrics, scrape func() string) {
	registry := prometheus.NewRegistry()
	if _, timed := t.(*testing.B); !timed {
		registry = prometheus.NewPedanticRegistry()
	}
	return New(registry), func() string {
		page := httptest.NewRecorder()
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		require.Equal(t, http.StatusOK, page.Code, page.Body)
		return page.Body.String()
	}
}

func shop() types.NamespacedName { return types.NamespacedName{Namespace: "prod", Name: "shop"} }

func TestRunningRolloutIsReportedByTheLeaderAlone(t *testing.T) {
	m, scrape := start(t)
	m.Fleet.Track(shop(), true)
	assert.Contains(t, scrape(), "haldane_leader 0")
	assert.NotContains(t, scrape(), "haldane_canary_")

	m.Fleet.Lead(cluster{shop(): attempt(7, rollout.Verifying)})
	page := strings.NewReplacer(`canary="shop",`, "", `namespace="prod",`, "", `,namespace="prod"`, "").Replace(scrape())
	for _, line := range []string{
		`leader 1`, `steps_waiting 2`, `canary_state{reason="Analysing",state="Progressing"} 1`, `canary_phase{phase="canary-25"} 1`,
		`canary_traffic_ratio{share="asked"} 0.25`, `canary_traffic_ratio{share="achieved"} 0.125`, `canary_pods{group="main"} 6`,
		`canary_verdict{verdict="undecided"} 1`, `canary_metric_value{metric="errors",value="limit"} 0.017`, `canary_rollouts_total{result="RolledBack"} 0`,
	} {
		assert.Contains(t, page, "\nhaldane_"+line+"\n")
	}
	assert.NotContains(t, page, `value="high"`, "an end that is not bounded has no series")
}

func TestSeriesStayFlatAndGoWithTheirCanary(t *testing.T) {
	m, scrape := start(t)
	source := cluster{}
	m.Fleet.Lead(source)
	m.Fleet.Track(shop(), true)
	ever := map[string]bool{}
	distinct := func() int {
		for line := range strings.Lines(scrape()) {
			ever[line[:strings.LastIndex(line, " ")]] = true
		}
		return len(ever)
	}
	source[shop()] = attempt(0, rollout.Verifying)
	first := distinct()
	for number := range 3000 {
		source[shop()] = attempt(number, rollout.Verifying)
		m.Fleet.Ended(shop(), results()[number%3], time.Duration(number)*time.Second)
		m.Fleet.Track(shop(), true)
		if number%250 == 0 {
			require.Equal(t, first, distinct())
		}
	}
	m.Fleet.Ended(shop(), rollout.PromotionStalled, 0)
	source[shop()] = attempt(3000, rollout.Promoted)
	assert.Contains(t, scrape(), `result="Promoted"} 1000`)
	assert.Equal(t, 4, strings.Count(scrape(), `canary="shop"`), "series at rest")

	m.Fleet.Track(shop(), false)
	m.Fleet.Ended(shop(), rollout.RolledBack, 0)
	assert.NotContains(t, scrape(), "shop")
	assert.Empty(t, m.Fleet.ended)
}

func TestEveryMetricIsWellNamedAndInTheManual(t *testing.T) {
	m, scrape := start(t)
	m.Fleet.Track(shop(), true)
	m.Fleet.Lead(cluster{shop(): attempt(1, rollout.Verifying)})
	m.Certificate(func() time.Time { return time.Time{} })
	m.Queries([]string{"main"})("main", time.Second, errors.New("refused"))
	m.Notifications("ops", "sent").Inc()
	for _, response := range []admission.Response{admission.Allowed(), admission.Denied(""), admission.Errored(http.StatusInternalServerError, errors.New("down"))} {
		m.Admissions("/hold", admission.Handler(func(context.Context, admission.Request) admission.Response { return response }))(t.Context(), admission.Request{})
	}

	page := scrape()
	for _, line := range []string{
		`outcome="allowed",webhook="/hold"} 1`, `outcome="denied",webhook="/hold"} 1`, `outcome="error",webhook="/hold"} 1`,
		`outcome="error",provider="main"} 1`, `outcome="ok",provider="main"} 0`, "expiry_timestamp_seconds 0",
	} {
		assert.Contains(t, page, line)
	}
	problems, err := promlint.New(strings.NewReader(page)).Lint()
	require.NoError(t, err)
	assert.Empty(t, problems)
	manual, err := os.ReadFile("../../../docs/monitoring.md")
	require.NoError(t, err)
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "# TYPE") {
			assert.True(t, strings.Contains(string(manual), "`"+strings.Fields(line)[2]+"`"), line)
		}
	}
}

// BenchmarkScrape has 1,000 Canaries, of which 100 are rolling out.
func BenchmarkScrape(b *testing.B) {
	m, scrape := start(b)
	source := cluster{}
	for i := range 1000 {
		name := types.NamespacedName{Namespace: fmt.Sprint("team-", i%50), Name: fmt.Sprint("app-", i)}
		if m.Fleet.Track(name, true); i < 100 {
			source[name] = attempt(i, rollout.Verifying)
		}
	}
	m.Fleet.Lead(source)
	for b.Loop() {
		b.ReportMetric(float64(strings.Count(scrape(), "\nhaldane_")), "series")
	}
}
