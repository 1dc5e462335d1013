package initialise

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFluxsHelmIsToldNotToWait(t *testing.T) {
	app := shop(t, "shop", 4)
	app.Deployment.Annotations = map[string]string{"meta.helm.sh/release-name": "shop"}
	assert.True(t, newDraft(app).byHelm())

	app.Deployment.Labels = map[string]string{"helm.toolkit.fluxcd.io/name": "shop"}
	assert.False(t, newDraft(app).byHelm(), "it would be given a hook that waits")
	var out strings.Builder
	newDraft(app).write(&out)
	assert.Contains(t, out.String(), "upgrade: {disableWait: true}")
}
