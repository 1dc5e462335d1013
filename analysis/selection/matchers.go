package selection

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/promql"
)

var (
	// unquotedPattern is one matcher whose quotes a shell has taken, and whose value is too plain to mistake.
	unquotedPattern = regexp.MustCompile(`^\s*([\w.]+)\s*(=~|!~|!=|=)\s*([\w.*+|/:()\[\]-]+)\s*$`)
	variablePattern = regexp.MustCompile(`\$\([A-Za-z_]\w*\)|\$\{\w+\}|\{\{.*\}\}`)
)

// ParseMatchers reads a group's matchers, such as group="canary" or {namespace="prod",pod=~"shop-canary-.*"}.
// A shell turns the first into group=canary, which is read alike. The result is sorted, and never empty.
func ParseMatchers(text string) ([]providers.Matcher, error) {
	if variable := variablePattern.FindString(text); variable != "" {
		return nil, fmt.Errorf("the variable %.80s was not expanded: set it, or write the value itself", variable)
	}
	selector, err := promql.ParseMatchers(restoreQuotes(text))
	if err != nil {
		return nil, err
	}
	if len(selector) == 0 {
		return nil, errors.New(`no matchers: write one that selects the group's series, such as group="canary"`)
	}
	slices.SortFunc(selector, func(a, b *labels.Matcher) int { return strings.Compare(a.String(), b.String()) })
	matchers := make([]providers.Matcher, len(selector))
	for i, m := range selector {
		matchers[i] = providers.Matcher{Label: m.Name, Operator: providers.Operator(m.Type.String()), Value: m.Value}
	}
	return slices.Compact(matchers), nil
}

func restoreQuotes(text string) string {
	parts := strings.Split(text, ",")
	for i, part := range parts {
		if !unquotedPattern.MatchString(part) {
			return text
		}
		parts[i] = unquotedPattern.ReplaceAllString(part, `$1$2"$3"`)
	}
	return strings.Join(parts, ",")
}

// FormatMatchers writes matchers as ParseMatchers reads them.
func FormatMatchers(matchers []providers.Matcher) string {
	texts := make([]string, len(matchers))
	for i, m := range matchers {
		if !model.LegacyValidation.IsValidLabelName(m.Label) {
			m.Label = strconv.Quote(m.Label)
		}
		texts[i] = fmt.Sprintf("%s%s%q", m.Label, m.Operator, m.Value)
	}
	return strings.Join(texts, ",")
}

// PodsOf matches the pods of a Deployment by the label in which valid templates have a pod's name. It finds none if
// they differ in that. A ReplicaSet's hash has no vowels, so shop does not take in the pods of shop-admin.
func PodsOf(deployment string, templates []v1alpha1.AnalysisTemplate) (pods providers.Matcher, found bool) {
	pods = providers.Matcher{Operator: providers.Matches, Value: regexp.QuoteMeta(deployment) + "-[bcdfghjklmnpqrstvwxz0-9]+-[a-z0-9]{5}"}
	for i := range templates {
		parsed, _ := template.Parse(&templates[i])
		if i > 0 && pods.Label != parsed.Labels.Pod {
			return pods, false
		}
		pods.Label = parsed.Labels.Pod
	}
	return pods, true
}
