// Package records keeps the API's records, in a file or in the cluster. What lists and limits need is held in memory.
package records

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/haldane-dev/haldane/analysis"
)

// format is the version of every record's layout. A record of a later one is neither read, run nor expired.
const format = 1

// Limits on one record.
const (
	maxRecordBytes  = 900 << 10 // compressed; a ConfigMap holds 1 MiB
	maxDecodedBytes = 32 << 20
	maxSummaryBytes = 8 << 10
	maxIDBytes      = 128
)

// The errors that callers tell apart.
var (
	ErrNotFound   = errors.New("there is no such record")
	ErrConflict   = errors.New("the record already exists, or was changed by another request")
	ErrFull       = errors.New("the server is full")
	ErrTooLarge   = errors.New("it is too large to store")
	ErrUnreadable = errors.New("the stored record cannot be read")
)

// Kind is a sort of record, in lower-case letters.
type Kind string

// Key names a record.
type Key struct {
	Kind Kind   `json:"kind"`
	ID   string `json:"id"`
}

var idPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.,-]*$`)

// ValidID tells whether a text can be an ID.
func ValidID(id string) bool { return len(id) <= maxIDBytes && idPattern.MatchString(id) }

// Head is what is known of a record without reading it.
type Head struct {
	Key
	Format  int       `json:"format"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
	// Running marks a record that has work left. A Permanent one stays until it is deleted. All others expire.
	Running   bool `json:"running,omitempty"`
	Permanent bool `json:"permanent,omitempty"`
	Size      int  `json:"size"`
	// Summary is what a list shows.
	Summary json.RawMessage `json:"summary,omitempty"`
	// Version rises with each write. It is zero for a record that is not yet stored.
	Version uint64 `json:"-"`
}

// Runnable tells whether the record has work left that this version of Haldane can do.
func (h Head) Runnable() bool { return h.Running && h.Format == format }

// Limits bound what a store holds. Only a new record is refused.
type Limits struct {
	Records, Running int
	Bytes            int // compressed
}

// backend writes only if the head's version is the stored one, and otherwise returns ErrConflict.
type backend interface {
	get(context.Context, Key) (Head, []byte, error)
	put(context.Context, Head, []byte) (version uint64, err error)
	delete(context.Context, Head) error
}

// Store holds records. It is safe for concurrent use.
type Store struct {
	// Clock gives the time that records bear, and their workers go by. It is the wall clock, unless it is replaced before use.
	analysis.Clock
	backend backend
	limits  Limits
	// creating makes the check of the limits and the write one step.
	creating sync.Mutex

	mu      sync.Mutex
	heads   map[Key]Head
	changed chan struct{}
}

func newStore(b backend, limits Limits) *Store {
	return &Store{Clock: analysis.WallClock{}, backend: b, limits: limits, heads: map[Key]Head{}, changed: make(chan struct{}, 1)}
}

// Changed tells its one receiver that some head has changed.
func (s *Store) Changed() <-chan struct{} { return s.changed }

func (s *Store) signal() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *Store) remember(head Head) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if head.Version > s.heads[head.Key].Version {
		s.heads[head.Key] = head
		s.signal()
	}
}

// forget drops a head, unless it has been written again since this version.
func (s *Store) forget(head Head) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.heads[head.Key].Version <= head.Version {
		delete(s.heads, head.Key)
		s.signal()
	}
}

// Head returns a record's head, which may lag a moment behind another replica's write.
func (s *Store) Head(key Key) (Head, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	head, found := s.heads[key]
	return head, found
}

// where returns the heads that are wanted, in no order.
func (s *Store) where(wanted func(Head) bool) (heads []Head) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, head := range s.heads {
		if wanted(head) {
			heads = append(heads, head)
		}
	}
	return heads
}

// Runnable returns the heads of the records that have work left, in no order.
func (s *Store) Runnable() []Head { return s.where(Head.Runnable) }

// List returns the heads of one kind, newest first.
func (s *Store) List(kind Kind) []Head {
	heads := s.where(func(head Head) bool { return head.Kind == kind && head.Format == format })
	slices.SortFunc(heads, func(a, b Head) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.ID, b.ID)) })
	return heads
}

// Get decodes a record into body. With ErrUnreadable it still returns the head.
func (s *Store) Get(ctx context.Context, key Key, body any) (Head, error) {
	if !ValidID(key.ID) {
		return Head{}, ErrNotFound
	}
	known, _ := s.Head(key)
	head, data, err := s.backend.get(ctx, key)
	if errors.Is(err, ErrNotFound) && known.Version > 0 {
		s.forget(known)
	}
	if err != nil {
		return Head{}, err
	}
	s.remember(head)
	if head.Format != format {
		return head, fmt.Errorf("%w: it has format %d, and this version of Haldane reads %d: upgrade Haldane", ErrUnreadable, head.Format, format)
	}
	text, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(text, maxDecodedBytes)).Decode(body)
	}
	if err != nil {
		return head, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	return head, nil
}

// Put writes a record, if it is still at the head's version, and returns the new head. The summary may be nil.
func (s *Store) Put(ctx context.Context, head Head, summary, body any) (Head, error) {
	data, err := encode(body)
	if err == nil && summary != nil {
		head.Summary, err = json.Marshal(summary)
	}
	if err != nil {
		return Head{}, err
	}
	if len(head.Summary) > maxSummaryBytes {
		return Head{}, fmt.Errorf("%w: its names total over %d bytes", ErrTooLarge, maxSummaryBytes)
	}
	head.Format, head.Size, head.Updated = format, len(data)+len(head.Summary), s.Now()
	if head.Version == 0 {
		head.Created = head.Updated
		s.creating.Lock()
		defer s.creating.Unlock()
		if err := s.admit(head); err != nil {
			return Head{}, err
		}
	}
	if head.Version, err = s.backend.put(ctx, head, data); err != nil {
		return Head{}, err
	}
	s.remember(head)
	return head, nil
}

func encode(body any) ([]byte, error) {
	text, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	compressor := gzip.NewWriter(&data)
	_, _ = compressor.Write(text) // a buffer cannot fail
	_ = compressor.Close()
	if len(text) > maxDecodedBytes || data.Len() > maxRecordBytes {
		return nil, fmt.Errorf("%w: the limit is %d KiB compressed", ErrTooLarge, maxRecordBytes>>10)
	}
	return data.Bytes(), nil
}

func (s *Store) admit(added Head) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	running, size := 0, added.Size
	for _, head := range s.heads {
		if size += head.Size; head.Running {
			running++
		}
	}
	switch {
	case added.Running && running >= s.limits.Running:
		return fmt.Errorf("%w: %d analyses are running, which is the limit: wait for one to end, cancel one, or raise --max-running", ErrFull, running)
	case len(s.heads) >= s.limits.Records || size > s.limits.Bytes:
		return fmt.Errorf("%w: it stores at most %d records and %d MiB: wait for some to expire, or lower --retention", ErrFull, s.limits.Records, s.limits.Bytes>>20)
	}
	return nil
}

// Delete removes a record, if it is still at the head's version. One that is gone already is no error.
func (s *Store) Delete(ctx context.Context, head Head) error {
	if err := s.backend.delete(ctx, head); err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	s.forget(head)
	return nil
}

// Expire deletes the records that were last written before a time, other than running and permanent ones.
func (s *Store) Expire(ctx context.Context, before time.Time) error {
	old := s.where(func(head Head) bool {
		return head.Format == format && !head.Running && !head.Permanent && head.Updated.Before(before)
	})
	for _, head := range old {
		if err := s.Delete(ctx, head); err != nil && !errors.Is(err, ErrConflict) {
			return err
		}
	}
	return nil
}
