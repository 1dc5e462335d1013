package registry

import (
	"maps"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers/remote"
)

func need(v *document.Value, fields ...string) {
	for _, field := range fields {
		if !v.Get(field).Exists() {
			v.Get(field).Fail("is missing: add it")
		}
	}
}

func required(v *document.Value, cure string) string {
	text := v.Text()
	if strings.TrimSpace(text) == "" {
		v.Fail("is empty: %s", cure)
	}
	return text
}

// address reads a URL, which is empty if it was left out.
func address(v *document.Value) string {
	if !v.Exists() {
		return ""
	}
	parsed, err := remote.ParseAddress(v.Text())
	switch {
	case err != nil:
		v.Fail("must be a URL such as https://metrics.example.com, with no query string")
	case parsed.User != nil:
		v.Fail("must not contain a user or password: use basicAuth")
	default:
		return parsed.String()
	}
	return ""
}

func duration(v *document.Value, least, most time.Duration) time.Duration {
	value, err := config.ParseDuration(v1alpha1.Duration(v.Text()))
	if v.Exists() && (err != nil || value < least || value > most) {
		v.Fail("must be a duration with its unit, from %s to %s", model.Duration(least), model.Duration(most))
	}
	return value
}

func texts(v *document.Value) map[string]string {
	all := map[string]string{}
	for _, field := range v.Fields() {
		all[field.Key()] = field.Text()
	}
	return all
}

func labels(v *document.Value, defaults map[string]string) map[string]string {
	v.Only("namespace", "pod")
	all := map[string]string{}
	maps.Copy(all, defaults)
	for _, field := range v.Fields() {
		if all[field.Key()] = field.Text(); field.Text() == "" {
			field.Fail("is empty: set the name that the store uses for this label")
		}
	}
	return all
}

// namespaces is nil only if the field is absent: one left blank must not open a provider to all.
func namespaces(v *document.Value) (names []string) {
	if v.Blank() {
		v.Fail("must list at least one namespace; leave it out to serve all namespaces")
	}
	for _, item := range v.Items() {
		if names = append(names, item.Text()); len(validation.IsDNS1123Label(item.Text())) > 0 {
			item.Fail("must be a namespace's name")
		}
	}
	return names
}
