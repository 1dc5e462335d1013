package release

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/internal/cli"
)

// These commands have only some of kubectl's flags.
func TestASuggestedCommandGetsTheReleasesContext(t *testing.T) {
	create, _, err := Command().Find([]string{"create"})
	require.NoError(t, err)
	require.NoError(t, create.ParseFlags([]string{"--context=prod", "-n", "shop"}))
	assert.Equal(t, "kubectl create namespace shop --context prod", cli.Runnable(create, "kubectl create namespace shop"))
}
