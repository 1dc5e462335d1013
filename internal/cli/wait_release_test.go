package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

func TestAReleaseThatEndsBeforeItsCanarySaysSoIsStillAwaited(t *testing.T) {
	s := snapshot{
		deployment: &appsv1.Deployment{}, template: "{}",
		rollout:  &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Name: "shop-2"}, Spec: v1alpha1.RolloutSpec{Revision: "pushed"}},
		releases: []v1alpha1.Release{{Status: v1alpha1.ReleaseStatus{State: v1alpha1.ReleaseRolledBack, Rollout: "shop-2"}}},
	}
	for revision, awaited := range map[string]bool{"pushed": true, "approved": true, "applied since": false} {
		s.canary = &v1alpha1.Canary{Status: v1alpha1.CanaryStatus{ObservedTemplate: s.template.Hash(), Revision: revision, Approved: "approved"}}
		assert.Equal(t, awaited, s.lastPush() != nil, revision)
	}
}
