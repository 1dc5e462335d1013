package clouddeploy

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/config/document"
)

func TestNameMayRecurInAnotherFileOnly(t *testing.T) {
	const target = "---\napiVersion: deploy.cloud.google.com/v1\nkind: Target\nmetadata: {name: prod}\n"
	first, second := document.Parse("a.yaml", []byte(target+"requireApproval: true\n")), document.Parse("b.yaml", []byte(target))
	both := Read(slices.Concat(first.Documents, second.Documents))
	assert.NoError(t, second.Err())
	assert.ErrorContains(t, both.Unsupported[0], "is also a Target in a.yaml")
	assert.True(t, both.Targets["prod"].RequireApproval)

	twice := document.Parse("c.yaml", []byte(target+target))
	Read(twice.Documents)
	assert.ErrorContains(t, twice.Err(), "keep only one")
}
