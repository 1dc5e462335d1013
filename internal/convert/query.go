package convert

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers/promql"
)

// maxQueryLength allows for the indentation that a query loses on the way.
const maxQueryLength = 4 * promql.MaxLength

var (
	placeholderPattern = regexp.MustCompile(`\{\{-?\s*\.?([\w.-]+?)\s*-?\}\}`)
	// actionPattern is a placeholder, or any other action of a Go template, such as a call of printf.
	actionPattern   = regexp.MustCompile(`\{\{[^{}]*\}\}`)
	markerPattern   = regexp.MustCompile(`\[?\s*\$\((\w+)\)`)
	wordPattern     = regexp.MustCompile(`\w+`)
	argumentPattern = regexp.MustCompile(`\$\((\w+)\)`)
	// unrenderedPattern is a variable of Helm, a shell or Kustomize.
	unrenderedPattern = regexp.MustCompile(`\$\{\w+\}|\{\{`)

	podLabel       = regexp.MustCompile(`^(exported_|kubernetes_|k8s_)?pod(_name)?$`)
	namespaceLabel = regexp.MustCompile(`^(exported_|kubernetes_|k8s_)?namespace(_name)?$`)
	// groupLabel differs between the groups, or is implied by their pods.
	groupLabel = regexp.MustCompile(`template_hash$|^(source_|destination_|destination_canonical_|app_|service_|app_kubernetes_io_)?(workload|version|revision)$|` +
		`^(k8s_)?(deployment|replicaset|rollout)(_name)?$|^destination_(service(_name)?|(workload|service)_namespace)$`)
	// appLabel is the same in all groups, unless its value is a variable, which most often names the canary's Service.
	appLabel    = regexp.MustCompile(`^(exported_|kubernetes_|destination_|destination_canonical_|k8s_)?(app|application|service|svc|job|name|ingress)(_name)?$|^app_kubernetes_io_(name|instance)$`)
	groupValue  = regexp.MustCompile(`(^|[-*_])(canary|stable|baseline|preview)($|[-.@_])|-primary|(?i:\$\(\w*(hash|canary|stable|baseline)\w*\))`)
	istioMetric = regexp.MustCompile(`^istio_(request|response|tcp)`)
	// routerMetric is reported by a router's own pods.
	routerMetric = regexp.MustCompile(`^(nginx_ingress|nginx_http|traefik|haproxy|kong|apisix|skipper|contour|envoy_cluster_upstream|aws_applicationelb|hubble)_`)
)

// variable is what a placeholder in a query stands for.
type variable struct {
	// name is that of the argument that it may become.
	name string
	// value is its default, if it has one. If fixed, it is written in, and never becomes an argument.
	value           string
	hasValue, fixed bool
	// group marks one that only tells the canary's series from others.
	group  bool
	secret bool
}

// variables finds a placeholder such as args.service-name.
type variables func(placeholder string) variable

// argumentName writes service-name as serviceName.
func argumentName(name string) string {
	var out string
	for i, word := range wordPattern.FindAllString(name, -1) {
		if i > 0 {
			word = strings.ToUpper(word[:1]) + word[1:]
		}
		out += word
	}
	if out == "" || out[0] <= '9' {
		out = "arg" + out
	}
	if out == deploymentArgument {
		out += "Name" // the daemon fills that one in
	}
	return fmt.Sprintf("%.63s", out)
}

// query is another tool's query, less what picked out the canary.
type query struct {
	expr parser.Expr
	used map[string]variable
	// removed are the labels whose matchers were taken out, and baked the arguments whose values were written in.
	removed, baked      []string
	podLabel, namespace string
	// narrowedTo is the matcher that was added to read only the requests that a pod receives.
	narrowedTo   string
	keptTimeouts bool
	// hadFloor says that the query gave a result only with enough traffic.
	hadFloor bool
	// takesExtreme and splitByTags are what a Datadog query says in its own syntax.
	takesExtreme, splitByTags bool
	router                    string
	// exportedService says that the scrape has renamed the series' own service label.
	exportedService bool
	// apps are the app's names, if known. others are the labels by which a selector reads another workload's series,
	// and unsure those that may do so, where the app is not known.
	apps, others, unsure []string
	// namespaces are the apps' own.
	namespaces []string
	// terms are a Datadog query's metrics, by the names that stand in for them.
	terms map[string]string
}

func (q *query) parsePromQL(text string) error {
	text, err := promql.Rewrite(text, func(piece string, place promql.Place) (string, error) {
		if place == promql.InString || place == promql.InRegex {
			return piece, nil
		}
		return q.bake(piece)
	})
	if err != nil {
		return err
	}
	if q.expr, err = parser.NewParser(parser.Options{}).ParseExpr(text); err != nil {
		// The parser's own words may quote a string of the query.
		problem, _, _ := strings.Cut(err.Error(), ` "`)
		return fmt.Errorf("is not valid PromQL (%.200s)", problem)
	}
	if comparesWithItself(q.expr) {
		return errors.New("has the same expression on both sides of a division or a comparison, so its result never changes")
	}
	q.expr = q.withoutFloor(q.expr)
	parser.Inspect(q.expr, func(node parser.Node, _ []parser.Node) error {
		if selector, ok := node.(*parser.VectorSelector); ok {
			q.prune(selector)
		}
		return nil
	})
	return nil
}

// mark writes each placeholder as $(name), which has no braces to be taken for a selector's.
func (q *query) mark(text string, lookUp variables) (marked string, err error) {
	marked = actionPattern.ReplaceAllStringFunc(text, func(action string) string {
		// Flagger's functions all name the canary, so whatever is computed from them does too.
		v := variable{name: "expression", group: true}
		if parts := placeholderPattern.FindStringSubmatch(action); parts != nil {
			v = lookUp(parts[1])
		}
		if v.secret {
			err = fmt.Errorf("uses %s, which is a secret. A template must not contain secrets", v.name)
		}
		q.used[v.name] = v
		return "$(" + v.name + ")"
	})
	return marked, err
}

// bake writes in the values of the variables that stand outside quotes, so that the query can be parsed.
func (q *query) bake(piece string) (baked string, err error) {
	baked = markerPattern.ReplaceAllStringFunc(piece, func(marker string) string {
		before, name, _ := strings.Cut(strings.TrimSuffix(marker, ")"), "$(")
		switch v := q.used[name]; {
		case v.hasValue:
			if !v.fixed {
				q.baked = appendOnce(q.baked, name)
			}
			return before + v.value
		case strings.HasPrefix(before, "["):
			return "[1m" // a range, of which a ratio or a histogram has no need
		}
		err = fmt.Errorf("uses %s outside quotes, and its value is not known. Set a default for it", name)
		return marker
	})
	return baked, err
}

// appendOnce never writes to the list's own array, which phases may share.
func appendOnce(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(slices.Clip(list), item)
		}
	}
	return list
}

// withoutFloor takes out each `and (traffic >= N)` and `unless (traffic < N)`, which only keep a few requests from deciding.
func (q *query) withoutFloor(expr parser.Expr) parser.Expr {
	switch node := expr.(type) {
	case *parser.ParenExpr:
		node.Expr = q.withoutFloor(node.Expr)
	case *parser.AggregateExpr:
		node.Expr = q.withoutFloor(node.Expr)
	case *parser.Call:
		for i, arg := range node.Args {
			node.Args[i] = q.withoutFloor(arg)
		}
	case *parser.BinaryExpr:
		node.LHS, node.RHS = q.withoutFloor(node.LHS), q.withoutFloor(node.RHS)
		if node.Op == parser.LAND && boundsTraffic(node.RHS, true) || node.Op == parser.LUNLESS && boundsTraffic(node.RHS, false) {
			q.hadFloor = true
			return node.LHS
		}
	}
	return expr
}

// prune takes out the matchers that pick out the canary: with them, the control would have no series.
func (q *query) prune(selector *parser.VectorSelector) {
	name := promql.Selector(selector.LabelMatchers).Name()
	if routerMetric.MatchString(name) {
		q.router = name
	}
	var kept []*labels.Matcher
	byCaller := slices.ContainsFunc(selector.LabelMatchers, q.picksCaller)
	// A router's series, and a caller's reports of the canary, are in other namespaces by nature.
	aboutApp := routerMetric.MatchString(name) || slices.ContainsFunc(selector.LabelMatchers, func(m *labels.Matcher) bool {
		return !namespaceLabel.MatchString(m.Name) && (q.picksGroup(m) || podLabel.MatchString(m.Name))
	})
	for _, m := range selector.LabelMatchers {
		q.exportedService = q.exportedService || m.Name == "exported_service"
		if q.picksOther(m) && !byCaller && !strings.HasPrefix(m.Name, "source_") || !aboutApp && q.picksOtherNamespace(m) {
			q.others = appendOnce(q.others, m.Name)
		} else if len(q.apps) == 0 && workloadLabel.MatchString(m.Name) && isFixedName(m) {
			q.unsure = appendOnce(q.unsure, m.Name)
		}
		switch {
		case podLabel.MatchString(m.Name):
			q.podLabel = m.Name
		case namespaceLabel.MatchString(m.Name):
			q.namespace = m.Name
		case !q.picksGroup(m):
			kept = append(kept, q.fix(m))
			continue
		}
		q.removed = appendOnce(q.removed, m.Name)
	}
	if isIstios(name, selector.LabelMatchers) && !byCaller {
		kept = q.inbound(q.keepTimeouts(kept), "reporter", "destination")
	}
	if slices.ContainsFunc(selector.LabelMatchers, q.picksCallee) {
		kept = q.inbound(slices.DeleteFunc(kept, func(m *labels.Matcher) bool { return strings.HasPrefix(m.Name, "dst_") }), "direction", "inbound")
	}
	selector.LabelMatchers = kept
}

// isIstios tells a metric with Istio's standard labels, which a custom one need not have.
func isIstios(name string, matchers []*labels.Matcher) bool {
	return istioMetric.MatchString(name) || strings.HasPrefix(name, "istio_") &&
		slices.ContainsFunc(matchers, func(m *labels.Matcher) bool { return m.Name == "reporter" || strings.HasPrefix(m.Name, "destination_") })
}

// keepTimeouts has a query that read the callers' reports go on counting their timeouts as errors.
// Where a caller reports 504, the pod's own sidecar reports the code 0.
func (q *query) keepTimeouts(matchers []*labels.Matcher) []*labels.Matcher {
	if slices.ContainsFunc(matchers, func(m *labels.Matcher) bool { return m.Name == "reporter" && !m.Matches("source") }) {
		return matchers
	}
	for i, m := range matchers {
		listed := func(code string) bool {
			return m.Matches(code) == (m.Type == labels.MatchRegexp || m.Type == labels.MatchEqual)
		}
		if m.Name != "response_code" || !listed("504") || listed("200") || listed("0") {
			continue
		}
		kind := labels.MatchRegexp
		if !m.Matches("504") {
			kind = labels.MatchNotRegexp
		}
		if wider, err := labels.NewMatcher(kind, m.Name, m.Value+"|0"); err == nil {
			matchers[i], q.keptTimeouts = wider, true
		}
	}
	return matchers
}

// selectedCanary tells whether the query was narrowed to less than a namespace.
func (q *query) selectedCanary() bool {
	return slices.ContainsFunc(q.removed, func(label string) bool { return !strings.Contains(label, "namespace") })
}

func (q *query) picksCaller(m *labels.Matcher) bool {
	return strings.HasPrefix(m.Name, "source_") && q.picksGroup(m)
}

// picksCallee tells a matcher by which one of Linkerd's metrics reads what other pods send to the canary.
func (q *query) picksCallee(m *labels.Matcher) bool {
	return strings.HasPrefix(m.Name, "dst_") && q.picksGroup(m)
}

// inbound narrows a mesh's metric to the requests that a pod receives. What its sidecar reports as their source
// is the calls that it makes, and its callers' reports are under their own pods' names.
func (q *query) inbound(matchers []*labels.Matcher, label, value string) []*labels.Matcher {
	own := labels.MustNewMatcher(labels.MatchEqual, label, value)
	if slices.ContainsFunc(matchers, func(m *labels.Matcher) bool { return m.String() == own.String() }) {
		return matchers
	}
	q.narrowedTo = own.String()
	return append([]*labels.Matcher{own}, slices.DeleteFunc(matchers, func(m *labels.Matcher) bool { return m.Name == own.Name })...)
}

func (q *query) picksGroup(m *labels.Matcher) bool {
	if m.Name == "__name__" || q.picksOther(m) {
		return false
	}
	variable := unrenderedPattern.MatchString(m.Value)
	for _, match := range argumentPattern.FindAllStringSubmatch(m.Value, -1) {
		if variable = true; q.used[match[1]].group && !strings.HasPrefix(m.Name, "container") {
			return true
		}
	}
	return groupLabel.MatchString(m.Name) || groupValue.MatchString(m.Value) || variable && appLabel.MatchString(m.Name)
}

// fix writes in the values that are settled.
func (q *query) fix(m *labels.Matcher) *labels.Matcher {
	fixed, err := labels.NewMatcher(m.Type, m.Name, argumentPattern.ReplaceAllStringFunc(m.Value, func(marker string) string {
		if v := q.used[marker[2:len(marker)-1]]; v.fixed && v.hasValue {
			return v.value
		}
		return marker
	}))
	if err != nil {
		return m
	}
	return fixed
}

// arguments declares the variables that are left in the converted queries.
func (q *query) arguments(texts ...string) (args []v1alpha1.Argument, err error) {
	for _, text := range texts {
		_, _ = promql.Rewrite(text, func(piece string, place promql.Place) (string, error) {
			if unrenderedPattern.MatchString(piece) {
				err = errors.New("has a variable that is not filled in. Render the file first")
			} else if redact(piece) != piece || place == promql.InBraces && namesSecret(strings.TrimRight(piece, "=!~ ")) {
				err = errors.New("seems to contain a secret. A template must not contain secrets")
			}
			for _, match := range argumentPattern.FindAllStringSubmatch(piece, -1) {
				arg := v1alpha1.Argument{Name: match[1]}
				if place == promql.InRegex {
					arg.Type = v1alpha1.ArgumentRegex
				}
				if v := q.used[arg.Name]; v.hasValue {
					arg.Default = &v.value
				}
				args = append(args, arg)
			}
			return piece, nil
		})
	}
	return args, err
}
