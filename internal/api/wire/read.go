package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	strictjson "sigs.k8s.io/json"
)

// Limits on a request's body.
const (
	MaxBodyBytes = 1 << 20
	MaxNesting   = 32
)

// Read decodes a request's body, and ignores the fields that it does not know, as the other tools' servers do.
func Read(r *http.Request, into any) error { return read(r, into, Decode) }

// ReadStrict decodes a request's body, and refuses a field that is unknown or repeated.
func ReadStrict(r *http.Request, into any) error { return read(r, into, DecodeStrict) }

// Decode is Read for a part of a body.
func Decode(text []byte, into any) error { return explain(json.Unmarshal(text, into)) }

// DecodeStrict is ReadStrict for a part of a body.
func DecodeStrict(text []byte, into any) error {
	if err := Decode(text, reflect.New(reflect.TypeOf(into).Elem()).Interface()); err != nil {
		return err // only the standard decoder's errors can be taken apart
	}
	strays, err := strictjson.UnmarshalStrict(text, into)
	if len(strays) > 0 {
		return Invalid("%.200s: remove it, or fix its name", strays[0])
	}
	return explain(err)
}

func read(r *http.Request, into any, decode func([]byte, any) error) error {
	tooLarge := Errorf(http.StatusRequestEntityTooLarge, "the body is over the limit of %d MiB", MaxBodyBytes>>20)
	if r.ContentLength > MaxBodyBytes {
		return tooLarge
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r.Body, unicode.BOMOverride(transform.Nop)), MaxBodyBytes+1))
	switch {
	case err != nil:
		return Invalid("reading the body: %w", err)
	case len(text) > MaxBodyBytes:
		return tooLarge
	case !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")):
		return Invalid("the body must be one JSON object")
	case tooDeep(text):
		return Invalid("the body nests deeper than the limit of %d levels", MaxNesting)
	}
	return decode(text, into)
}

func tooDeep(text []byte) bool {
	tokens := json.NewDecoder(bytes.NewReader(text))
	tokens.UseNumber()
	for depth := 0; depth <= MaxNesting; {
		switch token, err := tokens.Token(); {
		case err != nil:
			return false
		case token == json.Delim('{') || token == json.Delim('['):
			depth++
		case token == json.Delim('}') || token == json.Delim(']'):
			depth--
		}
	}
	return true
}

func explain(err error) error {
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return Invalid("the body is not JSON: at byte %d, %w", syntax.Offset, err)
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Invalid("%s: must be %s, not %.40s", strings.TrimPrefix(mistyped.Field, "Request."), describe(mistyped.Type), mistyped.Value)
	}
	return Invalid("%.400s", err)
}

func describe(t reflect.Type) string {
	if t == reflect.TypeFor[Time]() {
		return "a time such as 2026-01-01T10:00:00Z"
	}
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "an object"
	case reflect.Float64:
		return "a number"
	}
	return "a whole number"
}
