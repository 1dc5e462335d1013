package releasebench

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

func TestObservedReleases(t *testing.T) {
	resolved, err := defaults()
	require.NoError(t, err)
	type verdict struct {
		v1alpha1.ObservedOutcome
		v1alpha1.Basis
		v1alpha1.Confidence
	}
	for name, want := range map[string]verdict{
		"healthy, 3 times as slow and warming for 5 minutes": {v1alpha1.WouldPromote, v1alpha1.BeforeAndAfter, v1alpha1.MediumConfidence},
		"healthy, one cold pod, recreated":                   {v1alpha1.WouldPromote, v1alpha1.BeforeAndAfter, v1alpha1.MediumConfidence},
		"healthy, load doubling with the release":            {ObservedOutcome: v1alpha1.Undecided},
		"30% more errors":                                    {v1alpha1.WouldRollBack, v1alpha1.BeforeAndAfter, v1alpha1.MediumConfidence},
		"3 times as slow, load doubling":                     {v1alpha1.WouldRollBack, v1alpha1.BeforeAndAfter, v1alpha1.LowConfidence},
		"3 times as slow, with a pod every 2 minutes":        {v1alpha1.WouldRollBack, v1alpha1.SideBySide, v1alpha1.HighConfidence},
	} {
		u := updates()[slices.IndexFunc(updates(), func(u update) bool { return u.name == name })]
		state, err := observe(t.Context(), resolved.Templates, u, 15*time.Second, rand.New(rand.NewPCG(1, 1)))
		require.NoError(t, err)
		assert.Equal(t, want, verdict{state.Outcome, state.Basis, state.Confidence}, "%s: %s", name, state.Result.Message)
	}
}
