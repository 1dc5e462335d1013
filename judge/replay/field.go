package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	strictjson "sigs.k8s.io/json"

	"github.com/haldane-dev/haldane/judge"
)

// level is one open object or list on the way to a value.
type level struct {
	list  bool
	index int // of the list's present item, or the count of an object's keys and values
	key   string
}

// shownLevels is deeper than any field of a recording.
const shownLevels = 8

func pathOf(levels []level) string {
	var path strings.Builder
	for _, l := range levels[:min(len(levels), shownLevels)] {
		if l.list {
			fmt.Fprintf(&path, "[%d]", l.index)
		} else if l.key != "" {
			fmt.Fprintf(&path, ".%.80s", l.key)
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}

// find returns the path and end offset of the first value that matches, or else of the place where the text ends.
// match is given a function for the path, which is dear to make.
func find(text []byte, match func(path func() string, token json.Token, end int) bool) (string, int) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var levels []level
	path := func() string { return pathOf(levels) }
	for {
		token, err := decoder.Token()
		end, top := int(decoder.InputOffset()), len(levels)-1
		switch key, isText := token.(string); {
		case err != nil:
			return path(), end
		case token == json.Delim('}') || token == json.Delim(']'):
			levels = levels[:top]
		case isText && top >= 0 && !levels[top].list && levels[top].index%2 == 0:
			levels[top].key = key
		case match(path, token, end):
			return path(), end
		case token == json.Delim('{') || token == json.Delim('['):
			levels = append(levels, level{list: token == json.Delim('[')})
			continue
		}
		if len(levels) > 0 {
			levels[len(levels)-1].index++
		}
	}
}

// offsetOf is where a field is written or, if it was left out, its nearest parent.
func offsetOf(text []byte, field string) (offset int) {
	find(text, func(path func() string, _ json.Token, end int) bool {
		rest, onTheWay := strings.CutPrefix(field, path())
		if onTheWay && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			offset = end
		}
		return onTheWay && rest == ""
	})
	return offset
}

func explainStray(err error) error {
	var stray strictjson.FieldError
	if !errors.As(err, &stray) {
		return err
	}
	if strings.HasPrefix(err.Error(), "duplicate") {
		return inField(stray.FieldPath(), "is given twice; keep one")
	}
	return inField(stray.FieldPath(), "a recording has no such field; check its spelling")
}

// explainType names the field behind a decoding error.
func explainType(text []byte, err error) error {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		// Only durations decode themselves.
		field, _ := find(text, func(path func() string, token json.Token, _ int) bool {
			value, isText := token.(string)
			return isText && isDuration(path()) && new(judge.Duration).UnmarshalText([]byte(value)) != nil
		})
		return inField(field, err.Error())
	}
	field, _ := find(text, func(_ func() string, _ json.Token, end int) bool { return end >= int(wrong.Offset) })
	return inField(field, fmt.Sprintf("got %.60s, but expected %s", wrong.Value, describe(wrong.Type)))
}

func isDuration(path string) bool {
	return slices.Contains([]string{"step", "minDuration", "maxDuration", "warmUp"}, path) || strings.HasSuffix(path, "].age")
}

func describe(t reflect.Type) string {
	if t == reflect.TypeFor[judge.Duration]() || t == reflect.TypeFor[*judge.Duration]() {
		return `a duration such as "15s"`
	}
	switch t.Kind() {
	case reflect.Float64:
		return "a plain, finite number such as 0.2"
	case reflect.Int:
		return "a whole number"
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "text"
	case reflect.Slice:
		return "a list"
	default:
		return "an object"
	}
}
