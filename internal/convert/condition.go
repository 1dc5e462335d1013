package convert

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// Conditions are matched with their spaces taken out.
const (
	resultPattern   = `\(*(?:(?:asFloat|asInt|float|int|max|min|mean|last|first|default)\()*(?:result(?:\[0\])?|#)(?:\)|,-?[\d.]+\))*`
	numberPattern   = `(?:(?:asFloat|asInt|float)\()?["']?(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)["']?\)*`
	operatorPattern = `(<=|>=|==|!=|<|>)`
)

var (
	resultFirst = regexp.MustCompile(`^` + resultPattern + operatorPattern + numberPattern + `$`)
	numberFirst = regexp.MustCompile(`^\(*` + numberPattern + operatorPattern + resultPattern + `$`)
	// overAll applies a comparison to each series.
	overAll = regexp.MustCompile(`(?:all|any)\(result,\{?([^{}]*?)\}?\)($|&&|\|\|)`)
	// aboutNoData asks whether there is a result at all.
	aboutNoData = regexp.MustCompile(`^[(!]*(?:(?:isNaN|isInf|isNil)\(` + resultPattern + `|len\(result\)` + operatorPattern + `[01]|` + resultPattern + `[=!]=(?:nil|\[\]))\)*$`)
	// overEverySeries holds each series of a result to the condition, or the worst of them.
	overEverySeries = regexp.MustCompile(`\b(?:all|any|max|min)\(\s*result\b`)
	// asksForData is true of a result that has something in it.
	asksForData = regexp.MustCompile(`len\(result\)\s*(?:>|!=\s*0|==\s*1)|!=\s*(?:nil|\[\])|(?:!|not )\s*is`)
	connective  = regexp.MustCompile(`&&|\|\|`)

	errCondition = errors.New("is more than a comparison of the result with numbers")
)

// readCondition returns the bounds within which one of Argo's conditions lets a result succeed,
// and whether the condition had something to say of missing data.
func readCondition(text string, success bool) (b bounds, mindsNoData bool, err error) {
	text = strings.NewReplacer(" or ", "||", " and ", "&&", " not ", "!").Replace(" " + strings.Join(strings.Fields(text), " "))
	text = overAll.ReplaceAllString(strings.ReplaceAll(text, " ", ""), "$1$2")
	// `len(result) == 0 ? true : result[0] > 1` says the same as with ||.
	if guard, rest, ok := strings.Cut(text, "?"); ok && aboutNoData.MatchString(guard) {
		mindsNoData, text = true, strings.NewReplacer("true:", "", "false:", "", ":true", "", ":false", "").Replace(rest)
	}
	joints, comparisons := connective.FindAllString(text, -1), 0
	for i, term := range connective.Split(text, -1) {
		if aboutNoData.MatchString(term) {
			mindsNoData = true
			continue
		}
		// Two comparisons make a range only if success needs both, or failure either.
		if comparisons++; comparisons > 2 || comparisons == 2 && (joints[i-1] == "&&") != success || !b.narrow(term, success) {
			return bounds{}, mindsNoData, errCondition
		}
	}
	return b, mindsNoData, nil
}

func (b *bounds) narrow(term string, success bool) bool {
	var operator, text string
	if parts := resultFirst.FindStringSubmatch(term); parts != nil {
		operator, text = parts[1], parts[2]
	} else if parts := numberFirst.FindStringSubmatch(term); parts != nil {
		operator, text = strings.NewReplacer("<", ">", ">", "<").Replace(parts[2]), parts[1]
	}
	value, err := strconv.ParseFloat(text, 64)
	strict := (len(operator) == 1) == success
	switch {
	case err != nil || operator == map[bool]string{true: "!=", false: "=="}[success]:
		return false
	case operator == "==" || operator == "!=":
		b.min, b.max = &value, &value
	case (operator[0] == '<') == success:
		*b = b.and(bounds{max: &value, belowMax: strict})
	default:
		*b = b.and(bounds{min: &value, aboveMin: strict})
	}
	return true
}
