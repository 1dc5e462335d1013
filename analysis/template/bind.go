package template

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// MaxPerAnalysis is how many templates one analysis may name.
const MaxPerAnalysis = 10

// ErrNotFound marks a name that no template has.
var ErrNotFound = errors.New("there is no template")

// Arguments are the values for templates' arguments.
type Arguments struct {
	// Given are the user's. A name reaches every template that declares it, and template.name only that one.
	// One that no template declares is an error.
	Given map[string]string
	// Ambient are what is known without asking, such as the namespace. They yield to Given, and override defaults.
	Ambient map[string]string
}

// Lookup finds a template, or returns nil. It gives a ClusterAnalysisTemplate as an AnalysisTemplate.
type Lookup = func(name string) *v1alpha1.AnalysisTemplate

// Resolve finds each name with the first lookup that has it, or else among the built-in templates, and binds them all.
func Resolve(names []string, args Arguments, lookups ...Lookup) ([]v1alpha1.AnalysisTemplate, error) {
	if len(names) > MaxPerAnalysis {
		return nil, fmt.Errorf("%d templates are too many: use at most %d", len(names), MaxPerAnalysis)
	}
	templates := make([]v1alpha1.AnalysisTemplate, len(names))
	for i, name := range names {
		template := findTemplate(name, lookups)
		if template == nil && name == Auto {
			return nil, ErrAuto
		} else if template == nil {
			return nil, fmt.Errorf("%w named %.253q; the built-in ones are %s", ErrNotFound, name, strings.Join(BuiltInNames(), ", "))
		}
		templates[i] = *template
	}
	return Bind(templates, args)
}

func findTemplate(name string, lookups []Lookup) *v1alpha1.AnalysisTemplate {
	if IsChosen(name) {
		return BuiltIn(name)
	}
	for _, lookup := range lookups {
		if template := lookup(name); template != nil {
			return template
		}
	}
	return BuiltIn(name)
}

// Bind returns copies of the templates with their arguments filled in. Each is valid and declares no arguments,
// so binding it again, with none, changes nothing.
func Bind(templates []v1alpha1.AnalysisTemplate, args Arguments) ([]v1alpha1.AnalysisTemplate, error) {
	if err := checkGiven(templates, args.Given); err != nil {
		return nil, err
	}
	bound := make([]v1alpha1.AnalysisTemplate, len(templates))
	for i := range templates {
		b := newBinder(&templates[i])
		if len(b.faults) > 0 {
			return nil, fmt.Errorf("the template %q is invalid: %w", templates[i].Name, b.faults.ToAggregate())
		}
		if err := b.take(args); err != nil {
			return nil, fmt.Errorf("the template %q: %w", templates[i].Name, err)
		}
		if faults := b.fill(); len(faults) > 0 && len(Validate(&templates[i])) == 0 {
			return nil, fmt.Errorf("the arguments are not valid for the template %q: %w", templates[i].Name, faults.ToAggregate())
		} else if len(faults) > 0 {
			return nil, fmt.Errorf("the template %q is invalid: %w", templates[i].Name, faults.ToAggregate())
		}
		bound[i] = *b.template
	}
	return bound, nil
}

// Validate lists a template's faults, each with its cure. Arguments have their defaults or, lacking one,
// any value of their type.
func Validate(template *v1alpha1.AnalysisTemplate) field.ErrorList {
	b := newBinder(template)
	if len(b.faults) > 0 {
		return b.faults
	}
	b.guess()
	return b.fill()
}

// checkGiven refuses a value that would reach no template, since a misspelt one would leave a default in force.
func checkGiven(templates []v1alpha1.AnalysisTemplate, given map[string]string) error {
	plain, scoped := declaredNames(templates)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		known := plain
		if strings.Contains(name, ".") {
			known = scoped
		}
		switch {
		case len(known) == 0:
			return fmt.Errorf("the argument %.63q is set, but no template declares any arguments: remove it, or add it to spec.args", name)
		case !known[name]:
			return fmt.Errorf("no template has an argument %.320q; %s", name, config.Suggest(name, slices.Sorted(maps.Keys(known))))
		}
	}
	return nil
}

func declaredNames(templates []v1alpha1.AnalysisTemplate) (plain, scoped map[string]bool) {
	plain, scoped = map[string]bool{}, map[string]bool{}
	for _, template := range templates {
		for _, argument := range template.Spec.Args {
			plain[argument.Name], scoped[template.Name+"."+argument.Name] = true, true
		}
	}
	return plain, scoped
}
