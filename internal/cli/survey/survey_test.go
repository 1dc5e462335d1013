package survey

import (
	"context"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/registry"
)

func TestTheRateAllowsForResetsAndForPodsThatWereNotAsked(t *testing.T) {
	start := time.Unix(1000, 0)
	counter := func(pod string, values ...float64) providers.Series {
		s := providers.Series{Pod: pod}
		for i, value := range values {
			s.Samples = append(s.Samples, providers.Sample{Time: start.Add(time.Duration(i) * 10 * time.Second), Value: value})
		}
		return s
	}
	app := App{Pods: make([]corev1.Pod, 2*sampledPods)}
	got := app.reading([]providers.Series{counter("a", 500, 600, 700), counter("b", 500, 40, 100), counter("c", math.NaN())},
		providers.Query{Kind: providers.Counter, From: start.Add(-time.Minute), To: start.Add(time.Minute)})
	assert.Equal(t, Reading{Pods: 2, Asked: sampledPods, Counted: true, Scrape: 10 * time.Second, Rate: 2 * 300.0 / 20}, got)
}

func TestGroupsThatNameAnotherNamespaceAreRefusedAsInTheDaemon(t *testing.T) {
	query := providers.Query{Namespace: "prod", Kind: providers.Gauge, Expression: "x"}
	assert.NoError(t, refusesGroups(registry.Only(nil), query, &v1alpha1.GroupLabel{Name: "track", Canary: "a", Control: "b", Main: "c"}))
	assert.ErrorContains(t, refusesGroups(registry.Only(nil), query, &v1alpha1.GroupLabel{Name: "namespace", Canary: "prod", Control: "bank"}), "may read only")
}

// monitoring is a cluster with one Service.
type monitoring struct{ client.Reader }

func (monitoring) Get(_ context.Context, key client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
	if key.String() == "monitoring/prometheus" {
		return nil
	}
	return apierrors.NewNotFound(corev1.Resource("services"), key.Name)
}

func TestTheDaemonsPrometheusIsReachedThroughTheAPIServer(t *testing.T) {
	var asked string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked = r.URL.Path + " " + r.Header.Get("Authorization")
		_, _ = io.WriteString(w, `{"status": "success", "data": {"resultType": "matrix", "result": []}}`)
	}))
	defer server.Close()
	const services = "/api/v1/namespaces/monitoring/services/"
	for address, want := range map[string]string{
		"http://prometheus.monitoring:9090":                     services + "http:prometheus:9090/proxy/api/v1/query Bearer mine",
		"https://prometheus.monitoring.svc.cluster.local/below": services + "https:prometheus:443/proxy/below/api/v1/query Bearer mine",
		// What is no Service never gets the user's credentials.
		server.URL + "/direct": "/direct/api/v1/query ",
	} {
		daemon := Daemon{Namespace: "haldane-system", Deployment: &appsv1.Deployment{}}
		require.NoError(t, json.Unmarshal([]byte(`{"spec": {"template": {"spec": {"containers": [{"args": ["--prometheus", "`+address+`"]}]}}}}`), daemon.Deployment))
		store, err := OpenStore(t.Context(), registry.Flags{}, daemon, monitoring{}, &rest.Config{Host: server.URL, BearerToken: "mine"})
		require.NoError(t, err)
		_, err = store.Fetch(t.Context(), providers.Query{Kind: providers.Counter, Expression: "up", From: time.Unix(0, 0), To: time.Unix(60, 0)})
		require.NoError(t, err)
		assert.Equal(t, want, asked)
	}
}
