package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestValidateReadsCloudDeploysFiles(t *testing.T) {
	const example = "../../examples/cloud-deploy/"
	pipeline, err := os.ReadFile(example + "clouddeploy.yaml")
	require.NoError(t, err)
	for _, c := range []struct {
		from, to, says string
		code           int
	}{
		{"", "", "valid: 1 DeliveryPipeline, 2 Targets, 1 Skaffold file", 0},
		{"requireApproval: true", "executionConfigs: [{}]", "executionConfigs: is not supported", 0},
		{"requireApproval", "requireAproval", "standard input:30: requireAproval", 2},
		{"requireApproval: true", "multiTarget: {targetIds: [prod]}", "is a multiTarget itself", 2},
		{"[verbose]", "[loud]", `no profile "loud"`, 2},
		{"percentage: 50", "percentage: 25", "must be above the 25", 2},
	} {
		got := offline(t, strings.Replace(string(pipeline), c.from, c.to, 1), "validate - "+example+"skaffold.yaml")
		assert.Contains(t, got.stdout+got.stderr, c.says)
		assert.Equal(t, c.code, got.code, got)
	}
}

func TestValidateReadsEachFileOnce(t *testing.T) {
	const example = "../../examples/cloud-deploy/"
	got := offline(t, "", "validate "+example+"clouddeploy.yaml "+example+"./clouddeploy.yaml")
	assert.Equal(t, "valid: 1 DeliveryPipeline, 2 Targets\n", got.stdout+got.stderr)

	// A shell passes <(command) in this way.
	pipe, into, err := os.Pipe()
	require.NoError(t, err)
	defer pipe.Close()
	_, err = into.WriteString("apiVersion: deploy.cloud.google.com/v1\nkind: Target\nmetadata: {name: prod}\nrequireAproval: true\n")
	require.NoError(t, errors.Join(err, into.Close()))
	got = offline(t, "", fmt.Sprint("validate /dev/fd/", pipe.Fd()))
	assert.Contains(t, got.stderr, "requireAproval: is an unknown field")
	assert.Equal(t, exitCouldNotRun, got.code)
}
