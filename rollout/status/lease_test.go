package status

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

func noon() time.Time { return time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC) }

// leaseOf was last written so long before noon, by a daemon whose clock is an hour behind.
func leaseOf(name string, age time.Duration, annotations map[string]string) coordinationv1.Lease {
	written := metav1.NewTime(noon().Add(-age))
	fields := &metav1.FieldsV1{}
	fields.SetRawString(`{"f:spec":{"f:renewTime":{}}}`)
	return coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: annotations, ManagedFields: []metav1.ManagedFieldsEntry{{Time: &written, FieldsV1: fields}}},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("first"), RenewTime: new(metav1.NewMicroTime(written.Add(-time.Hour)))},
	}
}

func TestTheLeasesSayWhetherADaemonRunsACanary(t *testing.T) {
	type marks = map[string]string
	type leases = []coordinationv1.Lease
	const own, other = "haldane-0123456789", "haldane-abcdefabcd"
	canary := &v1alpha1.Canary{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Labels: marks{"team": "a"}}}
	teamA, teamB := marks{LeaseShard: "team=a"}, marks{LeaseShard: "team=b"}
	failing := marks{LeaseShard: "", LeaseIdleSince: "2026-01-01T10:55:00Z", LeaseProblem: "cannot list rollouts"}
	for name, c := range map[string]struct {
		leases  leases
		unknown bool
		says    string
		since   time.Duration
	}{
		"running":                   {leases: leases{leaseOf(own, time.Second, teamA)}},
		"the first release's":       {leases: leases{leaseOf("haldane", time.Hour, nil)}, says: "is not running", since: time.Hour},
		"its own shard is down":     {leases: leases{leaseOf(own, time.Minute, teamA), leaseOf(other, 0, teamB)}, says: "is not running", since: time.Minute},
		"another shard is down":     {leases: leases{leaseOf(other, time.Minute, teamB), leaseOf(own, 0, teamA)}},
		"left from before sharding": {leases: leases{leaseOf("haldane", time.Hour, nil), leaseOf(own, 0, teamA)}},
		"in no shard":               {leases: leases{leaseOf(other, 0, teamB)}, says: "no Haldane daemon runs this Canary"},
		"in another namespace":      {leases: leases{leaseOf("haldane", 0, marks{LeaseShard: "", LeaseNamespace: "dev"})}, says: "no Haldane daemon runs"},
		"unable to read":            {leases: leases{leaseOf("haldane", 0, failing)}, says: "cannot list rollouts", since: 5 * time.Minute},
		"with no election":          {leases: leases{leaseOf("haldane", time.Hour, marks{LeaseUnused: "true"})}, unknown: true},
		"another program's":         {leases: leases{leaseOf("haldane-exporter", time.Hour, nil)}, unknown: true},
	} {
		stale, known := Daemons{Leases: c.leases, At: noon()}.StaleFor(canary)
		assert.Equal(t, !c.unknown, known, name)
		if assert.Equal(t, c.says != "", stale != nil, name) && stale != nil {
			assert.Contains(t, stale.Message, c.says, name)
			assert.True(t, c.since == 0 || noon().Sub(stale.Since) == c.since, "%s: since %s", name, stale.Since)
		}
	}
}

func TestTheAPIServersClockCountsAndNotThisMachines(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", noon().Format(http.TimeFormat))
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	cluster, err := Connect(&rest.Config{Host: server.URL})
	require.NoError(t, err)
	d := ReadDaemons(t.Context(), cluster, "haldane-system", func() time.Time { return noon().Add(time.Hour) })
	assert.Error(t, d.Err)
	assert.Equal(t, noon(), d.At)
	assert.Equal(t, -time.Hour, d.Skew)
}

func TestAUserWhoMayOnlyGetTheLeaseLearnsThatTheDaemonIsDown(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if !strings.HasSuffix(r.URL.Path, "/namespaces/haldane-system/leases/haldane") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		lease := leaseOf("haldane", time.Hour, nil)
		lease.APIVersion, lease.Kind = "coordination.k8s.io/v1", "Lease"
		assert.NoError(t, json.NewEncoder(w).Encode(lease))
	}))
	defer server.Close()
	cluster, err := Connect(&rest.Config{Host: server.URL})
	require.NoError(t, err)
	stale, _ := ReadDaemons(t.Context(), cluster, "haldane-system", time.Now).StaleFor(&v1alpha1.Canary{})
	require.NotNil(t, stale)
	assert.Equal(t, "the Haldane daemon is not running", stale.Message)
	assert.Error(t, ReadDaemons(t.Context(), cluster, "haldane-system", time.Now, "haldane", "haldane-0123456789").Err, "one shard's is not readable")
}
