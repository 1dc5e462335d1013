package release

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/podconfig"
)

// keyedPrefix starts the DigestKey of a release whose digests are keyed.
const keyedPrefix = "keyed-"

// KeyRef names the Secret that holds a namespace's Key.
func KeyRef() podconfig.Ref {
	return podconfig.Ref{Kind: podconfig.Secret, Name: "haldane-release-key"}
}

// Key is the plain digest of that Secret's content. Without it, a viewer could try guesses at a Secret against a
// release's digests. A release that has no Secret, or that an earlier version made, has the empty Key.
type Key string

// KeyIn reads the Secret.
func KeyIn(secret map[string]any) Key { return Key(podconfig.Digest(podconfig.Content(secret))) }

// Seal makes a digest safe to show.
func (k Key) Seal(digest string) string {
	if k == "" || digest == "" {
		return digest
	}
	mac := hmac.New(sha256.New, []byte(k))
	mac.Write([]byte(digest))
	return fmt.Sprintf("%.16x", mac.Sum(nil))
}

// Stamp is the value of DigestKey for a sealed digest.
func (k Key) Stamp(sealed string) string {
	if k == "" {
		return sealed
	}
	return keyedPrefix + sealed
}

// StampOf returns a Release's DigestKey.
func StampOf(r *v1alpha1.Release) string {
	return Template(RenderFor(r.Spec, rollout.StablePhase)).Annotation(DigestKey)
}

// IsKeyed reports whether a Release's digests need the Key.
func IsKeyed(r *v1alpha1.Release) bool { return strings.HasPrefix(StampOf(r), keyedPrefix) }
