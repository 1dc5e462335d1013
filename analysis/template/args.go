package template

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers/promql"
)

// Limits as in the CRD.
const (
	maxArguments   = 50
	maxValueLength = 1024
)

// maxFilledIn bounds what the values add to one template, where each may be referred to many times.
const maxFilledIn = 256 << 10

var (
	argumentNamePattern = regexp.MustCompile(`^[A-Za-z_]\w{0,62}$`)
	// namePattern is a metric's or a label's name. Prometheus 3 keeps OpenTelemetry's dots.
	namePattern = regexp.MustCompile(`^[A-Za-z_:][\w:]*(\.[\w:]+)*$`)
)

// argument is one that a template declares, and its value once it has one.
type argument struct {
	v1alpha1.Argument
	value string
	// guessed marks a value that only stands in for one yet to be given.
	guessed bool
}

// binder fills in a copy of one template.
type binder struct {
	templateReader
	template  *v1alpha1.AnalysisTemplate
	arguments []argument
	// unsure are the fields whose faults may be those of a guess.
	unsure []string
	// filledIn counts the bytes that values have added.
	filledIn int
}

func newBinder(template *v1alpha1.AnalysisTemplate) *binder {
	b := &binder{template: template.DeepCopy()}
	declared, path := b.template.Spec.Args, field.NewPath("spec", "args")
	b.template.Spec.Args = nil
	if len(declared) > maxArguments {
		b.faults = append(b.faults, field.TooMany(path, len(declared), maxArguments))
		return b
	}
	for i := range declared {
		b.declare(declared[i], path.Index(i))
	}
	return b
}

func (b *binder) declare(declared v1alpha1.Argument, path *field.Path) {
	declared.Type = cmp.Or(declared.Type, v1alpha1.ArgumentString)
	if !argumentNamePattern.MatchString(declared.Name) {
		b.invalid(path.Child("name"), declared.Name, "use up to 63 letters, digits and _, such as statusLabel")
	} else if b.argument(declared.Name) != nil {
		b.invalid(path.Child("name"), declared.Name, "is declared twice: keep one")
	}
	known := []v1alpha1.ArgumentType{
		v1alpha1.ArgumentString, v1alpha1.ArgumentRegex, v1alpha1.ArgumentName,
		v1alpha1.ArgumentMatchers, v1alpha1.ArgumentNumber, v1alpha1.ArgumentDuration,
	}
	a := argument{Argument: declared}
	if !slices.Contains(known, a.Type) {
		b.faults = append(b.faults, field.NotSupported(path.Child("type"), a.Type, known))
	} else if a.Default != nil {
		if err := a.set(*a.Default); err != nil {
			b.invalid(path.Child("default"), *a.Default, "%v", err)
		}
	}
	b.arguments = append(b.arguments, a)
}

func (b *binder) argument(name string) *argument {
	if i := slices.IndexFunc(b.arguments, func(a argument) bool { return a.Name == name }); i >= 0 {
		return &b.arguments[i]
	}
	return nil
}

// take gives each argument its value.
func (b *binder) take(args Arguments) error {
	for i := range b.arguments {
		a := &b.arguments[i]
		value, found := args.Given[b.template.Name+"."+a.Name]
		if !found {
			value, found = args.Given[a.Name]
		}
		if !found {
			value, found = args.Ambient[a.Name]
		}
		switch {
		case found:
			if err := a.set(value); err != nil {
				return fmt.Errorf("the argument %s is %.80q: %w", a.Name, value, err)
			}
		case a.Default == nil:
			return fmt.Errorf("the argument %s needs a value (%.256s)", a.Name, cmp.Or(a.Description, "a "+string(a.Type)))
		}
	}
	return nil
}

// guess gives a value to each argument that has no default, so that the rest of the template can be checked.
func (b *binder) guess() {
	for i := range b.arguments {
		if a := &b.arguments[i]; a.Default == nil {
			samples := map[v1alpha1.ArgumentType]string{
				v1alpha1.ArgumentNumber: "0.5", v1alpha1.ArgumentDuration: "1m", v1alpha1.ArgumentMatchers: a.Name + `="any"`,
			}
			a.value, a.guessed = cmp.Or(samples[a.Type], a.Name), true
		}
	}
}

// set checks a value against the argument's type. Only a default of none lets a value be empty:
// an empty one is most often a variable that was never set.
func (a *argument) set(value string) (err error) {
	if a.Type != v1alpha1.ArgumentString && a.Type != v1alpha1.ArgumentRegex {
		value = strings.TrimSpace(value)
	}
	switch {
	case len(value) > maxValueLength:
		return fmt.Errorf("too long: use at most %d bytes", maxValueLength)
	case !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl):
		return errors.New("has a line break or another character that is not printable: remove it")
	case referencePattern.MatchString(value):
		return errors.New("has a $(variable) that was not expanded: write the value itself")
	case value == "" && (a.Default == nil || *a.Default != "") && a.Type != v1alpha1.ArgumentMatchers:
		return errors.New("must not be empty: set a value")
	case value == "":
		a.value = ""
		return nil
	}
	a.value, err = typed(value, a.Type)
	return err
}

// typed returns a value in the form in which it is written into a template.
func typed(value string, as v1alpha1.ArgumentType) (string, error) {
	switch as {
	case v1alpha1.ArgumentRegex:
		if err := promql.CheckPattern(value); err != nil {
			return "", err
		}
		// The second form is how it is used: an open \Q would swallow the bracket.
		for _, form := range []string{value, "(?:" + value + ")"} {
			if _, err := regexp.Compile(form); err != nil {
				return "", fmt.Errorf("not a regular expression: %w", err)
			}
		}
	case v1alpha1.ArgumentName:
		if !namePattern.MatchString(value) {
			return "", errors.New("not the name of a metric or a label: use letters, digits, _ and dots")
		}
	case v1alpha1.ArgumentMatchers:
		matchers, err := promql.ParseMatchers(value)
		if err != nil {
			return "", err
		}
		texts := make([]string, len(matchers))
		for i, matcher := range matchers {
			texts[i] = matcher.String()
		}
		return strings.Join(texts, ","), nil
	case v1alpha1.ArgumentNumber:
		if _, _, ok := config.SplitNumber(v1alpha1.Number(value)); !ok {
			return "", errors.New("not a number: write one such as 0.5, 20%, 10ms or 50Mi")
		}
	case v1alpha1.ArgumentDuration:
		_, err := config.ParseDuration(v1alpha1.Duration(value))
		return value, err
	case v1alpha1.ArgumentString:
	}
	return value, nil
}
