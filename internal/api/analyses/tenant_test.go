package analyses

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/haldane-dev/haldane/internal/api/records"
)

func TestANamespacesTokenLeavesRoomForTheOthers(t *testing.T) {
	store := records.OpenMemory(records.Limits{Records: 2 * maxTenantStored, Bytes: 1 << 30, Running: 2 * maxTenantRunning})
	s := New(store, nil, nil, zap.NewNop())
	start := func(tenant string) (string, error) {
		a, err := s.Start(t.Context(), Spec{Tenant: tenant})
		return a.ID, err
	}
	isFull := func(limit string) {
		_, err := start("busy")
		assert.ErrorContains(t, err, "a namespace's token may have", limit)
		for _, other := range []string{"quiet", ""} {
			_, err := start(other)
			assert.NoError(t, err, limit)
		}
	}
	var running []string
	for range maxTenantRunning {
		id, err := start("busy")
		require.NoError(t, err)
		running = append(running, id)
	}
	isFull("running")

	for _, id := range running {
		_, err := s.Cancel(t.Context(), id, "")
		require.NoError(t, err)
	}
	for i := maxTenantRunning; i < maxTenantStored-1; i++ {
		ended := Brief{ID: fmt.Sprint(i), Tenant: "busy", State: Done}
		_, err := store.Put(t.Context(), records.Head{Key: key(ended.ID)}, ended, ended)
		require.NoError(t, err)
	}
	_, err := start("busy")
	require.NoError(t, err)
	isFull("stored")

	require.NoError(t, store.Expire(t.Context(), store.Now().Add(time.Hour)))
	_, err = start("busy")
	assert.NoError(t, err)
}
