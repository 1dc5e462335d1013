package watch

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAKeysEditionChangesWithItsObjectsAndNoOthers(t *testing.T) {
	s := newStore(func(o *metav1.ObjectMeta) []string { return []string{o.Labels["team"]} })
	object := func(name, team string) *kept {
		return &kept{&metav1.ObjectMeta{Name: name, Labels: map[string]string{"team": team}}}
	}
	seen := []uint64{s.edition("web")}
	changes := func(err error) {
		t.Helper()
		require.NoError(t, err)
		assert.NotContains(t, seen, s.edition("web"))
		seen = append(seen, s.edition("web"))
	}
	changes(s.Add(object("shop", "web")))
	changes(s.Add(object("cart", "web")))
	changes(s.Update(object("shop", "web")))
	changes(s.Update(object("shop", "mail")))
	changes(s.Add(object("bank", "web")))
	changes(s.Delete(object("cart", "web")))

	require.NoError(t, s.Update(object("shop", "mail")))
	assert.Equal(t, seen[len(seen)-1], s.edition("web"))
}
