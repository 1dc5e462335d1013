// Package selection reads how a user names templates, their arguments and groups of pods, the same way in every command.
package selection

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// Templates are the flags that choose templates and fill them in.
type Templates struct {
	// Refs are files, folders, - for standard input, or the names of built-in templates.
	Refs []string
	// Args are of the form name=value.
	Args []string
	// Ambient are values for whichever templates declare them, where Args gives none.
	Ambient map[string]string
}

// AddFlags adds --template and --arg.
func (t *Templates) AddFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&t.Refs, "template", nil,
		"a template `FILE`, - for standard input, or the name of a built-in one ("+strings.Join(template.BuiltInNames(), ", ")+"); repeat to combine")
	flags.StringArrayVar(&t.Args, "arg", nil, "`NAME=VALUE` for a template's argument; TEMPLATE.NAME=VALUE sets it for only that template")
}

// Load returns the templates with their arguments filled in. They are valid, and can be used together.
func (t *Templates) Load(stdin io.Reader) ([]v1alpha1.AnalysisTemplate, error) {
	if len(t.Refs) == 0 {
		return nil, fmt.Errorf("--template is required: specify a file, or one of %s", strings.Join(template.BuiltInNames(), ", "))
	}
	given, err := parseArgs(t.Args)
	if err != nil {
		return nil, err
	}
	var templates []v1alpha1.AnalysisTemplate
	for _, ref := range t.Refs {
		found, err := Read(ref, stdin)
		if err != nil {
			return nil, err
		}
		templates = append(templates, found...)
	}
	if templates, err = template.Bind(templates, template.Arguments{Given: given, Ambient: t.Ambient}); err != nil {
		return nil, err
	}
	return templates, CheckTogether(templates)
}

// CheckTogether says why templates that are filled in cannot make one analysis.
func CheckTogether(templates []v1alpha1.AnalysisTemplate) error {
	_, err := analysis.MaxDuration(templates)
	return err
}

// Read returns every template in a file or folder, or the built-in one of that name, not yet filled in.
// A built-in name is never a path, so that a stray folder named http changes nothing: write ./http for that.
func Read(ref string, stdin io.Reader) ([]v1alpha1.AnalysisTemplate, error) {
	if builtIn := template.BuiltIn(ref); builtIn != nil {
		return []v1alpha1.AnalysisTemplate{*builtIn}, nil
	}
	if ref == template.Auto {
		return nil, template.ErrAuto
	}
	if _, err := os.Stat(ref); ref != "-" && errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no file %.253q, and no built-in template with that name; the built-in templates are %s", ref, strings.Join(template.BuiltInNames(), ", "))
	}
	templates, faults := template.FromManifests(config.Load([]string{ref}, stdin, false))
	if len(faults)+len(templates) == 0 {
		return nil, fmt.Errorf("%s contains no AnalysisTemplate of %s; to convert another tool's template, use `haldane convert`", ref, v1alpha1.APIVersion)
	}
	return templates, document.Join(faults)
}

// parseArgs reads pairs of the form name=value.
func parseArgs(pairs []string) (map[string]string, error) {
	given := map[string]string{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("--arg %.80q: write NAME=VALUE", pair)
		}
		if earlier, repeated := given[name]; repeated && earlier != value {
			return nil, fmt.Errorf("--arg %.80s is given twice: keep one", name)
		}
		given[name] = value
	}
	return given, nil
}
