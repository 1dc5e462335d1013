package console

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/internal/api/records"
)

const (
	sessionKind records.Kind = "session"
	signedInFor              = 12 * time.Hour
	// maxSessions of one user are kept, so that nobody fills the store by signing in.
	maxSessions = 32
)

// sessions has a record for each browser that is signed in, and its cookie counts only while that exists.
// The credential is in the cookie alone.
type sessions struct {
	store *records.Store
	// sealer keeps the credential from being read, since a browser sends a cookie to every port of a host.
	sealer cipher.AEAD
}

// newSessions shares them between the replicas behind a Service, which have the API's token and store in common.
// On loopback a viewer reaches one process, and they end with it.
func newSessions(o Options) sessions {
	secret, store := o.Token, o.Sessions
	if o.LocalOnly || store == nil {
		secret, store = rand.Text(), records.OpenMemory(records.Limits{Records: 10_000, Bytes: 16 << 20})
	}
	key := sha256.Sum256([]byte("haldane console session " + secret))
	block, _ := aes.NewCipher(key[:]) // the key has a valid length
	sealer, _ := cipher.NewGCMWithRandomNonce(block)
	return sessions{store, sealer}
}

// begin returns the value for a cookie.
func (s sessions) begin(ctx context.Context, user, credential string) (cookie string, err error) {
	holder, held := fmt.Sprintf("%.16x", sha256.Sum256([]byte(user))), 0
	for _, head := range s.store.List(sessionKind) {
		own := string(head.Summary) == strconv.Quote(holder)
		if own {
			held++
		}
		if s.expired(head) || own && held >= maxSessions {
			if err := s.store.Delete(ctx, head); err != nil {
				return "", err
			}
		}
	}
	id := rand.Text()
	if _, err := s.store.Put(ctx, records.Head{Key: records.Key{Kind: sessionKind, ID: id}}, holder, struct{}{}); err != nil {
		return "", err
	}
	return base64.RawURLEncoding.EncodeToString(s.sealer.Seal(nil, nil, []byte(id+" "+credential), nil)), nil
}

func (s sessions) expired(head records.Head) bool {
	return s.store.Now().Sub(head.Created) > signedInFor
}

// find returns no credential for a session that has ended. It asks the store itself, whose heads may lag behind another replica's sign-out.
func (s sessions) find(ctx context.Context, cookie string) (session records.Head, credential string, err error) {
	sealed, _ := base64.RawURLEncoding.DecodeString(cookie) // what is garbled does not open
	plain, _ := s.sealer.Open(nil, nil, sealed, nil)
	id, credential, opened := strings.Cut(string(plain), " ")
	if !opened {
		return records.Head{}, "", nil
	}
	session, err = s.store.Get(ctx, records.Key{Kind: sessionKind, ID: id}, &struct{}{})
	switch {
	case errors.Is(err, records.ErrNotFound), err == nil && s.expired(session):
		return records.Head{}, "", nil
	case err != nil:
		return records.Head{}, "", err
	}
	return session, credential, nil
}

// end takes the zero head for no session.
func (s sessions) end(ctx context.Context, session records.Head) error {
	if session.ID == "" {
		return nil
	}
	return s.store.Delete(ctx, session)
}
