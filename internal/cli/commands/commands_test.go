package commands

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/lab/tools"
)

// TestMain makes this binary the program when kubectl runs it as a plugin.
func TestMain(m *testing.M) {
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl") {
		os.Exit(cli.Run(context.Background(), Invoked("", os.Args)))
	}
	os.Exit(m.Run())
}

func walk(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, walk(sub)...)
	}
	return all
}

var (
	exampleLine = regexp.MustCompile(`(?m)(?:^ +|[|(] ?)haldane ([^|>)#\n]*)`)
	longFlag    = regexp.MustCompile(`(?:^| )--([a-z-]+)`)
)

func TestEveryCommandHasExamplesWithItsOwnFlags(t *testing.T) {
	root := Root("")
	for _, cmd := range walk(root) {
		assert.NotEmpty(t, cmd.Short, cmd.CommandPath())
		assert.Contains(t, cmd.Example, cmd.CommandPath())
		for _, line := range exampleLine.FindAllStringSubmatch(strings.ReplaceAll(cmd.Example, "\\\n", " "), -1) {
			meant, _, err := root.Find(strings.Fields(line[1]))
			require.NoError(t, err, line[0])
			for _, flag := range longFlag.FindAllStringSubmatch(line[1], -1) {
				assert.NotNil(t, meant.Flag(flag[1]), "--%s in %s", flag[1], line[0])
			}
		}
	}
}

func TestAMistypedSubcommandIsAnError(t *testing.T) {
	for _, group := range []string{"job", "release", "template"} {
		var said strings.Builder
		root := Invoked("", []string{"haldane", group, "craete"})
		root.SetOut(&said)
		root.SetErr(&said)
		assert.Equal(t, 2, cli.Run(t.Context(), root), group)
		assert.Contains(t, said.String(), `"craete"`, group)
	}
}

func TestTheChartGivesOnlyFlagsThatExist(t *testing.T) {
	helm := exec.CommandContext(t.Context(), tools.Require(t, "helm"), "template", "../../../deploy/chart", "--show-only=templates/daemon.yaml",
		"--set=image.repository=r,prometheus=http://p,providers.default=p,watchNamespace=n,consoleURL=http://c,notificationsSecret=s,api.allowAnonymous=true")
	helm.Env = []string{"HOME=" + t.TempDir()}
	manifest, err := helm.Output()
	require.NoError(t, err)
	var args []string
	for _, arg := range regexp.MustCompile(`(?m)^ +- "?(--[^"\n]*)`).FindAllStringSubmatch(string(manifest), -1) {
		args = append(args, arg[1])
	}
	require.Contains(t, args, "--console-url=http://c")
	daemon, _, err := Root("").Find([]string{"daemon"})
	require.NoError(t, err)
	assert.NoError(t, daemon.ParseFlags(args))
}

func TestAsAPluginOfKubectl(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	dir := t.TempDir()
	for _, name := range []string{"kubectl-haldane", "kubectl_complete-haldane"} {
		require.NoError(t, os.Symlink(self, filepath.Join(dir, name)))
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config"), []byte("contexts: [{name: prod}, {name: staging}]"), 0o600))
	kubectl := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), tools.Require(t, "kubectl"), args...)
		cmd.Env = []string{"PATH=" + dir, "HOME=" + dir, "KUBECONFIG=" + filepath.Join(dir, "config")}
		said, _ := cmd.CombinedOutput()
		return string(said)
	}
	help := kubectl("haldane", "check", "--help")
	assert.Contains(t, help, "Usage:\n  kubectl haldane check [NAME...]")
	assert.Contains(t, help, "  kubectl haldane init shop | kubectl haldane check -f -")
	assert.Contains(t, kubectl("haldane", "init"), "see `kubectl haldane init --help`")
	assert.Regexp(t, `(?m)^staging\n:4\n`, kubectl("__complete", "haldane", "status", "--context", "st"))
}
