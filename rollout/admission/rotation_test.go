package admission

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/workload"
)

func TestASecretThatIsCreatedAgainEndsThePauseFirst(t *testing.T) {
	const resumesAfter = time.Second
	secret := configNamed(t, "Secret", "secret-v1")
	approval, _ := hold.ReadApproval("shop-uid", shop(t, "v1").GetAnnotations())
	approval.Config = podconfig.Ledger{Pinned: true, Deleted: map[string]int64{"Secret secret-v1": 1}}
	onCopy := func(version string) *unstructured.Unstructured {
		return with(t, with(t, shop(t, version), approvalField, approval.String()), pausedField, true)
	}
	for _, test := range []struct {
		name, keptFor string
		deployment    *unstructured.Unstructured
		dryRun, ends  bool
	}{
		{"a rotation", "shop", onCopy("v1"), false, true},
		{"a dry run", "shop", onCopy("v1"), true, false},
		{"a template is held", "shop", onCopy("v2"), false, false},
		{"another app needs the copy", "cart,shop", onCopy("v1"), false, false},
		{"main is not on the copy", "shop", shop(t, "v1"), false, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			aside := podconfig.NewAside(secret)
			aside.SetAnnotations(map[string]string{workload.DeploymentAnnotation: test.keptFor})
			c, began := newCluster(t, test.deployment, aside), time.Now()
			c.Client = interceptor.NewClient(c.Client.(client.WithWatch), interceptor.Funcs{
				Get: func(ctx context.Context, from client.WithWatch, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
					err := from.Get(ctx, key, o)
					if time.Since(began) >= resumesAfter {
						unstructured.RemoveNestedField(o.(*unstructured.Unstructured).Object, "spec", "paused")
					}
					return err
				},
			})
			request := change(t, nil, secret)
			request.DryRun = &test.dryRun
			assert.Empty(t, warningOf(c, request), test.name)
			if test.ends {
				assert.Equal(t, []string{"delete Secret"}, c.written, test.name)
				assert.InDelta(t, resumesAfter, time.Since(began), float64(resumesAfter/2), test.name)
			} else {
				assert.Empty(t, c.written, test.name)
				assert.Zero(t, time.Since(began), test.name)
			}
		})
	}
}
