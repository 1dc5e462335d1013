package controller

import (
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/lab/fakeapi"
)

func (w *world) shardEvent(event, rest string) {
	switch event {
	case "shard": // the selector with which the daemon starts again
		selector, err := labels.Parse(rest)
		require.NoError(w.t, err)
		w.stop()
		w.controller, w.shard = nil, selector
	case "team": // the Canary's label
		w.apply(`{apiVersion: %s, kind: Canary, metadata: {name: shop, labels: {team: %s}}}`, v1alpha1.APIVersion, rest)
	case "cached":
		c := w.controller.cluster
		w.say("%d Rollouts, %d ReplicaSets, the Deployment's template: %t",
			len(c.Rollouts.All()), len(c.ReplicaSets.All()), c.Deployments.Get(fakeapi.Namespace, "shop").Details != nil)
	}
}
