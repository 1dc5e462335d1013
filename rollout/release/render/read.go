// Package render turns a release's sources into objects: files, kustomize folders, overlays, parameters and images.
package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// Objects are manifests, in the order in which they were written.
type Objects []*unstructured.Unstructured

// Source says where manifests are.
type Source struct {
	// Files are files, folders of them, or - for Stdin.
	Files []string
	Stdin []byte
	// Kustomizations are folders.
	Kustomizations []string
	// Warn, if set, is told of each object that is left out.
	Warn func(format string, args ...any)
}

// Title names an object in a message.
func Title(object *unstructured.Unstructured) string {
	return fmt.Sprintf("%.63s %.253s", object.GetKind(), object.GetName())
}

// Read renders the source, with each value that is marked for one of the parameters replaced.
func (s Source) Read(parameters map[string]string) (Objects, error) {
	r := &reader{places: map[identity]string{}, warn: s.Warn}
	for _, file := range document.ReadAll(s.Files, bytes.NewReader(s.Stdin), false) {
		setParameters(file, parameters)
		r.addFile(file)
	}
	for _, folder := range s.Kustomizations {
		if text, err := kustomize(folder, parameters); err != nil {
			r.errs = append(r.errs, fmt.Errorf("%s: %w", folder, err))
		} else {
			r.addFile(document.Parse(folder+", as kustomize renders it", text))
		}
	}
	return r.objects, errors.Join(r.errs...)
}

// Glob lists the manifests that one of Skaffold's patterns matches, and all that are below a folder which it matches.
func Glob(pattern string) (files []string) {
	matches := []string{pattern}
	if _, err := os.Stat(pattern); err != nil {
		matches, _ = filepath.Glob(pattern) // a malformed pattern matches nothing
	}
	for _, match := range matches {
		found, _ := document.ListFiles(match, true) // nor does a folder with no manifests
		found = slices.DeleteFunc(found, func(file string) bool { return file != pattern && !document.HasExtension(file) })
		files = append(files, found...)
	}
	return files
}

type identity struct{ group, kind, namespace, name string }

func identify(object *unstructured.Unstructured) identity {
	return identity{object.GroupVersionKind().Group, object.GetKind(), object.GetNamespace(), object.GetName()}
}

type reader struct {
	objects Objects
	places  map[identity]string
	errs    []error
	warn    func(format string, args ...any)
}

func (r *reader) addFile(file *document.File) {
	for _, root := range file.Documents {
		r.add(root)
	}
	r.errs = append(r.errs, file.Err())
}

func (r *reader) add(root *document.Value) {
	if !root.IsMap() {
		root.Fail("is not a Kubernetes object, which is a map with an apiVersion and a kind")
		return
	}
	kind := root.Get("kind").Text()
	if items := root.Get("items"); strings.HasSuffix(kind, "List") && (items.IsList() || items.Blank()) {
		for _, item := range items.Items() {
			r.add(item)
		}
		return
	}
	if r.leavesOut(root) {
		return
	}
	if kind == "Kustomization" && strings.HasPrefix(root.Get("apiVersion").Text(), "kustomize.config.k8s.io/") {
		root.Fail("is a kustomization; pass its directory with -k")
		return
	}
	for _, at := range []*document.Value{root.Get("apiVersion"), root.Get("kind"), root.Get("metadata", "name")} {
		if at.Text() == "" {
			at.Fail("is missing; every object needs an apiVersion, a kind and a name")
			return
		}
	}
	refuseOctals(root)
	fields, err := root.AsKubectl()
	if err != nil {
		root.Fail("%v", err)
		return
	}
	object := &unstructured.Unstructured{}
	text, _ := json.Marshal(fields) // what kubectl reads always encodes
	if object.UnmarshalJSON(text) != nil {
		root.Fail("has a malformed apiVersion; write it as apps/v1 or v1")
		return
	}
	// An export has these, and they would tie the manifest to one object.
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(object.Object, "metadata", key)
	}
	delete(object.Object, "status")
	if first, twice := r.places[identify(object)]; twice {
		// Two subcharts may print the very same object.
		if !slices.ContainsFunc(r.objects, func(other *unstructured.Unstructured) bool { return reflect.DeepEqual(other, object) }) {
			root.Fail("%s is also in %s; keep one", Title(object), first)
		}
		return
	}
	r.places[identify(object)], r.objects = root.Remark("").Place(), append(r.objects, object)
}

// leavesOut tells what `helm template` prints and `helm upgrade --install` would not apply.
func (r *reader) leavesOut(root *document.Value) bool {
	events, idle := idleHook(root)
	if idle && r.warn != nil {
		name := cmp.Or(root.Get("metadata", "name").Text(), root.Get("metadata", "generateName").Text())
		r.warn("warning: %.63s %.253s is skipped, because it is a Helm hook for %.100s", root.Get("kind").Text(), name, events)
	}
	return idle || isPullReceipt(root)
}

// refuseOctals holds Haldane's own kinds to the rule of `haldane validate`, which cannot see how a rendered number was written.
func refuseOctals(root *document.Value) {
	if version, _ := root.Find("apiVersion").Peek().(string); version == v1alpha1.APIVersion {
		root.RefuseOctals()
	}
}
