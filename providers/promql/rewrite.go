package promql

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/strutil"
)

// Place is where in a query a piece of text stands.
type Place int

// The places.
const (
	InCode   Place = iota // outside quotes and braces
	InBraces              // among a selector's matchers, outside quotes
	InString              // between quotes
	InRegex               // between the quotes after =~ or !~
)

// piecePattern cuts a query as PromQL's lexer would: comments, the three kinds of string, braces, and what lies between.
var piecePattern = regexp.MustCompile(`(?s)#[^\r\n]*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`|[^\"'`#{}]+|.")

// Rewrite passes each piece of a query, which need not parse yet, through change. A string is passed as its
// content and quoted again afterwards, so that nothing put in it can end it.
func Rewrite(query string, change func(text string, place Place) (string, error)) (string, error) {
	var out strings.Builder
	outside, lastCode := InCode, ""
	for _, piece := range piecePattern.FindAllString(query, -1) {
		var err error
		switch piece[0] {
		case '#':
		case '{':
			outside = InBraces
		case '}':
			outside = InCode
		case '"', '\'', '`':
			place := InString
			if strings.HasSuffix(lastCode, "~") {
				place = InRegex
			}
			piece, err = rewriteString(piece, place, change)
			lastCode = ""
		default:
			if code := strings.TrimSpace(piece); code != "" {
				lastCode = code
			}
			piece, err = change(piece, outside)
		}
		if err != nil {
			return "", err
		}
		out.WriteString(piece)
	}
	return out.String(), nil
}

func rewriteString(quoted string, place Place, change func(string, Place) (string, error)) (string, error) {
	content, err := strutil.Unquote(quoted)
	if err != nil {
		return "", errors.New(`is not valid PromQL: a string has no closing quote, or an unknown escape (write \\ for a backslash)`)
	}
	changed, err := change(content, place)
	if changed == content {
		return quoted, err
	}
	return strconv.Quote(changed), err
}

// ParseMatchers reads matchers such as group="canary",zone=~"eu-.*", with or without braces around them.
func ParseMatchers(text string) (Selector, error) {
	if len(text) > MaxLength {
		return nil, fmt.Errorf("longer than %d bytes: match the pods by a label that they share", MaxLength)
	}
	if text = strings.TrimSpace(text); !strings.HasPrefix(text, "{") {
		text = "{" + text + "}"
	}
	if err := checkPatterns(text); err != nil {
		return nil, err
	}
	matchers, err := parser.NewParser(parser.Options{}).ParseMetricSelector(QuoteNames(text))
	if err != nil {
		return nil, fmt.Errorf(`not label matchers such as group="canary",zone=~"eu-.*", each value in quotes: %w`, err)
	}
	for _, matcher := range matchers {
		if isName(matcher) {
			return nil, fmt.Errorf(`%q has no label: write one, as in group=%[1]q`, matcher.Value)
		}
	}
	return matchers, nil
}
