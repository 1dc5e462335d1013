package status

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/rollout"
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(filepath.Join("../..", path))
	require.NoError(t, err)
	return string(text)
}

// found returns what the pattern's first group matches, each time.
func found(pattern, text string) (all []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	return all
}

func reasons(t *testing.T) []string {
	source := read(t, "rollout/reason.go")
	values := found(`Reason = "(\w+)"`, source)
	require.NotEmpty(t, values)
	require.Equal(t, values, found(`\tReason(\w+) +Reason =`, source), "a constant is named for its value")
	return values
}

const quotedReason = "`([A-Z][a-z]+(?:[A-Z][a-z]*)*)`"

// rows returns the cells of each row of the manual's tables whose heading matches.
func rows(page, heading string) (all [][]string) {
	for _, table := range found(`(?m)^\| `+heading+` \|.*\n\|-.*\n((?:\|.*\n)+)`, page) {
		for line := range strings.Lines(table) {
			all = append(all, strings.Split(line, "|")[1:])
		}
	}
	return all
}

func TestTheManualSaysWhoEndsEachWaitAndHow(t *testing.T) {
	parties := map[Party]string{Haldane: "Haldane", Decider: "a decision", Pauser: "whoever paused", Owner: "the app's owner"}
	table, manual := map[string][]string{}, map[string][]string{}
	for _, reason := range reasons(t) {
		wait, isWait := lookUpWait(rollout.Reason(reason))
		if !isWait {
			continue
		}
		table[reason] = []string{parties[wait.EndedBy]}
		for _, verb := range slices.Concat(wait.Verbs, wait.Shortcuts) {
			table[reason] = append(table[reason], CommandWords(verb))
		}
	}
	for _, row := range rows(read(t, "docs/rollouts.md"), "waiting, with the reason") {
		for _, reason := range found(quotedReason, row[0]) {
			manual[reason] = append([]string{strings.TrimSpace(row[2])}, found("`haldane ([a-z ]+)`", row[3])...)
		}
	}
	assert.Equal(t, table, manual)
}

func TestEveryReasonIsInTheManualAndNoOther(t *testing.T) {
	known, documented := reasons(t), map[string]bool{}
	for _, page := range []string{"rollouts", "policies", "phases", "releases", "routers", "pipeline-groups", "autoscalers", "monitoring", "cli"} {
		text := read(t, "docs/"+page+".md")
		for _, word := range found(quotedReason, text) {
			documented[word] = true
		}
		for _, row := range rows(text, `[a-z, ]*reason`) {
			assert.Subset(t, known, found(quotedReason, row[0]), page)
		}
		for _, row := range rows(text, `state \| reason`) {
			assert.Subset(t, known, found(quotedReason, row[1]), page)
		}
	}
	assert.Empty(t, slices.DeleteFunc(known, func(reason string) bool { return documented[reason] }), "these are on no page")
}

func TestTheAlertForADecisionCoversTheWaitsThatNeedOne(t *testing.T) {
	decisions := slices.DeleteFunc(reasons(t), func(reason string) bool { return WaitFor(rollout.Reason(reason)).EndedBy != Decider })
	alerts := found(`state="Progressing", reason=~"([^"]+)"`, read(t, "dashboards/alerts.yaml"))
	require.Len(t, alerts, 1)
	assert.ElementsMatch(t, decisions, strings.Split(alerts[0], "|"))
}

// A reason of one word, such as Paused, cannot be told from a label, so only the others are looked for.
func TestNoReasonIsSpeltOutsideItsConstant(t *testing.T) {
	spelt := map[string]bool{}
	for _, reason := range reasons(t) {
		spelt[`"`+reason+`"`] = strings.ToLower(reason[1:]) != reason[1:]
	}
	files, places := token.NewFileSet(), map[string]bool{}
	inspect := func(node ast.Node) bool {
		if literal, is := node.(*ast.BasicLit); is && spelt[literal.Value] {
			places[files.Position(literal.Pos()).String()] = true
		}
		// A state or a stage may share its word with a reason.
		spec, is := node.(*ast.ValueSpec)
		return !is || spec.Type == nil
	}
	for _, folder := range []string{"../../internal", "../../rollout"} {
		require.NoError(t, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
			if err == nil {
				ast.Inspect(file, inspect)
			}
			return err
		}))
	}
	assert.Empty(t, slices.Sorted(maps.Keys(places)))
}
