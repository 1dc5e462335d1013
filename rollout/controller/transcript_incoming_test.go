package controller

import (
	"encoding/json"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/status"
)

// admit marks the Canary as admission does before a new template or an edit is stored.
func (w *world) admit(kind, name string, waits bool) {
	canary := typed[v1alpha1.Canary](w.api.Get("Canary", "shop"))
	write := v1alpha1.IncomingWrite{
		Kind: kind, Name: name, Replaces: w.api.Get(kind, name).GetResourceVersion(), Admitted: metav1.Now(), Waiting: waits,
	}
	marked, err := json.Marshal(status.Mark(&canary, write))
	require.NoError(w.t, err)
	w.apply(`{apiVersion: %s, kind: Canary, metadata: {name: shop}, status: %s}`, v1alpha1.APIVersion, marked)
}
