package rollout

import (
	"regexp"
	"slices"
	"strings"
)

// Names say which app a message is about. Messages are written with bare commands, such as `haldane retry`,
// and get the names afterwards. The zero Names add nothing.
type Names struct{ Namespace, Canary, Deployment string }

// Complete gives each bare command in a message its app and namespace, so that it runs as printed.
// A command that names its app already is left as it is.
func (n Names) Complete(message string) string {
	if n.Canary == "" && n.Deployment == "" {
		return message
	}
	return EditCommands(message, n.complete)
}

func (n Names) complete(command string) string {
	head, flags, _ := strings.Cut(command, " -")
	if flags != "" {
		flags = " -" + flags
	}
	name := n.Canary
	if name == "" {
		name = "deployment/" + n.Deployment
	}
	switch subcommand, ours := strings.CutPrefix(head, "haldane "); {
	case strings.Contains(flags, " -n ") || strings.Contains(flags, " --help"):
		return command
	case head == "kubectl rollout resume":
		name = "deployment/" + n.Deployment
	case !ours || !takesApp(subcommand):
		return command
	}
	return head + " " + name + flags + " -n " + n.Namespace
}

func takesApp(subcommand string) bool {
	return slices.Contains([]string{
		"advance", "promote", "pause", "resume", "abort", "retry", "undo", "restart", "override", "status", "wait", "explain", "check",
		"get rollouts", "job list", "job get", "job logs", "job retry", "job ignore", "job terminate",
	}, subcommand)
}

// EditCommands replaces each haldane or kubectl command that a message has in backticks.
func EditCommands(message string, edit func(command string) string) string {
	if !strings.Contains(message, "`") {
		return message
	}
	parts := strings.Split(message, "`")
	for i := 1; i < len(parts)-1; i++ {
		if strings.HasPrefix(parts[i], "haldane ") || strings.HasPrefix(parts[i], "kubectl ") {
			parts[i] = edit(parts[i])
			i++ // what follows is the text between two commands
		}
	}
	return strings.Join(parts, "`")
}

// afterRollback takes out of a message the commands that would be refused once the canary is gone.
func (f *facts) afterRollback(message string) string {
	if f.state.Release != "" {
		message = strings.ReplaceAll(message, "run `haldane retry`", "create the release again")
	}
	clauses := strings.Split(message, "; ")
	rest := slices.DeleteFunc(clauses[1:], steersCanary.MatchString)
	return strings.Join(clauses[:1+len(rest)], "; ")
}

var steersCanary = regexp.MustCompile("`(haldane) (advance|promote|resume|override|abort|job (retry|ignore|terminate))")

// completeMessages names the app in every message that the step may have written.
func (m *machine) completeMessages() {
	state, names := &m.state, m.seen.Names
	state.Wait.Message, state.Result.Message = names.Complete(state.Wait.Message), names.Complete(state.Result.Message)
	for i := range state.Commands {
		state.Commands[i].Message = names.Complete(state.Commands[i].Message)
	}
	for _, phase := range state.Phases {
		for i := range phase.Runs {
			phase.Runs[i].Message = names.Complete(phase.Runs[i].Message)
		}
	}
	for i := range m.notices {
		m.notices[i].Message = names.Complete(m.notices[i].Message)
	}
}
