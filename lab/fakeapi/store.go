// Package fakeapi is a Kubernetes API server in memory, for tests of a real client and real watches. Nothing in it
// happens by itself: the test says when the cluster's controllers run, and when the watches hear of it.
//
// It has one namespace, adds only the defaults that it is given, checks no schema, and tracks ownership only by section.
package fakeapi

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/rollout/hold"
)

// Namespace is the only one.
const Namespace = "prod"

// Object is one of any kind. Those that a Server returns must not be changed.
type Object = unstructured.Unstructured

type fields = map[string]any

// Server is one cluster.
type Server struct {
	// Rules are the client's rights.
	Rules []rbacv1.PolicyRule
	// Intercept, if set, stands around each of the client's requests. An error that is no API status is a broken connection.
	Intercept func(r Request, serve func() error) error

	mapper meta.RESTMapper

	mu      sync.Mutex
	objects map[key]*Object
	// created counts the objects that have had each name.
	created map[key]int
	// history has every change. A resource version is a length that it has had, plus one.
	history []change
	// podDefaults are the fields that every pod template gets.
	podDefaults fields
	// settled is the length that it had when the controllers last found nothing to do.
	settled int
	watches []*watch
	log     []Exchange
}

type key struct{ kind, name string }

func keyOf(o *Object) key { return key{nameOf(o.GroupVersionKind()), o.GetName()} }

// change has no before for an object that came, and no after for one that went.
type change struct{ before, after *Object }

// New returns an empty cluster.
func New(rules []rbacv1.PolicyRule) *Server {
	return &Server{Rules: rules, mapper: newMapper(), objects: map[key]*Object{}, created: map[key]int{}, podDefaults: fields{}}
}

// Get returns nil for an object that does not exist.
func (s *Server) Get(kind, name string) *Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.objects[key{kind, name}]
}

// List returns a kind's objects by name.
func (s *Server) List(kind string) []*Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.list(func(o *Object) bool { return keyOf(o).kind == kind })
}

func (s *Server) list(wanted func(*Object) bool) []*Object {
	found := slices.DeleteFunc(slices.Collect(maps.Values(s.objects)), func(o *Object) bool { return !wanted(o) })
	slices.SortFunc(found, func(x, y *Object) int {
		return strings.Compare(keyOf(x).kind+"/"+x.GetName(), keyOf(y).kind+"/"+y.GetName())
	})
	return found
}

// Apply is a user's write: it creates the object, or merges the manifest into it. An update to a Deployment passes the hold.
func (s *Server) Apply(manifest string) error {
	text, err := yaml.YAMLToJSON([]byte(manifest))
	if err != nil {
		return err
	}
	update, err := decode(text)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	stored := s.objects[keyOf(update)]
	if stored != nil {
		if update, err = merge(stored, text); err != nil {
			return err
		}
	}
	s.addDefaults(update)
	if stored != nil && stored.GetKind() == "Deployment" {
		hold.Rule{}.Apply(stored, update, "user")
		if err := (hold.Rule{}).Check(stored, update); err != nil {
			return err
		}
	}
	claim(stored, update, "kubectl", metav1.ManagedFieldsOperationUpdate)
	s.put(update)
	return nil
}

// Delete is a user's. It reports whether the object existed.
func (s *Server) Delete(kind, name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	stored := s.objects[key{kind, name}]
	if stored != nil {
		s.remove(stored)
	}
	return stored != nil
}

// AddPodDefault gives every pod template a new field, as an upgrade of Kubernetes can.
func (s *Server) AddPodDefault(name, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.podDefaults[name] = value
	for _, o := range s.list(func(*Object) bool { return true }) {
		s.put(o.DeepCopy())
	}
}

func (s *Server) addDefaults(o *Object) {
	for _, pod := range []fields{child(o.Object, "spec", "template", "spec"), child(o.Object, "template", "spec")} {
		if pod != nil {
			maps.Copy(pod, s.podDefaults)
		}
	}
}

func (s *Server) version() string { return strconv.Itoa(len(s.history) + 1) }

// put keeps the object, and returns what is stored. A write that changes nothing makes no version.
func (s *Server) put(o *Object) *Object {
	k := keyOf(o)
	before := s.objects[k]
	tidy(o)
	s.addDefaults(o)
	if !clusterWide(k.kind) {
		o.SetNamespace(Namespace)
	}
	if before == nil {
		s.created[k]++
		o.SetUID(types.UID(fmt.Sprintf("%s-%s-%d", strings.ToLower(k.kind), k.name, s.created[k])))
		o.SetCreationTimestamp(metav1.Now())
		o.SetGeneration(1)
	} else {
		for _, own := range []string{"uid", "creationTimestamp", "generation", "resourceVersion"} {
			o.Object["metadata"].(fields)[own] = before.Object["metadata"].(fields)[own]
		}
		if reflect.DeepEqual(before, o) {
			return before
		}
		if startsGeneration(before, o) {
			o.SetGeneration(before.GetGeneration() + 1)
		}
	}
	s.objects[k], s.history = o, append(s.history, change{before, o})
	o.SetResourceVersion(s.version())
	return o
}

func startsGeneration(before, after *Object) bool {
	differs := func(section string) bool { return !reflect.DeepEqual(before.Object[section], after.Object[section]) }
	if after.GetKind() == "Deployment" && !maps.Equal(before.GetAnnotations(), after.GetAnnotations()) {
		return true
	}
	return differs("spec") || (differs("status") && !hasStatusSubresource(after.GetKind()))
}

func (s *Server) remove(o *Object) {
	last := o.DeepCopy()
	delete(s.objects, keyOf(o))
	s.history = append(s.history, change{before: last})
	last.SetResourceVersion(s.version())
}

// tidy drops what a real server would not store.
func tidy(o *Object) {
	maps.DeleteFunc(o.Object, func(_ string, value any) bool { return value == nil })
	if len(o.GetLabels()) == 0 {
		o.SetLabels(nil)
	}
	if len(o.GetAnnotations()) == 0 {
		o.SetAnnotations(nil)
	}
}

func decode(text []byte) (*Object, error) {
	o := &Object{}
	return o, kjson.Unmarshal(text, &o.Object)
}

func encode(value any) []byte {
	text, _ := json.Marshal(value) // plain data always encodes
	return text
}

func merge(stored *Object, patch []byte) (*Object, error) {
	text, err := jsonpatch.MergePatch(encode(stored.Object), patch)
	if err != nil {
		return nil, err
	}
	return decode(text)
}
