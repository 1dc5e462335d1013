package controller

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/bridge"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
)

func TestZonesComeFromTheGroupsServicesWhileTheUsersIsPinned(t *testing.T) {
	a := &cluster.App{Service: &cluster.Service{ServiceDetails: &cluster.ServiceDetails{}}}
	a.Service.Name = "shop"
	selector := func() string {
		var options client.ListOptions
		slicesOfPods(a).ApplyToList(&options)
		return options.LabelSelector.String()
	}
	assert.Equal(t, "kubernetes.io/service-name=shop", selector())
	a.Service.Bridge.Note = &bridge.Note{Pin: &bridge.Pin{To: rollout.PinMain}}
	assert.Equal(t, "kubernetes.io/service-name in (shop,shop-canary,shop-control)", selector())
}
