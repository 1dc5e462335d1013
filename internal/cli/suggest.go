package cli

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/rollout"
)

// invocation is how the running command was called. The commands that its messages suggest are made to match:
// they get its app, its namespace and its way to the cluster.
type invocation struct {
	cmd *cobra.Command
	// names is set once the command knows its app.
	names rollout.Names
}

// suggesting is an output on which Say completes each command in backticks.
type suggesting struct {
	io.Writer
	*invocation
}

func suggestAs(cmd *cobra.Command, _ []string) {
	in := &invocation{cmd: cmd}
	cmd.SetOut(suggesting{cmd.OutOrStdout(), in})
	cmd.SetErr(suggesting{cmd.ErrOrStderr(), in})
}

// suggestLike returns w, completing commands if model does.
func suggestLike(model, w io.Writer) io.Writer {
	if s, is := model.(suggesting); is {
		return suggesting{w, s.invocation}
	}
	return w
}

func completeCommands(w io.Writer, text string) string {
	if s, is := w.(suggesting); is {
		return rollout.EditCommands(s.names.Complete(text), s.runnable)
	}
	return text
}

// Runnable gives a haldane or kubectl command the flags by which it reaches the same cluster as cmd. Other text stays as it is.
func Runnable(cmd *cobra.Command, command string) string {
	return (&invocation{cmd: cmd}).runnable(command)
}

func (in *invocation) runnable(command string) string {
	stages := strings.Split(command, " | ")
	for i, stage := range stages {
		own, passed, passes := strings.Cut(stage, " -- ")
		words := strings.Fields(own)
		if len(words) < 2 {
			continue
		}
		if in.reachesCluster(words) {
			own += in.connectionFlags(words)
		}
		if words[0] == "haldane" {
			own = in.cmd.Root().DisplayName() + strings.TrimPrefix(own, "haldane")
		}
		if stages[i] = own; passes {
			stages[i] += " -- " + passed
		}
	}
	return strings.Join(stages, " | ")
}

func (in *invocation) reachesCluster(words []string) bool {
	if !takesKubectlsFlags(in.cmd) || slices.Contains(words, "--help") {
		return false
	}
	if words[0] == "haldane" {
		meant, _, err := in.cmd.Root().Find(words[1:])
		return err == nil && takesKubectlsFlags(meant)
	}
	return words[0] == "kubectl" && words[1] != "kustomize" && words[1] != "haldane"
}

func takesKubectlsFlags(cmd *cobra.Command) bool { return cmd.Flags().Lookup("as") != nil }

// connectionFlags repeats those that were given and that the words lack. A token is never repeated.
func (in *invocation) connectionFlags(words []string) (flags string) {
	for _, name := range []string{
		"namespace", "context", "kubeconfig", "cluster", "user", "server", "as", "certificate-authority", "client-certificate", "client-key",
	} {
		flag, spelt := in.cmd.Flag(name), "--"+name
		present := slices.Contains(words, spelt)
		if name == "namespace" {
			spelt, present = "-n", present || slices.Contains(words, "-n") || slices.Contains(words, "-A") || aboutNamespace(words)
		}
		if flag != nil && flag.Value.String() != "" && !present {
			flags += " " + spelt + " " + shellWord(flag.Value.String())
		}
	}
	return flags
}

// aboutNamespace tells a command such as kubectl create namespace, whose object is in no namespace.
func aboutNamespace(words []string) bool {
	return words[0] == "kubectl" && len(words) > 2 && words[2] == "namespace"
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
