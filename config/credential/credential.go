// Package credential reads secrets from where an admin's file says that they are kept.
package credential

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/haldane-dev/haldane/config/document"
)

const (
	maxBytes = 1 << 20
	// fileGrace spans two steps of a minute. A file that is gone for longer was taken away on purpose.
	fileGrace = 2 * time.Minute
)

// Source is where a credential is kept. It is read for each request, so that a rotation needs no restart.
// It is a SecretReader of prometheus/common.
type Source struct {
	Where string
	Read  func(context.Context) (string, error)
	// Distant is set if reading takes a request.
	Distant bool
}

// Description names the place.
func (s *Source) Description() string { return s.Where }

// Immutable is false, since any credential may be rotated.
func (s *Source) Immutable() bool { return false }

// Fetch returns the value without the space around it. An empty one is an error.
func (s *Source) Fetch(ctx context.Context) (string, error) {
	value, err := s.Read(ctx)
	if value = strings.TrimSpace(value); err == nil && value == "" {
		err = errors.New("it is empty or not set")
	}
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", s.Where, err)
	}
	return value, nil
}

// FromEnvironment reads a variable.
func FromEnvironment(name string) *Source {
	return &Source{Where: "the environment variable " + name, Read: func(context.Context) (string, error) { return os.Getenv(name), nil }}
}

// FromFile reads a whole file. While it is empty or cannot be read, as when it is being rewritten, the last value
// serves for a short time.
func FromFile(path string) *Source {
	var mu sync.Mutex
	var last string
	var lastRead time.Time
	return &Source{Where: "the file " + path, Read: func(context.Context) (string, error) {
		mu.Lock()
		defer mu.Unlock()
		text, err := readFile(path)
		if err == nil && strings.TrimSpace(text) != "" {
			last, lastRead = text, time.Now()
		}
		if time.Since(lastRead) < fileGrace {
			return last, nil
		}
		return text, err
	}}
}

func readFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if len(text) > maxBytes {
		return "", errors.New("it is over 1 MiB, which is too large for a credential")
	}
	return string(text), err
}

// Written is a value that the admin's file holds itself.
func Written(v *document.Value) *Source {
	text := v.Text()
	return &Source{Where: v.Path(), Read: func(context.Context) (string, error) { return text, nil }}
}

// variableName takes capitals only, so that a token pasted here by mistake is not repeated in an error.
var variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

// Local reads a field named env or file, of the admin's file at that path. It is nil where it has recorded a fault.
func Local(place *document.Value, adminFile string) *Source {
	switch text := place.Text(); {
	case place.Key() == "env" && variableName.MatchString(text):
		return FromEnvironment(text)
	case place.Key() == "env":
		place.Fail("must be a variable's name in capitals, with no $, such as METRICS_TOKEN")
	case strings.TrimSpace(text) == "":
		place.Fail("is empty: set the file's path")
	case strings.Contains(text, "://"):
		place.Fail("must be a file's path, not a URL")
	case filepath.IsAbs(text):
		return FromFile(text)
	default:
		return FromFile(filepath.Join(filepath.Dir(adminFile), text))
	}
	return nil
}
