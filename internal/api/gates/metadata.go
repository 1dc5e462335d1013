package gates

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/haldane-dev/haldane/analysis/selection"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/api/analyses"
	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/providers"
)

// longestName leaves room for -primary and the hash, within the 58 characters that Kubernetes keeps.
const longestName = 58 - len("-primary-") - len("0123456789-")

// request reads the metadata of the pre-rollout hook.
func (p payload) request() (request analyses.Request, err error) {
	request = analyses.Request{Name: p.Namespace + "/" + p.Name, Namespace: p.Namespace, Args: wire.Values{}}
	for _, key := range slices.Sorted(maps.Keys(p.Metadata)) {
		switch value := p.Metadata[key]; key {
		case "templates":
			request.Templates = strings.Fields(strings.ReplaceAll(value, ",", " "))
		case "provider":
			request.Provider = value
		case "canary":
			request.Canary.Matchers = value
		case "primary":
			request.Main.Matchers = value
		case "noDataDeadline":
			request.NoDataDeadline = v1alpha1.Duration(value)
		case "phases":
			if request.Phases, err = strconv.Atoi(value); err != nil {
				return request, wire.Invalid("metadata.phases: must be a whole number")
			}
		case "deployment", "onInconclusive":
		default:
			name, isArgument := strings.CutPrefix(key, "args.")
			if !isArgument {
				return request, wire.Invalid("metadata.%.80s: is unknown: use templates, args.NAME, provider, deployment, canary, primary, "+
					"phases, noDataDeadline or onInconclusive", key)
			}
			request.Args[name] = value
		}
	}
	if (request.Canary.Matchers == "") != (request.Main.Matchers == "") {
		return request, wire.Invalid("metadata: set matchers for both canary and primary, or for neither")
	}
	return request, nil
}

// findByName selects the pods of a Deployment, which is Flagger's canary, and of the copy that is its primary.
func findByName(spec *analyses.Spec, deployment string) error {
	if len(deployment) > longestName {
		return wire.Invalid("Kubernetes truncates the pod names of a Deployment whose name has over %d characters: set matchers in metadata.canary and metadata.primary", longestName)
	}
	for name, group := range map[string]*analyses.Group{deployment: &spec.Canary, deployment + "-primary": &spec.Main} {
		pods, found := selection.PodsOf(name, spec.Templates)
		if !found {
			return wire.Invalid("the templates differ in labels.pod: set matchers in metadata.canary and metadata.primary")
		}
		*group = analyses.Group{Matchers: selection.FormatMatchers([]providers.Matcher{pods})}
	}
	return nil
}
