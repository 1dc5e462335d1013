package workload

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/labels"
)

func TestCompactLabelsAnswerAsTheirMapDoes(t *testing.T) {
	for _, all := range []labels.Set{{}, {"app": "shop"}, {"tier": "", "app": "shop", "shop": "app"}} {
		compact := Compact(all)
		for _, key := range []string{"", "app", "tier", "shop"} {
			assert.Equal(t, all.Has(key), compact.Has(key), key)
			assert.Equal(t, all.Get(key), compact.Get(key), key)
		}
		assert.EqualValues(t, all, maps.Collect(compact.All()))
	}
}
