package promql

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	dottedPattern = regexp.MustCompile(`\b[A-Za-z_][\w:]*(\.[\w:]+)+`)
	// labelListPattern ends inside the brackets that list labels.
	labelListPattern = regexp.MustCompile(`(?i)\b(by|without|on|ignoring|group_left|group_right)\s*\([^()]*$`)
)

// QuoteNames writes each name that has a dot as Prometheus 3 reads it: a.b{c.d="e"} becomes {"a.b","c.d"="e"}.
func QuoteNames(query string) string {
	var out string
	inBraces := false
	pieces := piecePattern.FindAllString(query, -1)
	for i, piece := range pieces {
		if piece == "{" || piece == "}" {
			inBraces = piece == "{"
		}
		if strings.ContainsAny(piece[:1], "#\"'`") {
			out += piece
			continue
		}
		done := 0
		for _, at := range dottedPattern.FindAllStringIndex(piece, -1) {
			out, done = out+piece[done:at[0]], at[1]
			switch name := strconv.Quote(piece[at[0]:at[1]]); {
			case inBraces || labelListPattern.MatchString(out):
				out += name
			case strings.TrimSpace(piece[done:]) == "" && i+1 < len(pieces) && pieces[i+1] == "{":
				out, done, inBraces = out+"{"+name+",", len(piece), true
				pieces[i+1] = " "
			default:
				out += "{" + name + "}"
			}
		}
		out += piece[done:]
	}
	return out
}
