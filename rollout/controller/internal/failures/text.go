package failures

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/haldane-dev/haldane/rollout"
)

// The bounds on one container's log.
const (
	mostLines = 200
	// longestLine and mostBytes are of what is saved, and mostRead of what is looked through for it.
	longestLine = 2000
	mostBytes   = 32 << 10
	mostRead    = 64 << 20
)

// lastLines returns the end of a log as plain text. With an error, it returns the end of what it could read.
func lastLines(log io.Reader) (lines []string, err error) {
	limited := &io.LimitedReader{R: log, N: mostRead}
	reader, size := bufio.NewReaderSize(limited, 2*longestLine), 0
	for {
		start, more, err := reader.ReadLine()
		switch {
		case errors.Is(err, io.EOF) && limited.N == 0:
			return lines, errors.New("its last lines take more than 64 MiB, so earlier ones are shown")
		case errors.Is(err, io.EOF):
			return lines, nil
		case err != nil:
			return lines, err
		}
		line := asText(string(start))
		for more && err == nil {
			_, more, err = reader.ReadLine()
		}
		lines, size = append(lines, line), size+len(line)
		for len(lines) > mostLines || size > mostBytes {
			lines, size = lines[1:], size-len(lines[0])
		}
	}
}

// escapeSequence matches those by which a program colours its output, moves the cursor or names the window.
var escapeSequence = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("\x1b(\\[[0-?]*[ -/]*[@-~]|\\][^\a\x1b]*(\a|\x1b\\\\))")
})

// asText makes one bounded line of valid UTF-8 that cannot drive a terminal.
func asText(raw string) string {
	text := strings.ReplaceAll(escapeSequence().ReplaceAllString(raw, ""), "\t", "    ")
	return rollout.ClipTo(strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\r':
			return ' '
		case unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			return unicode.ReplacementChar
		}
		return r // Map has replaced an invalid byte
	}, text), longestLine)
}
