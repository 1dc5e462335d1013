package registry

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-dev/haldane/config/credential"
	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/providers/remote"
)

// secretLife is how long a rotated Secret's old value may still be used.
const secretLife = time.Minute

// secret reads a field that says where a credential is. If the field is absent, it is nil.
func (r *reader) secret(v *document.Value) *credential.Source {
	const cure = "write {env: NAME}, {file: PATH} or {secret: {namespace: N, name: N, key: K}}"
	if !v.Exists() {
		return nil
	}
	if !v.IsMap() || len(v.Fields()) != 1 {
		v.Fail("must say where the value is stored, and must not contain the value itself: %s", cure)
		return &credential.Source{Distant: true}
	}
	s := &credential.Source{Distant: true}
	switch place := v.Fields()[0]; place.Key() {
	case "env", "file":
		s = cmp.Or(credential.Local(place, r.file.Name), s)
	case "secret":
		s = r.fromSecret(place)
	default:
		v.Fail("%s", cure)
	}
	return r.tried(v, s)
}

// tried reports at once a local source that cannot be read. A Secret is left for the first query,
// so that one that is missing stops its own provider and not the daemon.
func (r *reader) tried(v *document.Value, s *credential.Source) *credential.Source {
	if !s.Distant {
		if _, err := s.Fetch(r.ctx); err != nil {
			v.Fail("%v", err)
		}
	}
	return s
}

// setting is secret for a value that may also be written out.
func (r *reader) setting(v *document.Value) *credential.Source {
	if !v.Exists() || v.IsMap() {
		return r.secret(v)
	}
	required(v, "set a value")
	return credential.Written(v)
}

type credentialReader func(*document.Value) *credential.Source

// orEnvironment falls back on the variable that the store's own tools read.
func (r *reader) orEnvironment(v *document.Value, read credentialReader, name string) *credential.Source {
	if v.Exists() {
		return read(v)
	}
	if os.Getenv(name) == "" {
		v.Fail("is missing: set it here, or set %s", name)
	}
	return credential.FromEnvironment(name)
}

func (r *reader) fromSecret(v *document.Value) *credential.Source {
	v.Only("namespace", "name", "key")
	part := func(field string, check func(string) []string) string {
		text := v.Get(field).Text()
		if len(check(text)) > 0 {
			v.Get(field).Fail("must be the Secret's %s", field)
		}
		return text
	}
	namespace, name := part("namespace", validation.IsDNS1123Label), part("name", validation.IsDNS1123Subdomain)
	key := part("key", validation.IsConfigMapKey)
	var client *remote.Client
	endpoint, err := r.cluster()
	if err == nil {
		client, err = remote.New(endpoint)
	}
	if err != nil {
		v.Fail("%v", err)
	}
	where := fmt.Sprintf("the key %s of the Secret %s/%s", key, namespace, name)
	read := renewing(where, func(ctx context.Context) (term[string], error) {
		data, err := readSecret(ctx, client, namespace, name)
		// A Secret does not expire: the last value serves for as long as the API server is away.
		return term[string]{string(data[key]), time.Now().Add(secretLife), time.Now().Add(forever)}, err
	})
	return &credential.Source{Where: where, Read: read, Distant: true}
}
