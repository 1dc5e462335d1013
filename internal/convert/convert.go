// Package convert turns the files of Argo Rollouts, Flagger, Kayenta and Cloud Deploy into Haldane's.
//
// Every field of the input is either read or reported, so nothing is dropped in silence. A note gives a field's path
// and never the value of one that is lost, which may be a secret.
//
// No check is dropped either. One that cannot be carried over leaves a manual gate in its place, and so does any field
// of a spec that this package does not know.
package convert

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/config/document"
)

// Result is a conversion.
type Result struct {
	// YAML passes validation. It is empty if nothing carried over.
	YAML    []byte
	Objects int
	Notes   []Note
}

// Level says how a note bears on the result.
type Level string

// The levels.
const (
	Lost    Level = "lost"    // it is not in the result
	Changed Level = "changed" // it is there, but works differently
	Check   Level = "check"   // the result needs it, and the input did not say
	Skipped Level = "skipped" // the object is not one of the tools'
)

// Note is one thing to know about the result.
type Note struct {
	Level  Level
	Object string
	At     document.Fault
	// Moving marks a step in moving a live app, which `haldane migrate` takes by itself.
	Moving bool
}

func (n Note) String() string {
	parts := []string{string(n.Level), n.At.Place(), n.Object, n.At.Field, n.At.Message}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// conversion holds what objects need to know of each other.
type conversion struct {
	objects []*object
	notes   []Note
	// taken holds the kind, namespace and name of each result.
	taken map[[3]string]bool
}

// Convert converts files together, so that a reference from one to another is followed.
// target picks a pipeline's stage, and may be empty.
func Convert(files []*document.File, target string) (Result, error) {
	c := &conversion{taken: map[[3]string]bool{}}
	for _, file := range files {
		for _, root := range file.Documents {
			c.add(root)
		}
	}
	// Templates come before what refers to them, and a MetricTemplate after the Canaries that may use it up.
	c.each(argoRollout, noteUses)
	c.each(kayentaConfig, convertKayentaConfig)
	c.each(argoTemplate, convertArgoTemplate)
	c.each(argoRollout, convertRollout)
	c.each(flaggerCanary, convertFlaggerCanary)
	c.each(flaggerMetric, convertMetricTemplate)
	c.convertCloudDeploy(target)
	for _, o := range c.objects {
		o.reportUnread()
	}
	errs, order := []error{}, map[string]int{}
	for i, file := range files {
		errs, order[file.Name] = append(errs, file.Err()), i
	}
	if err := errors.Join(errs...); err != nil {
		return Result{}, err
	}
	result, err := c.result()
	slices.SortStableFunc(c.notes, func(a, b Note) int {
		return cmp.Or(cmp.Compare(order[a.At.File], order[b.At.File]), cmp.Compare(a.At.Line, b.At.Line))
	})
	result.Notes = c.notes
	return result, err
}

func (c *conversion) each(of origin, convert func(*object)) {
	for _, o := range c.objects {
		if o.origin == of {
			convert(o)
		}
	}
}

// add sorts a document, or an item of a list, by what it is.
func (c *conversion) add(root *document.Value) {
	if root.IsList() {
		for _, item := range root.Items() {
			c.add(item)
		}
		return
	}
	if !root.IsMap() {
		root.Fail("is not a Kubernetes object or a Kayenta config. Both are maps")
		return
	}
	kind := root.Get("kind").Text()
	if items := root.Get("items"); strings.HasSuffix(kind, "List") && items.IsList() {
		c.add(items)
		return
	}
	if len(c.objects) >= maxObjects {
		root.Fail("exceeds the limit of %d objects. Convert fewer at a time", maxObjects)
		return
	}
	o := &object{conversion: c, root: root, kind: kind, said: map[Note]bool{}}
	switch {
	case kind == "" && (root.Get("metrics").IsList() || root.Get("canaryConfig").IsMap()):
		o.origin, o.kind = kayentaConfig, kayentaKind
	case kind == "":
		root.Get("kind").Fail("is missing: a Kubernetes object has an apiVersion and a kind, and a Kayenta config has a list of metrics")
		return
	case root.Get("apiVersion").Text() == "":
		root.Get("apiVersion").Fail("is missing; every object needs an apiVersion and a kind")
		return
	default:
		o.identify()
	}
	if o.origin != other {
		root.RefuseOctals()
	}
	c.objects = append(c.objects, o)
}

// find resolves a reference from an object. Of several with the name, one in the same file counts.
func (c *conversion) find(from *object, kind, namespace, name string) (found *object) {
	for _, o := range c.objects {
		reachable := o.namespace == namespace || o.namespace == "" || namespace == ""
		if o.origin == other || o.kind != kind || o.name != name || !reachable {
			continue
		}
		if found == nil || found.file() != from.file() && o.file() == from.file() {
			found = o
		}
	}
	return found
}
