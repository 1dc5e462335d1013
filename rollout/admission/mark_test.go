package admission

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/hold"
)

func TestANewTemplateMarksItsCanaryFirst(t *testing.T) {
	running, next := with(t, shop(t, "v1"), "metadata resourceVersion", "41"), shop(t, "v2")
	held := with(t, next, pausedField, true)
	dryRun := change(t, running, held)
	dryRun.DryRun = new(true)

	c := newCluster(t, &v1alpha1.Canary{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "web"}, Spec: v1alpha1.CanarySpec{Deployment: "shop"},
		Status: v1alpha1.CanaryStatus{State: v1alpha1.StateStable},
	})
	var marks []v1alpha1.CanaryStatus
	conflicts := 2
	c.Client = interceptor.NewClient(c.Client.(client.WithWatch), interceptor.Funcs{
		SubResourceUpdate: func(_ context.Context, _ client.Client, _ string, o client.Object, _ ...client.SubResourceUpdateOption) error {
			if conflicts--; conflicts >= 0 {
				return apierrors.NewConflict(schema.GroupResource{}, o.GetName(), errDown)
			}
			marks = append(marks, o.(*v1alpha1.Canary).Status)
			return nil
		},
	})

	assert.True(t, c.ask("/check-hold", dryRun).Allowed)
	assert.True(t, c.ask("/check-hold", change(t, running, with(t, running, pausedField, true))).Allowed)
	assert.False(t, c.ask("/check-hold", change(t, running, next)).Allowed)
	assert.Empty(t, marks, "marked for a dry run, a write that leaves the template alone, or one that is refused")

	assert.True(t, c.ask("/check-hold", change(t, running, held)).Allowed)
	require.Len(t, marks, 1)
	assert.Equal(t, v1alpha1.StateProgressing, marks[0].State)
	assert.Equal(t, "41", marks[0].Incoming[0].Replaces)

	c.failing = "list Canary"
	assertRefused(t, c.ask("/check-hold", change(t, running, held)), http.StatusInternalServerError, "try again")
}

func TestAnEditWaitsForTheController(t *testing.T) {
	stored := with(t, configNamed(t, "ConfigMap", "settings"), "metadata annotations "+hold.ManagedFor, "shop")
	edit := change(t, stored, with(t, stored, "data key", "edited"))
	dryRun := edit
	dryRun.DryRun = new(true)
	synctest.Test(t, func(t *testing.T) {
		c, began := newCluster(t), time.Now()
		assert.True(t, c.ask("/guard-config", edit).Allowed, "with no Canary")

		var marked v1alpha1.Canary
		answerAfter := 3 * time.Second
		c.Client = interceptor.NewClient(c.Client.(client.WithWatch), interceptor.Funcs{
			SubResourceUpdate: func(_ context.Context, _ client.Client, _ string, o client.Object, _ ...client.SubResourceUpdateOption) error {
				marked = *o.(*v1alpha1.Canary)
				return nil
			},
			List: func(_ context.Context, _ client.WithWatch, list client.ObjectList, _ ...client.ListOption) error {
				if time.Since(began) >= answerAfter && len(marked.Status.Incoming) > 0 {
					marked.Status.Incoming[0].Waiting = false
				}
				list.(*v1alpha1.CanaryList).Items = []v1alpha1.Canary{marked}
				return nil
			},
		})
		assert.True(t, c.ask("/guard-config", dryRun).Allowed)
		assert.Empty(t, marked.Status.Incoming)
		assert.Zero(t, time.Since(began))

		assert.True(t, c.ask("/guard-config", edit).Allowed)
		assert.InDelta(t, answerAfter, time.Since(began), float64(time.Second/2))

		answerAfter = time.Hour
		assertRefused(t, c.ask("/guard-config", edit), http.StatusInternalServerError, "ConfigMap settings was not changed")
	})
}
