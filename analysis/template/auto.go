package template

import (
	"errors"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// Auto stands for whichever built-in templates fit the metrics of a running app. Package auto finds those.
const Auto = "auto"

// ErrAuto is for whoever names that template where there are no pods to look at.
var ErrAuto = errors.New("the template auto works only in a Canary, because it finds the metrics of a running Deployment; name another " +
	"template instead, such as http. To see which ones fit an app, run `haldane init DEPLOYMENT`")

const (
	chosenPrefix    = Auto + "/"
	noLatencySuffix = "-errors"
)

// ChosenName names a template that auto has chosen. No object can have such a name, so none can take the template's place.
func ChosenName(chosen v1alpha1.ChosenTemplate) string {
	if chosen.NoLatency {
		return chosenPrefix + chosen.Name + noLatencySuffix
	}
	return chosenPrefix + chosen.Name
}

// IsChosen reports whether a name is one of ChosenName's.
func IsChosen(name string) bool { return strings.HasPrefix(name, chosenPrefix) }

// chosenTemplate reverses ChosenName.
func chosenTemplate(name string) *v1alpha1.AnalysisTemplate {
	base, noLatency := strings.CutSuffix(strings.TrimPrefix(name, chosenPrefix), noLatencySuffix)
	found := builtIns()[base].DeepCopy()
	if found == nil {
		return nil
	}
	if found.Name = name; noLatency {
		found.Spec.Metrics = slices.DeleteFunc(found.Spec.Metrics, func(m v1alpha1.Metric) bool { return m.Histogram != nil })
	}
	return found
}

// BuiltInDeclares reports whether a built-in template has an argument.
func BuiltInDeclares(name, argument string) bool {
	found := builtIns()[name]
	return found != nil && slices.ContainsFunc(found.Spec.Args, func(a v1alpha1.Argument) bool { return a.Name == argument })
}
