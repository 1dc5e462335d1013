package document

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Value is a document, or a part of one. A field that is absent or null is a Value too, which reads as zero.
// Reading a value as the wrong type gives zero, and records a fault in its File.
type Value struct {
	file     *File
	parent   *Value
	key      string
	index    int // in a list, or a document's number
	line     int
	node     *yaml.Node // nil if absent
	children []*Value
	// duplicates are the fields that repeat a key.
	duplicates []*Value
	// read covers all that the value holds; entered means that it was looked into.
	read, entered bool
}

// Exists tells whether the value was written, and is not null.
func (v *Value) Exists() bool { return v.node != nil && v.node.ShortTag() != "!!null" }

// IsMap tells whether the value has fields.
func (v *Value) IsMap() bool { return v.is(yaml.MappingNode) }

// IsList tells whether the value has items.
func (v *Value) IsList() bool { return v.is(yaml.SequenceNode) }

func (v *Value) is(kind yaml.Kind) bool { return v.Exists() && v.node.Kind == kind }

// Key is the field's name.
func (v *Value) Key() string { return v.key }

// Path is where the value stands in its document, such as spec.metrics[1].name.
func (v *Value) Path() string {
	switch {
	case v.parent == nil:
		return ""
	case v.parent.IsList() && v.key == "":
		return fmt.Sprintf("%s[%d]", v.parent.Path(), v.index)
	}
	return strings.TrimPrefix(fmt.Sprintf("%s.%.100s", v.parent.Path(), v.key), ".")
}

// Document is the number of the value's document in its file.
func (v *Value) Document() int {
	if v.parent == nil {
		return v.index
	}
	return v.parent.Document()
}

// Remark places a message at the value, and does not record it.
func (v *Value) Remark(format string, args ...any) Fault {
	return Fault{File: v.file.Name, Line: v.line, Field: v.Path(), Message: fmt.Sprintf(format, args...)}
}

// Fail records a fault in the value.
func (v *Value) Fail(format string, args ...any) {
	v.file.record(v.Remark(format, args...))
	v.read = true
}

// Faulty tells whether a fault has been recorded in the value, or in anything that it holds.
func (v *Value) Faulty() bool {
	return slices.ContainsFunc(v.file.Recorded, func(f Fault) bool { return f.Line >= v.line && strings.HasPrefix(f.Field, v.Path()) })
}

func (v *Value) expect(kind yaml.Kind, wanted string) bool {
	if v.Exists() && v.node.Kind != kind {
		// The value is never quoted: it may be a secret.
		names := map[yaml.Kind]string{yaml.MappingNode: "a map", yaml.SequenceNode: "a list", yaml.ScalarNode: "a single value"}
		v.Fail("is %s; write %s", names[v.node.Kind], wanted)
	}
	return v.is(kind)
}

// Get follows a path of fields.
func (v *Value) Get(keys ...string) *Value {
	for _, key := range keys {
		next := &Value{file: v.file, parent: v, key: key, line: v.line}
		for _, field := range v.Fields() {
			if field.key == key {
				next = field
			}
		}
		v = next
	}
	return v
}

// Find follows a path such as spec.metrics[1].name as far as it was written. It counts nothing as read.
func (v *Value) Find(path string) *Value {
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		i, err := strconv.Atoi(step)
		if err != nil || !v.IsList() {
			i = slices.IndexFunc(v.children, func(field *Value) bool { return field.key == step })
		}
		if i < 0 || i >= len(v.children) {
			break
		}
		v = v.children[i]
	}
	return v
}

// All yields the value and all that it holds. It counts nothing as read.
func (v *Value) All(yield func(*Value) bool) { v.walk(yield) }

func (v *Value) walk(yield func(*Value) bool) bool {
	return yield(v) && !slices.ContainsFunc(v.children, func(child *Value) bool { return !child.walk(yield) })
}

// Duplicates lists the fields within the value that are written twice, of which only one would count.
func (v *Value) Duplicates() (faults []Fault) {
	for inner := range v.All {
		for _, field := range inner.duplicates[:min(len(inner.duplicates), MaxFaults-len(faults))] {
			cure := "keep one"
			if field.key == "kind" && inner.parent == nil {
				cure = "put --- between two objects"
			}
			faults = append(faults, field.Remark("is a duplicate field; %s", cure))
		}
	}
	return faults
}

// Fields lists a map's fields as they were written.
func (v *Value) Fields() []*Value { return v.enter(yaml.MappingNode, "a map of fields") }

// Items lists a list's items.
func (v *Value) Items() []*Value { return v.enter(yaml.SequenceNode, "a list, as in [a, b]") }

func (v *Value) enter(kind yaml.Kind, wanted string) []*Value {
	if v.entered = true; !v.expect(kind, wanted) {
		return nil
	}
	return v.children
}

// Blank tells whether the value is written, yet null or an empty list. Where a field narrows something, that could
// mean all or none.
func (v *Value) Blank() bool {
	return v.node != nil && (!v.Exists() || (v.IsList() && len(v.children) == 0))
}

// Text reads any single value as it was written.
func (v *Value) Text() string {
	if v.read = true; !v.expect(yaml.ScalarNode, "a single value, in quotes if it has braces or brackets") {
		return ""
	}
	return v.node.Value
}

// Number reads a finite number, with or without quotes.
func (v *Value) Number() float64 {
	v.RefuseOctals()
	number, err := strconv.ParseFloat(strings.TrimSpace(v.Text()), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		if v.is(yaml.ScalarNode) {
			v.Fail("is not a number; write one with no unit, and with a point for decimals")
		}
		return 0
	}
	return number
}

// Int reads a whole number within bounds.
func (v *Value) Int(least, most int) int {
	number := v.Number()
	if v.Exists() && (number != math.Trunc(number) || number < float64(least) || number > float64(most)) {
		v.Fail("must be a whole number from %d to %d", least, most)
		return least
	}
	return int(number)
}

// Bool reads true or false.
func (v *Value) Bool() (value bool) {
	if text := v.Text(); text != "" && (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).Decode(&value) != nil {
		v.Fail("must be true or false")
	}
	return value
}

// Comment is what follows a single value on its line, without the #.
func (v *Value) Comment() string {
	if v.node == nil || v.node.Kind != yaml.ScalarNode {
		return ""
	}
	return strings.TrimLeft(v.node.LineComment, "# ")
}

// Set replaces a single value, wherever it is used. Text stays text; any other type follows from the new value.
func (v *Value) Set(text string) {
	if v.node.Tag == "!!str" {
		v.node.Value, v.node.Style = text, yaml.DoubleQuotedStyle
		return
	}
	v.node.Value, v.node.Tag = text, ""
}

// Skip counts all that the value holds as read.
func (v *Value) Skip() { v.read = true }

// Unread lists the largest parts of the value that nothing has read.
func (v *Value) Unread() []*Value {
	switch {
	case v.read || !v.Exists():
		return nil
	case !v.entered:
		return []*Value{v}
	}
	var unread []*Value
	for _, child := range v.children {
		unread = append(unread, child.Unread()...)
	}
	return unread
}

// Only refuses every field of a map but these.
func (v *Value) Only(keys ...string) {
	for _, field := range v.Fields() {
		if !slices.Contains(keys, field.key) {
			field.Fail("is an unknown field; the valid names are %s", strings.Join(keys, ", "))
		}
	}
}
