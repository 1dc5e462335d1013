package replay

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/haldane-dev/haldane/judge"
)

const good = `{"name": "shop", "step": "15s", "minDuration": "30s", "metrics": [{"name": "errors", "kind": "ratio", ` +
	`"tolerance": {"relative": 0.5, "absolute": 0.05}, ` +
	`"canary": [{"pod": "a", "bad": [0, 0, 0], "total": [900, 901, 902]}], ` +
	`"control": [{"pod": "b", "bad": [0, null, 1], "total": [800, null, 802]}], ` +
	`"main": [{"pod": "c", "bad": [1, 1, 0], "total": [700, 701, 702]}]}]}`

func readAll(input io.Reader, limit int) (all []*judge.Recording, err error) {
	for r, err := range read(input, limit) {
		if err != nil {
			return all, err
		}
		all = append(all, r)
	}
	return all, nil
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	clean := good + "\n" + good + "\n"
	want, err := readAll(strings.NewReader(clean), maxBytes)
	require.NoError(t, err)
	require.Len(t, want, 2)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"CRLF and blank lines": strings.ReplaceAll(clean, "\n", "\r\n\r\n"), "byte-order mark": "\ufeff" + clean, "UTF-16": wide,
		"indented": strings.ReplaceAll(clean, ", ", ",\n  "), "no last newline": strings.TrimSpace(clean),
	} {
		got, err := readAll(iotest.OneByteReader(strings.NewReader(text)), maxBytes)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestAFaultIsNamedByItsLineAndField(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{`"15s"`, `"soon"`, `step: "soon" is not a duration`},
		{`"15s"`, `15`, `step: got number, but expected a duration such as "15s"`},
		{`"step": "15s", `, ``, `step: set the time between steps`},
		{`"ratio"`, `"rate"`, `metrics[0].kind: "rate" is unknown`},
		{`0.5`, `"50%"`, `metrics[0].tolerance.relative: got string, but expected a plain, finite number`},
		{`"relative"`, `"relativ"`, `metrics[0].tolerance.relativ: a recording has no such field`},
		{`"pod": "a"`, `"pod": "a", "pod": "z"`, `metrics[0].canary[0].pod: is given twice`},
		{`901`, `-901`, `metrics[0].canary[0].total[1]: a count must not be negative`},
		{`901`, `1e999`, `metrics[0].canary[0].total[1]: got number 1e999`},
		{`901`, `NaN`, `metrics[0].canary[0].total[1]: not JSON`},
		{`[0, 0, 0]`, `[0, 0]`, `metrics[0].canary[0].bad: has 2 entries and total has 3`},
		{`"bad": [0, 0, 0]`, `"values": [1]`, `metrics[0].canary[0].values: does not fit this metric`},
		{`"pod": "a"`, `"pod": "a", "from": 99999999`, `metrics[0].canary[0].from: the series must be within`},
		{`"name": "shop"`, `"length": 99999999`, `length: must be from 0 to 1000000 steps`},
		{`702]}]}]}`, `702`, `metrics[0].main[0].total[3]: the recording is incomplete`},
		{good, `[` + good + `]`, `a recording is a JSON object`},
	} {
		require.Contains(t, good, c.from)
		before, err := readAll(strings.NewReader(good+"\n\n"+strings.Replace(good, c.from, c.to, 1)+"\n"), maxBytes)
		assert.Len(t, before, 1)
		assert.ErrorContains(t, err, "line 3: "+c.want)
	}
}

func TestAFaultInAnIndentedRecordingHasItsOwnLine(t *testing.T) {
	text := strings.ReplaceAll(good, `, "`, ",\n\"")
	text = strings.Replace(text, "802", "-1", 1)
	_, err := readAll(strings.NewReader(text), maxBytes)
	fault := new(Error)
	require.ErrorAs(t, err, &fault)
	assert.Contains(t, strings.Split(text, "\n")[fault.Line-1], "-1")
}

func TestALineThatIsCutShortIsBlamedAndNotTheNext(t *testing.T) {
	for _, end := range []int{len(good) - 1, strings.Index(good, " 901"), strings.Index(good, "ratio")} {
		_, err := readAll(strings.NewReader(good+"\n"+good[:end]+"\n"+good+"\n"+good+"\n"), maxBytes)
		assert.ErrorContains(t, err, "line 2: ", end)
	}
}

func TestTheSizeLimitIsForEachRecording(t *testing.T) {
	const limit = 1 << 20
	padded := good + strings.Repeat(" ", limit/3) + "\n"
	huge := strings.Replace(good, `"shop"`, `"`+strings.Repeat("x", limit)+`"`, 1)
	before, err := readAll(strings.NewReader(strings.Repeat(padded, 4)+huge), limit)
	assert.Len(t, before, 4)
	assert.ErrorContains(t, err, "line 5: name: the recording is over the limit of 1 MiB")
}

func TestErrorsThatWereNotCountedAreNotTakenForNone(t *testing.T) {
	for to, want := range map[string]judge.Verdict{
		`"bad": [0, 0, 0], `: judge.Pass, `"bad": [null, null, null], `: judge.NoData, ``: judge.NoData,
	} {
		all, err := readAll(strings.NewReader(strings.Replace(good, `"bad": [0, 0, 0], `, to, 1)), maxBytes)
		require.NoError(t, err)
		result, err := Replay(all[0])
		require.NoError(t, err)
		assert.Equal(t, want, result.Verdict, to)
	}
}
