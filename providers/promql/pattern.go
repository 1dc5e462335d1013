package promql

import (
	"fmt"
	"regexp/syntax"
)

// maxPattern bounds a query's regular expressions once their repeats are written out, as compiling does:
// a{1000} takes as much time and memory as a thousand letters.
const maxPattern = 2 * MaxLength

var errPatternTooLarge = fmt.Errorf("has regular expressions of over %d characters when their repeats are expanded: use + or * instead of {n}", maxPattern)

// CheckPattern refuses a regular expression that is too large to compile. A malformed one is left to the compiler.
func CheckPattern(pattern string) error {
	if patternSize(pattern) > maxPattern {
		return errPatternTooLarge
	}
	return nil
}

// checkPatterns must come before the parser, which compiles each one that it meets.
func checkPatterns(query string) error {
	size := 0
	// The parser says what is wrong with a string that cannot be read.
	_, _ = Rewrite(query, func(text string, place Place) (string, error) {
		if place == InRegex {
			size += patternSize(text)
		}
		return text, nil
	})
	if size > maxPattern {
		return errPatternTooLarge
	}
	return nil
}

func patternSize(pattern string) int {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	return writtenOut(parsed)
}

func writtenOut(node *syntax.Regexp) int {
	size := 0
	if node.Op == syntax.OpLiteral {
		size = len(node.Rune)
	}
	for _, sub := range node.Sub {
		size += writtenOut(sub)
	}
	if node.Op == syntax.OpRepeat {
		size *= max(node.Min, node.Max)
	}
	return max(size, 1)
}
