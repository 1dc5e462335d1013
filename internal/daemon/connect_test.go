package daemon

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/daemon/telemetry"
)

func allKinds() []string {
	return []string{"AnalysisTemplate", "Canary", "ClusterAnalysisTemplate", "ClusterCanaryPolicy", "ClusterSchedule", "Command", "Release", "Rollout"}
}

// connectWithout connects to an API server that has all of Haldane's kinds but these.
func connectWithout(t *testing.T, missing ...string) (connection, error) {
	answers := map[string]any{"/api": metav1.APIVersions{}}
	var groups metav1.APIGroupList
	install := func(group, version string, kinds ...string) {
		list := metav1.APIResourceList{GroupVersion: group + "/" + version}
		for _, kind := range kinds {
			list.APIResources = append(list.APIResources, metav1.APIResource{Kind: kind, Name: strings.ToLower(kind) + "s"})
		}
		versions := []metav1.GroupVersionForDiscovery{{GroupVersion: list.GroupVersion, Version: version}}
		groups.Groups = append(groups.Groups, metav1.APIGroup{Name: group, Versions: versions})
		answers["/apis"], answers["/apis/"+list.GroupVersion] = groups, list
	}
	install(authenticationv1.GroupName, "v1", "SelfSubjectReview")
	installed := slices.DeleteFunc(allKinds(), func(kind string) bool { return slices.Contains(missing, kind) })
	if len(installed) > 0 {
		install(v1alpha1.Group, v1alpha1.Version, installed...)
	}
	answers["/apis/authentication.k8s.io/v1/selfsubjectreviews"] = json.RawMessage(
		`{"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview", "status": {"userInfo": {"username": "daemon"}}}`)

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, found := answers[r.URL.Path]
		if !found {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(t, json.NewEncoder(w).Encode(answer))
	}))
	t.Cleanup(server.Close)
	overrides := &clientcmd.ConfigOverrides{ClusterInfo: clientcmdapi.Cluster{Server: server.URL}}
	return connect(t.Context(), clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, overrides), telemetry.New(prometheus.NewRegistry()))
}

func TestStartUpNamesEveryCRDThatIsMissing(t *testing.T) {
	cluster, err := connectWithout(t)
	require.NoError(t, err)
	assert.Equal(t, "daemon", cluster.user)

	for _, missing := range [][]string{{"ClusterSchedule"}, {"Command", "Rollout"}, allKinds()} {
		_, err := connectWithout(t, missing...)
		assert.ErrorContains(t, err, "Haldane's CRDs for "+strings.Join(missing, ", ")+"; apply them first")
	}
}
