package templatetest

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/analysis/template"
)

func runFile(t *testing.T, path string) {
	tests, err := Load([]string{path}, nil, false)
	require.NoError(t, err)
	for _, test := range tests {
		outcome, err := test.Run(t.Context())
		require.NoError(t, err, test.Name())
		assert.Empty(t, outcome.Problems, "%s: %s", test.Name(), outcome.Result.Summary)
	}
}

func TestEachBuiltInTemplatePassesItsTests(t *testing.T) {
	for _, name := range template.BuiltInNames() {
		t.Run(name, func(t *testing.T) { runFile(t, filepath.Join("testdata", "builtin", name+".yaml")) })
	}
}

func TestMeansLimitsStrataAndSharedMetricsCanBeTested(t *testing.T) {
	runFile(t, "testdata/worker.yaml")
}
