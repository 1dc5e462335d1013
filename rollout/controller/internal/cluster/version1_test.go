package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/haldane-dev/haldane/lab/tools/stored"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/watch"
	"github.com/haldane-dev/haldane/rollout/workload"
)

func TestVersion1ServicesKeepTheirNotes(t *testing.T) {
	var cut, main wireService
	require.NoError(t, watch.Decode([]byte(stored.Text(t, "service-cut")), &cut))
	read := readService(&cut)
	assert.Equal(t, []string{"shop"}, read.Apps())
	assert.Equal(t, map[string]string{"app": "shop", "version": "1"}, read.Bridge.Applied().Selector)
	assert.Equal(t, map[string]string{"app": "shop"}, read.Bridge.Note.Bridged.Selector)

	require.NoError(t, watch.Decode([]byte(stored.Text(t, "service-main")), &main))
	assert.Equal(t, "shop", readService(&main).MadeFor)
}

func TestVersion1GroupKeepsItsOrigin(t *testing.T) {
	group := stored.Read[appsv1.Deployment](t, "group-canary")
	assert.Equal(t, []string{hold.Group, "canary"}, []string{group.Labels[hold.Label], group.Labels[workload.GroupLabel]})
	assert.Equal(t, Origin{Rollout: "shop-2", UID: "097a40d8-c051-4d43-befa-f04c72d98a66", Render: "96212a033eac"}, originOf(group.Annotations))
}
