package replay

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sample = "testdata/shop.jsonl"

func run(input string, args ...string) (string, error) {
	var out strings.Builder
	cmd := Command()
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetArgs(args)
	cmd.SetIn(strings.NewReader(input))
	cmd.SetOut(&out)
	err := cmd.Execute()
	return out.String(), err
}

// healthy is the sample's first recording.
func healthy(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(sample)
	require.NoError(t, err)
	first, _, _ := strings.Cut(string(text), "\n")
	return first + "\n"
}

func TestTheManualShowsWhatIsPrinted(t *testing.T) {
	out, err := run("", sample)
	require.NoError(t, err, "a fail is no error")
	require.Contains(t, out, "bad: fail at step 5")
	manual, err := os.ReadFile("../../../docs/judge.md")
	require.NoError(t, err)
	assert.Contains(t, string(manual), out)

	_, example, _ := strings.Cut(string(manual), "```json\n")
	example, _, _ = strings.Cut(example, "```")
	out, err = run(example, "-")
	require.NoError(t, err)
	assert.Contains(t, out, "shop: fail at step 2")
}

func TestJSONHasALineForEachRecording(t *testing.T) {
	type line struct {
		Name, Verdict, State string
		Steps                int
	}
	good := healthy(t)
	out, err := run(good+
		strings.Replace(good, `"2m"`, `"1m"`, 1)+
		strings.Replace(good, `"2m"`, `"1m","toEnd":true`, 1)+
		strings.Replace(good, `"2m"`, `"5m"`, 1)+
		strings.Replace(good, `"2m"`, `"2m","judge":"kayenta"`, 1), "-o", "json", "-")
	require.NoError(t, err)
	var got []line
	for text := range strings.Lines(out) {
		got = append(got, line{})
		require.NoError(t, json.Unmarshal([]byte(text), &got[len(got)-1]))
	}
	passed, open := line{"good", "pass", "pass", 8}, line{"good", "inconclusive", "undecided", 8}
	assert.Equal(t, []line{passed, {"good", "pass", "pass", 4}, passed, open, open}, got)
}

func TestYAMLHasADocumentForEachRecording(t *testing.T) {
	out, err := run("", "-o", "yaml", sample)
	require.NoError(t, err)
	assert.Regexp(t, `(?s)^---\n.*\nverdict: pass\n---\n.*\nverdict: fail\n$`, out)
}

func TestBadInputIsAnErrorThatNamesIt(t *testing.T) {
	out, err := run(healthy(t)+`{"step": "1 minute"}`, "-")
	require.ErrorContains(t, err, "standard input: line 2: step: ")
	assert.Contains(t, out, "good: pass", "what came before is still judged")
	_, err = run("\n", "-")
	require.EqualError(t, err, "standard input: it contains no recording")
	_, err = run("", "absent.json")
	require.ErrorContains(t, err, "absent.json")
	_, err = run("", "-o", "xml", sample)
	require.ErrorContains(t, err, "use text, json or yaml")
}

func TestANameCannotForgeALine(t *testing.T) {
	out, err := run(strings.Replace(healthy(t), `"good"`, `"x\nshop"`, 1), "-")
	require.NoError(t, err)
	assert.True(t, strings.HasPrefix(out, `"x\nshop": pass`), out)
}

func TestANameCannotReverseALine(t *testing.T) {
	out, err := run(strings.Replace(healthy(t), `"good"`, `"x\u202e"`, 1), "-")
	require.NoError(t, err)
	assert.True(t, strings.HasPrefix(out, `"x\u202e": pass`), out)
}
