package template

import (
	"embed"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

//go:embed builtin/*.yaml
var builtInFiles embed.FS

// BuiltInNames lists the built-in templates in order.
func BuiltInNames() (names []string) {
	files, _ := builtInFiles.ReadDir("builtin") // it is compiled in
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".yaml"))
	}
	slices.Sort(names)
	return names
}

// BuiltInText returns a built-in template as a file, comments included, or nil if there is none of that name.
func BuiltInText(name string) []byte {
	text, _ := builtInFiles.ReadFile("builtin/" + name + ".yaml")
	return text
}

// builtIns are decoded once, since the daemon looks one up at every step of a rollout.
var builtIns = sync.OnceValue(func() map[string]*v1alpha1.AnalysisTemplate {
	templates := map[string]*v1alpha1.AnalysisTemplate{}
	for _, name := range BuiltInNames() {
		if template := new(v1alpha1.AnalysisTemplate); yaml.UnmarshalStrict(BuiltInText(name), template) == nil {
			templates[name] = template
		}
	}
	return templates
})

// BuiltIn returns a copy of a built-in template, or nil. It knows the names of [ChosenName] too.
func BuiltIn(name string) *v1alpha1.AnalysisTemplate {
	if IsChosen(name) {
		return chosenTemplate(name)
	}
	return builtIns()[name].DeepCopy()
}
