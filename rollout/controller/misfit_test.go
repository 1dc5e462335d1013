package controller

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/policy"
)

func TestTheOlderOfTwoCanariesWithOneJoinedNameKeepsItsSeries(t *testing.T) {
	var all []*cluster.Canary
	for age, names := range [][2]string{{"prod-pay", "shop"}, {"prod", "pay-shop"}, {"prod", "shop"}} {
		meta := metav1.ObjectMeta{Namespace: names[0], CreationTimestamp: metav1.Unix(int64(1+age), 0)}
		all = append(all, &cluster.Canary{ObjectMeta: &meta, Reading: &cluster.Reading{Settings: policy.Settings{Service: names[1]}}})
	}
	canariesOf := func(namespace, service string) []*cluster.Canary {
		return slices.DeleteFunc(slices.Clone(all), func(c *cluster.Canary) bool { return c.Namespace != namespace || c.Settings.Service != service })
	}
	for i, want := range []bool{false, true, false} {
		assert.Equal(t, want, passesForAnother(&v1alpha1.Canary{ObjectMeta: *all[i].ObjectMeta}, all[i].Settings.Service, canariesOf), i)
	}
}
