package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// form compares decoded JSON with a Go type. A decoder would stop at the first value that does not fit,
// and could not say which field was meant.
type form struct {
	*Origin
	strict bool
}

// fit returns the value less what does not fit the type, and records each such fault.
func (f form) fit(value any, to reflect.Type, path *field.Path) any {
	for to.Kind() == reflect.Pointer {
		to = to.Elem()
	}
	fields, isMap := value.(map[string]any)
	items, isList := value.([]any)
	ownDecoder := reflect.PointerTo(to).Implements(reflect.TypeFor[json.Unmarshaler]())
	switch {
	case value == nil:
	case isMap && !ownDecoder && to.Kind() == reflect.Struct:
		f.fitFields(fields, to, path)
	case isMap && !ownDecoder && to.Kind() == reflect.Map:
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			fields[key] = f.fit(fields[key], to.Elem(), path.Key(key))
		}
	case isList && !ownDecoder && to.Kind() == reflect.Slice:
		for i := range items {
			items[i] = f.fit(items[i], to.Elem(), path.Index(i))
		}
	default:
		text, _ := json.Marshal(value) // decoded JSON always encodes
		if json.Unmarshal(text, reflect.New(to).Interface()) != nil {
			f.lose(path, path, fmt.Sprintf("is %s; write %s", describe(value, f.written.Find(path.String())), expected(to)))
			return nil
		}
	}
	return value
}

func (f form) fitFields(fields map[string]any, to reflect.Type, path *field.Path) {
	known := fieldTypes(to)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if inner, found := known[key]; found {
			fields[key] = f.fit(fields[key], inner, path.Child(key))
			continue
		}
		delete(fields, key)
		if f.strict && len(f.Faults) < document.MaxFaults {
			names := slices.Sorted(maps.Keys(known))
			f.lose(path.Child(key), path.Child(nearest(key, names)), "is an unknown field; "+Suggest(key, names))
		}
	}
}

func (f form) lose(written, meant *field.Path, message string) {
	if len(f.Faults) < document.MaxFaults {
		f.Faults, f.lost = append(f.Faults, f.Fault(written.String(), "%s", message)), append(f.lost, meant.String())
	}
}

// fieldTypes lists a struct's fields by their names in JSON.
func fieldTypes(of reflect.Type) map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for member := range of.Fields() {
		switch name, _, _ := strings.Cut(member.Tag.Get("json"), ","); {
		case name == "" && member.Anonymous && member.Type.Kind() == reflect.Struct:
			maps.Copy(types, fieldTypes(member.Type))
		case name != "" && name != "-":
			types[name] = member.Type
		}
	}
	return types
}

// describe quotes a value as it was written, and says so where YAML has made something else of it.
func describe(value any, at *document.Value) string {
	switch value := value.(type) {
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	case string:
		return fmt.Sprintf("the text %.40q", value)
	}
	read := fmt.Sprint(value)
	// A key with a dot in it cannot be found, and leads to another value.
	if fmt.Sprint(at.Peek()) == read && at.Text() != read {
		return fmt.Sprintf("%.40s, which YAML reads as %.40s", at.Text(), read)
	}
	return fmt.Sprintf("%.40s", read)
}

func expected(of reflect.Type) string {
	switch kind := of.Kind(); {
	case of == reflect.TypeFor[v1alpha1.Duration]():
		return `a duration with its unit, such as 90s or 5m, or "0" in quotes`
	case reflect.PointerTo(of).Implements(reflect.TypeFor[json.Unmarshaler]()):
		return "a valid " + of.Name()
	case kind == reflect.String:
		return "text, in quotes if it looks like anything else"
	case kind == reflect.Bool:
		return "true or false, without quotes"
	case kind == reflect.Slice:
		return "a list, as in [a, b]"
	case kind == reflect.Struct:
		return "a map with the fields " + strings.Join(slices.Sorted(maps.Keys(fieldTypes(of))), ", ")
	case kind == reflect.Map:
		return "a map"
	}
	return "a whole number that fits " + of.Kind().String() + ", with no quotes"
}
