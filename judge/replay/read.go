package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	strictjson "sigs.k8s.io/json"

	"github.com/haldane-dev/haldane/judge"
)

// Limits on one recording. A file may hold any number of them.
const (
	maxBytes = 64 << 20
	// maxObjects bounds memory, since an empty series takes far more room decoded than written.
	maxObjects = 500_000
)

// Error is a fault in a file of recordings.
type Error struct {
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Read yields the valid recordings in a stream of JSON objects, usually one a line. It ends at the first fault,
// with an *Error.
func Read(input io.Reader) iter.Seq2[*judge.Recording, error] { return read(input, maxBytes) }

func read(input io.Reader, limit int) iter.Seq2[*judge.Recording, error] {
	return func(yield func(*judge.Recording, error) bool) {
		source := &source{Reader: transform.NewReader(input, unicode.BOMOverride(transform.Nop)), line: 1, limit: limit}
		decoder := json.NewDecoder(source)
		for {
			var text json.RawMessage
			err := decoder.Decode(&text)
			if errors.Is(err, io.EOF) {
				return
			}
			var r *judge.Recording
			if err != nil {
				err = source.locate(err)
			} else {
				r, err = decode(text, source.consume(decoder.InputOffset(), len(text)))
			}
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// source remembers what has been read since the last recording, to count lines and to enforce the size limit.
type source struct {
	io.Reader
	limit   int
	pending []byte
	offset  int64 // of pending in the stream
	line    int   // at offset
}

func (s *source) Read(p []byte) (int, error) {
	room := s.limit - len(s.pending)
	if room <= 0 {
		return 0, fmt.Errorf("the recording is over the limit of %d MiB; record fewer steps, pods or buckets", s.limit>>20)
	}
	n, err := s.Reader.Read(p[:min(len(p), room)])
	s.pending = append(s.pending, p[:n]...)
	return n, err
}

func (s *source) lineAt(i int) int { return s.line + bytes.Count(s.pending[:i], []byte("\n")) }

// consume passes over a recording of this size that ends at the offset, and returns its first line.
func (s *source) consume(offset int64, size int) int {
	end := int(offset - s.offset)
	first := s.lineAt(end - size)
	s.line, s.offset, s.pending = s.lineAt(end), offset, s.pending[end:]
	return first
}

// locate explains why the pending text is not a JSON value.
func (s *source) locate(err error) error {
	text := bytes.TrimLeft(s.pending, " \t\r\n")
	start := len(s.pending) - len(text)
	_, malformed := errors.AsType[*json.SyntaxError](err)
	if !malformed && !errors.Is(err, io.ErrUnexpectedEOF) {
		// The field that fills the start is nearly always the large one, and reading on would take seconds.
		field, _ := find(text[:min(len(text), 1<<20)], nothing)
		field, _, _ = strings.Cut(field, "[")
		return &Error{s.lineAt(start), inField(field, err.Error())}
	}
	at := len(text)
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok && malformed {
		at = max(0, int(syntax.Offset)-1)
	}
	field, _ := find(text[:at], nothing)
	// Where each line is a recording, one that is cut short shows only as a fault in a later line.
	if first, rest, _ := bytes.Cut(text[:min(at+1, len(text))], []byte("\n")); bytes.HasPrefix(rest, []byte("{")) && len(first) > len("{\r") {
		field, _ = find(first, nothing)
		malformed = false
	}
	if !malformed {
		return &Error{s.lineAt(start), inField(field, "the recording is incomplete")}
	}
	return &Error{s.lineAt(start + at), inField(field, "not JSON: "+err.Error())}
}

func nothing(func() string, json.Token, int) bool { return false }

func inField(field, problem string) error {
	if field == "" {
		return errors.New(problem)
	}
	return &judge.FieldError{Field: field, Problem: problem}
}

func decode(text []byte, firstLine int) (*judge.Recording, error) {
	if text[0] != '{' {
		return nil, &Error{firstLine, errors.New("a recording is a JSON object; write one per line, with no list around them")}
	}
	if bytes.Count(text, []byte("{")) > maxObjects {
		return nil, &Error{firstLine, inField("metrics", fmt.Sprintf("the recording is over the limit of %d series", maxObjects))}
	}
	var r judge.Recording
	strays, err := strictjson.UnmarshalStrict(text, &r)
	switch {
	case err != nil:
		err = explainType(text, err)
	case len(strays) > 0:
		err = explainStray(strays[0])
	default:
		err = r.Validate()
	}
	if err == nil {
		return &r, nil
	}
	if fault, ok := errors.AsType[*judge.FieldError](err); ok && bytes.ContainsRune(text, '\n') {
		firstLine += bytes.Count(text[:offsetOf(text, fault.Field)], []byte("\n"))
	}
	return nil, &Error{firstLine, err}
}
