package document

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

const mergeTag = "!!merge"

// Plain reads all that the value holds, as maps, lists and scalars.
func (v *Value) Plain() any {
	v.RefuseOctals()
	v.read = true
	return v.Peek()
}

// Peek is Plain, but counts nothing as read.
func (v *Value) Peek() any {
	switch {
	case !v.Exists():
		return nil
	case v.IsMap():
		fields := map[string]any{}
		for _, field := range v.children {
			fields[field.key] = field.Peek()
		}
		return fields
	case v.IsList():
		items := make([]any, len(v.children))
		for i, item := range v.children {
			items[i] = item.Peek()
		}
		return items
	}
	value, _ := scalar(v.node)
	return value
}

// scalar reads a single value by the rules of YAML 1.1, where a bare yes or off is a boolean. If the value does not
// fit its tag, it is returned as text.
func scalar(node *yaml.Node) (value any, fits bool) {
	truth, tag := false, node.ShortTag()
	mayBeBoolean := (node.Style == 0 && tag == "!!str") || tag == "!!bool"
	bare := &yaml.Node{Kind: yaml.ScalarNode, Value: node.Value}
	if mayBeBoolean && bare.Decode(&truth) == nil {
		return truth, true
	}
	if err := node.Decode(&value); err != nil || tag == "!!timestamp" {
		return node.Value, err == nil
	}
	return value, true
}

// AsKubectl is Peek for a Kubernetes object, which must mean here what it means to the cluster. kubectl strays from
// YAML in that the last value of a field wins, even one that is merged in, and in that a key such as on or 0x10 is
// read as a value and then spelt anew. It also refuses what JSON cannot hold.
func (v *Value) AsKubectl() (any, error) { return asKubectl(v.node) }

func asKubectl(node *yaml.Node) (_ any, err error) {
	switch node = cmp.Or(node.Alias, node); node.Kind {
	case yaml.MappingNode:
		fields := map[string]any{}
		return fields, setFields(fields, node)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = asKubectl(node.Content[i])
		}
		return items, err
	}
	value, fits := scalar(node)
	if number, _ := value.(float64); !fits || math.IsInf(number, 0) || math.IsNaN(number) {
		return nil, errors.New("has a value that JSON cannot hold, such as .inf, or one that does not fit its tag; put it in quotes")
	}
	return value, nil
}

// setFields takes a map, or a list of maps to merge, of which the first counts most.
func setFields(fields map[string]any, node *yaml.Node) (err error) {
	if node = cmp.Or(node.Alias, node); node.Kind == yaml.SequenceNode {
		for _, from := range slices.Backward(node.Content) {
			err = cmp.Or(err, setFields(fields, from))
		}
		return err
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, keyErr := asKubectl(pair[0])
		if number, ok := key.(float64); ok {
			key = strconv.FormatFloat(number, 'g', -1, 32)
		}
		switch {
		case pair[0].Tag == mergeTag:
			err = setFields(fields, pair[1])
		case key == nil:
			err = cmp.Or(keyErr, errors.New("has a key that is null; put it in quotes"))
		default:
			fields[fmt.Sprint(key)], err = asKubectl(pair[1])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
