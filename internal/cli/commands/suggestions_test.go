package commands

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/rollout"
)

const repository = "../../../"

var (
	formatVerb = regexp.MustCompile(`%(\[\d\])?[.\d]*[a-z]|\{\{.*?\}\}`)
	adviceRow  = regexp.MustCompile(`(?m)^  ((?:haldane|kubectl) \S.*?)   `)
	optional   = regexp.MustCompile(`\[.*?\]|\(.*?\)`)
)

// textOf joins the literals of a concatenation. Any other part stands for one word.
func textOf(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.BinaryExpr:
		return textOf(e.X) + textOf(e.Y)
	case *ast.BasicLit:
		text, _ := strconv.Unquote(e.Value)
		return text
	}
	return "1"
}

// messagesIn returns a Go file's strings. Help describes commands, and has examples that are tested elsewhere.
func messagesIn(t *testing.T, path string) (messages []string) {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	require.NoError(t, err)
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.KeyValueExpr:
			return fmt.Sprint(node.Key) != "Long"
		case *ast.BinaryExpr:
			if node.Op == token.ADD {
				messages = append(messages, textOf(node))
			}
			return node.Op != token.ADD
		case *ast.BasicLit:
			messages = append(messages, textOf(node))
		}
		return true
	})
	return messages
}

// suggestions returns the commands in the product's messages, alerts and transcripts, by file.
func suggestions(t *testing.T) map[string][]string {
	found := map[string][]string{}
	read := func(path string, entry fs.DirEntry, err error) error {
		var messages []string
		switch name := strings.TrimPrefix(path, repository); {
		case err != nil, entry.IsDir(), strings.HasSuffix(name, "_test.go"), strings.Contains(name, "testdata/v1"):
			return err
		case filepath.Ext(name) == ".go":
			messages = messagesIn(t, path)
		case slices.Contains([]string{".golden", ".txt"}, filepath.Ext(name)), name == "dashboards/alerts.yaml":
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			messages = slices.DeleteFunc(strings.Split(adviceRow.ReplaceAllString(string(text), "`$1` "), "\n"), func(line string) bool { return strings.HasPrefix(line, "#") })
		}
		for _, message := range messages {
			rollout.EditCommands(formatVerb.ReplaceAllString(message, "1"), func(command string) string {
				name := strings.TrimPrefix(path, repository)
				found[name] = append(found[name], strings.Split(command, " | ")...)
				return command
			})
		}
		return nil
	}
	for _, folder := range []string{"analysis", "dashboards", "internal", "providers", "rollout"} {
		require.NoError(t, filepath.WalkDir(repository+folder, read))
	}
	return found
}

// faultOf says why a haldane command would not run. One that is only mentioned need not have its arguments.
func faultOf(command string, mentioned bool) (*cobra.Command, string) {
	words := strings.Fields(command)[1:]
	cmd, rest, err := Root("").Find(words)
	if err != nil {
		return nil, err.Error()
	}
	if mentioned && len(rest) > 0 && strings.HasPrefix(rest[len(rest)-1], "--") {
		rest = append(rest, "1") // a flag may be named without its value
	}
	cmd.InitDefaultHelpFlag()
	if err := cmd.ParseFlags(rest); err != nil {
		return cmd, err.Error()
	}
	if mentioned || cmd.Flag("help").Changed {
		return cmd, ""
	}
	if err := cmd.ValidateArgs(cmd.Flags().Args()); err != nil {
		return cmd, err.Error()
	}
	needs := strings.Fields(optional.ReplaceAllString(cmd.Use, ""))[1:]
	switch flag := slices.IndexFunc(needs, func(word string) bool { return word[0] == '-' && !slices.Contains(words, word) }); {
	case cmd.HasSubCommands() && cmd.Use == cmd.Name():
		return cmd, "it needs a subcommand"
	case len(needs) > 0 && needs[0][0] != '-' && cmd.Flags().NArg() == 0:
		return cmd, "it lacks " + needs[0]
	case flag >= 0 && !slices.Contains(words, "--delete"):
		return cmd, "it lacks " + needs[flag]
	}
	return cmd, ""
}

func within(file string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(file, prefix) })
}

func TestEverySuggestedCommandRunsAsPrinted(t *testing.T) {
	all, count := suggestions(t), 0
	for file, commands := range all {
		// These speak of files, and so have no app in a cluster to name.
		mentioned := within(file, "analysis/", "internal/convert/", "rollout/policy/", "internal/cli/testdata/plan", "internal/cli/testdata/examples", "internal/cli/testdata/validate") ||
			file == "internal/cli/testdata/pipeline.golden"
		// The daemon and the commands on one app fill its names in. Every command adds the -n that it was given.
		filledIn := within(file, "rollout/") && !within(file, "rollout/admission/") || filepath.Dir(file) == "internal/cli"
		for _, command := range slices.Compact(slices.Sorted(slices.Values(commands))) {
			if count++; filledIn {
				command = strings.Trim(rollout.Names{Namespace: "prod", Canary: "shop", Deployment: "shop"}.Complete("`"+command+"`"), "`")
			}
			namespaced := !strings.Contains(command, "kubectl kustomize") && !strings.Contains(command, "kubectl get apiservice")
			if strings.HasPrefix(command, "haldane ") {
				cmd, fault := faultOf(command, mentioned)
				assert.Empty(t, fault, "%s: %s", file, command)
				namespaced = fault == "" && cmd.Flag("as") != nil && cmd.Flags().NArg() > 0
			}
			if namespaced && !mentioned && !within(file, "internal/cli/") {
				assert.Regexp(t, ` (-n|--namespace|-A)\b`, command, "%s: it lacks its namespace", file)
			}
		}
	}
	assert.Greater(t, count, 80)
	assert.Contains(t, all["internal/cli/testdata/status.golden"], "haldane retry shop -n prod")
}

func TestACommandThatWouldNotRunIsFound(t *testing.T) {
	for _, command := range []string{"haldane retry", "haldane rollback shop", "haldane undo shop --too v1", "haldane job", "haldane split shop", "haldane plan"} {
		_, fault := faultOf(command, false)
		assert.NotEmpty(t, fault, command)
	}
}

func TestEveryCommandHasItsPlaceInTheHelp(t *testing.T) {
	for _, cmd := range Root("").Commands() {
		if !slices.Contains([]string{"completion", "help", "version"}, cmd.Name()) && !cmd.Hidden {
			assert.NotEmpty(t, cmd.GroupID, cmd.Name())
		}
	}
}
