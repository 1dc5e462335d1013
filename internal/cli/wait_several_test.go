package cli

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// beside adds a scene's app under another name, and with that as its label app.
func (th *theatre) beside(namespace, name string, s scene) *theatre {
	s = s.then(0)
	s.canary.Spec.Deployment, s.deployment.Labels["app"] = name, name
	if s.rollout != nil {
		s.rollout.Namespace, s.rollout.Name, s.rollout.Spec.Deployment, s.canary.Status.Rollout = namespace, name+"-2", name, name+"-2"
		th.add(s.rollout)
	}
	s.canary.Namespace, s.canary.Name, s.deployment.Namespace, s.deployment.Name = namespace, name, namespace, name
	return th.add(s.canary, s.deployment)
}

func TestWaitForSeveral(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th := staging(t, atRest()).beside("prod", "bad", rolledBack()).beside("prod", "slow", judging()).beside("test", "calm", atRest())
		golden(t, "wait-several",
			th.run("wait --all --timeout 30s"), th.run("wait shop deployment/slow typo --timeout 30s"), th.run("wait -A -l app=calm -o json"),
			th.run("wait -l app=none"), th.run("wait --all -n empty"), th.run("wait shop --all"), th.run("wait -l app=("), th.run("wait --selector="),
		)
	})
}

func TestWaitForSeveralFollowsEachToItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th, gets := staging(t, judging(), rolledBack()).beside("prod", "calm", atRest()), 0
		th.meddle.Get = func(ctx context.Context, c client.WithWatch, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
			if _, is := object.(*v1alpha1.Rollout); is {
				gets++
			}
			return c.Get(ctx, key, object)
		}
		time.AfterFunc(20*time.Second, func() {
			var canary v1alpha1.Canary
			require.NoError(t, th.store.Get(t.Context(), client.ObjectKey{Namespace: "prod", Name: "shop"}, &canary))
			canary.Status = rolledBack().canary.Status
			require.NoError(t, th.store.Update(t.Context(), &canary))
		})
		got := th.run("wait shop calm")
		assert.Equal(t, exitFailed, got.code, got)
		assert.Equal(t, 2, gets, "a Rollout is read only when its Canary has changed")
	})
}
