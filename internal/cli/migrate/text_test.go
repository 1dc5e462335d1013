package migrate

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/internal/migrate"
)

func TestRefusalEndsThePlan(t *testing.T) {
	var out strings.Builder
	write(&out, migrate.Plan{
		Namespace: "prod", Name: "shop", From: "Flagger",
		Steps:     []migrate.Step{{Description: "Scale Deployment shop to 3."}},
		Notes:     []migrate.Note{{Level: "lost", Object: "Canary shop", Message: "an \x1b[2Jalert"}},
		Git:       []string{"Add Service shop."},
		Manifests: []map[string]any{{"kind": "Service", "metadata": map[string]any{"name": "shop"}}},
		Refusals:  []migrate.Refusal{{Problem: "Flux would put it back.", Cure: "Suspend it."}},
	}, false)
	assert.Equal(t, `Plan for moving shop in namespace prod from Flagger to Haldane.

Steps:
   1. Scale Deployment shop to 3.

What will work differently:
  lost: Canary shop: an `+"\uFFFD"+`[2Jalert

Change in Git after the move, before you apply the app again:
  - Add Service shop.

The objects to add or change:
---
kind: Service
metadata:
  name: shop

The app cannot be moved yet:
  - Flux would put it back.
    Suspend it.
This run changed nothing.
`, out.String())
}
