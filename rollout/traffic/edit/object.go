package edit

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// Object is a part of a route. Routes are edited as plain data, so that fields unknown to Haldane are kept.
type Object = map[string]any

// Child returns the object at a path, or nil.
func Child(object Object, path ...string) Object {
	for _, key := range path {
		object, _ = object[key].(Object)
	}
	return object
}

// Text returns a field's string, or "".
func Text(object Object, key string) string {
	text, _ := object[key].(string)
	return text
}

// Integer returns a field's whole number, and whether it has one.
func Integer(object Object, key string) (int64, bool) {
	switch n := object[key].(type) {
	case int64:
		return n, true
	case float64:
		return int64(n), true
	}
	return 0, false
}

// Objects returns the items of a list, or nil for anything but a list of objects.
func Objects(value any) []Object {
	items, _ := value.([]any)
	objects := make([]Object, len(items))
	for i, item := range items {
		if objects[i], _ = item.(Object); objects[i] == nil {
			return nil
		}
	}
	return objects
}

// Array is the reverse of [Objects].
func Array(objects []Object) []any {
	items := make([]any, len(objects))
	for i, object := range objects {
		items[i] = object
	}
	return items
}

// Copy returns a deep copy that lacks some fields.
func Copy(object Object, without ...string) Object {
	object = runtime.DeepCopyJSON(object)
	for _, key := range without {
		delete(object, key)
	}
	return object
}

// Equal compares as the API server does, to which 5 and 5.0 are the same.
func Equal(a, b any) bool {
	switch x := a.(type) {
	case Object:
		if y, is := b.(Object); is && x != nil && y != nil {
			return maps.EqualFunc(x, y, Equal)
		}
	case []any:
		if y, is := b.([]any); is && x != nil && y != nil {
			return slices.EqualFunc(x, y, Equal)
		}
	}
	return reflect.DeepEqual(a, b) || bytes.Equal(encode(a), encode(b))
}

func encode(value any) []byte {
	text, _ := json.Marshal(value) // what came from JSON goes back to it
	return text
}
