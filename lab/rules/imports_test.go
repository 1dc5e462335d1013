package rules

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// layers lists the folders from the top. A package belongs to the longest that it lies in, and may import
// only its own and later ones. docs/architecture.md draws the same order.
func layers() []string {
	return []string{
		"lab", "deploy", "cmd",
		"internal/cli", "internal/daemon", "internal/server", "internal/console", "internal/api", "internal/migrate", "internal/convert",
		"rollout/controller", "rollout/admission", "rollout/watch", "rollout/validate", "rollout/report", "rollout/fleet", "rollout/status", "rollout/record",
		"rollout/release", "rollout/policy", "rollout/traffic", "rollout/bridge", "rollout/hold", "rollout/podconfig", "rollout/workload",
		"rollout/schedule", "rollout/observation", "rollout/pipeline", "rollout",
		"analysis", "providers", "config", "judge",
	}
}

// layerOf returns -1 for a package that has no place yet.
func layerOf(path string) int {
	return slices.IndexFunc(layers(), func(layer string) bool {
		return path == layer || layer != "rollout" && strings.HasPrefix(path, layer+"/")
	})
}

func mayImport(from, to string) bool {
	importer, imported := layerOf(from), layerOf(to)
	if importer < 0 || imported < importer {
		return false
	}
	// The judge lies beside the providers and config, not below them.
	return layers()[imported] != "judge" || importer == imported || importer <= layerOf("analysis")
}

func TestImportsPointDown(t *testing.T) {
	const format = `{{if .Module}}{{if .Module.Main}}{{.ImportPath}};{{join .Imports " "}};{{join .TestImports " "}} {{join .XTestImports " "}}{{end}}{{end}}`
	packages := listWithImports(t, "-f", format, "./...")
	require.Greater(t, len(packages), len(layers()))
	for _, line := range packages {
		parts := strings.Split(line, ";")
		from := strings.TrimPrefix(parts[0], module+"/")
		if from == "dashboards" || from == "deploy" {
			assert.Empty(t, parts[1], "%s holds no product code", from)
			continue
		}
		assert.GreaterOrEqual(t, layerOf(from), 0, "%s has no place among the layers", from)
		for _, to := range own(parts[1]) {
			assert.True(t, mayImport(from, to), "%s imports %s", from, to)
		}
		for _, to := range own(parts[2]) {
			assert.True(t, mayImport(from, to) || layerOf(to) == layerOf("lab"), "the tests of %s import %s", from, to)
		}
	}
}

// own picks this module's packages from a list of imports.
func own(imports string) (paths []string) {
	for imported := range strings.FieldsSeq(imports) {
		if path, found := strings.CutPrefix(imported, module+"/"); found {
			paths = append(paths, path)
		}
	}
	return paths
}

func TestTheRuleRefusesImportsThatPointUp(t *testing.T) {
	for _, pair := range [][2]string{
		{"config", "rollout"}, {"config/document", "judge"}, {"providers/promql", "judge"}, {"judge/replay", "config"},
		{"rollout", "rollout/hold"}, {"rollout/hold", "rollout/policy"}, {"rollout/new", "rollout"}, {"rollout/hold", "rollout/new"},
		{"internal/api/wire", "internal/console"}, {"cmd/haldane", "lab/tools"},
	} {
		assert.False(t, mayImport(pair[0], pair[1]), "%s may import %s", pair[0], pair[1])
	}
}
