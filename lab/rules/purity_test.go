package rules

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/haldane-dev/haldane"

// listWithImports runs go list. Give it folders: a wildcard in an import path makes Go fetch modules that nothing imports.
func listWithImports(t *testing.T, args ...string) []string {
	var complaints strings.Builder
	list := exec.Command("go", append([]string{"list", "-deps"}, args...)...)
	list.Dir, list.Stderr = "../..", &complaints
	out, err := list.Output()
	require.NoError(t, err, complaints.String())
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
}

// listDeciders lists the packages that make decisions, and all that they import.
func listDeciders(t *testing.T, format string) []string {
	return listWithImports(t, "-f", format, "./judge", "./judge/kayenta", "./rollout", "./rollout/pipeline")
}

func TestDecidersImportNoKubernetesPrometheusOrNetwork(t *testing.T) {
	imports := listDeciders(t, "{{.ImportPath}}")
	require.Contains(t, imports, module+"/rollout")
	for _, path := range imports {
		assert.NotRegexp(t, `k8s\.io/|prometheus|^net$|^net/|^os/exec$`, path)
	}
}

func TestDecidersReadNoClockAndStartNoGoroutine(t *testing.T) {
	paths := listDeciders(t, `{{if .Module}}{{if .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}{{end}}`)
	require.NotEmpty(t, paths)
	clock := []string{"Now", "Since", "Until", "After", "AfterFunc", "Sleep", "Tick", "NewTimer", "NewTicker"}
	files := token.NewFileSet()
	for _, path := range paths {
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		for _, imported := range file.Imports {
			assert.NotRegexp(t, `^"(os|sync|context|golang.org/x/sync/.*)"$`, imported.Path.Value, path)
		}
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.GoStmt:
				t.Errorf("%s starts a goroutine", files.Position(node.Pos()))
			case *ast.SelectorExpr:
				if name, ok := node.X.(*ast.Ident); ok && name.Name == "time" && slices.Contains(clock, node.Sel.Name) {
					t.Errorf("%s reads the clock", files.Position(node.Pos()))
				}
			}
		}
	}
}
