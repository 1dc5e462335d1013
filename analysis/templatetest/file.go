// Package templatetest runs unit tests of analysis templates. A test's series stand in for the metrics store,
// and all that follows is the code that judges a rollout.
package templatetest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/analysis/selection"
	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers"
)

// Limits on a file, set well above real use.
const (
	maxTests   = 1000
	maxPods    = 100 // in a group
	maxSeries  = 200 // of a pod
	maxBuckets = 200
	maxSamples = 20_000_000 // pods times series times scrapes, in a test
)

const (
	canaryGroup  = "canary"
	controlGroup = "control"
	mainGroup    = "main"
	// sharedGroup holds the series that belong to no pod, as if they had one.
	sharedGroup = "shared"

	defaultInterval = 15 * time.Second
)

// Test is one case, ready to run.
type Test struct {
	name      string
	place     document.Fault
	templates []v1alpha1.AnalysisTemplate
	inputs    []input
	pods      []pod
	buckets   map[string][]amount
	shares    []analysis.Share
	interval  time.Duration
	length    time.Duration
	toEnd     bool
	expect    expectation
}

type pod struct {
	name, group string
	series      map[string]series
}

// Name is what the test's author called it.
func (t *Test) Name() string { return t.name }

// Load reads files of tests, or folders of them, and lists every fault. Kubernetes objects among them are passed over,
// so that a template can lie beside its tests.
func Load(paths []string, stdin io.Reader, recursive bool) (tests []*Test, err error) {
	var errs []error
	for _, file := range document.ReadAll(paths, stdin, recursive) {
		for _, root := range file.Documents {
			if !root.IsMap() || !root.Get("kind").Exists() || root.Get("tests").Exists() {
				tests = append(tests, readSuite(root, filepath.Dir(file.Name))...)
			}
		}
		errs = append(errs, file.Err())
	}
	if err = errors.Join(errs...); err == nil && len(tests) == 0 {
		err = fmt.Errorf("%s contains no tests: a test file has the fields template and tests",
			document.FileName(strings.Join(paths, ", ")))
	}
	return tests, err
}

func readSuite(suite *document.Value, folder string) (tests []*Test) {
	suite.Only("template", "args", "interval", "pods", "shares", "buckets", "series", sharedGroup, "tests")
	if !suite.IsMap() {
		return nil
	}
	templates, list := readTemplates(suite.Get("template"), folder), suite.Get("tests")
	if n := len(list.Items()); n == 0 && (list.IsList() || !list.Exists()) || n > maxTests {
		list.Fail("list 1 to %d tests, each with a name and what to expect", maxTests)
		return nil
	}
	for _, item := range list.Items() {
		if t := (layers{suite, item}).readTest(templates); t != nil {
			if slices.ContainsFunc(tests, func(other *Test) bool { return other.name == t.name }) {
				item.Get("name").Fail("is used twice: give each test its own name")
			}
			tests = append(tests, t)
		}
	}
	return tests
}

func readTemplates(field *document.Value, folder string) (templates []v1alpha1.AnalysisTemplate) {
	refs := []*document.Value{field}
	if field.IsList() && len(field.Items()) > 0 {
		refs = field.Items()
	}
	for _, ref := range refs {
		name := strings.TrimSpace(ref.Text())
		if name == "" || name == "-" {
			ref.Fail("set the path of the template's file, relative to this file, or one of %s", strings.Join(template.BuiltInNames(), ", "))
			return nil
		}
		if template.BuiltIn(name) == nil && name != template.Auto && !filepath.IsAbs(name) {
			name = folder + string(filepath.Separator) + name // Join would make ./http the built-in one
		}
		found, err := selection.Read(name, nil)
		if err != nil {
			ref.Fail("%v", err)
			return nil
		}
		templates = append(templates, found...)
	}
	return templates
}

// layers are the places that a test's settings come from. The test's own override the file's.
type layers struct{ suite, test *document.Value }

func (l layers) get(keys ...string) *document.Value {
	if own := l.test.Get(keys...); own.Exists() {
		return own
	}
	return l.suite.Get(keys...)
}

func (l layers) fields(key string) []*document.Value {
	return slices.Concat(l.suite.Get(key).Fields(), l.test.Get(key).Fields())
}

func (l layers) readTest(templates []v1alpha1.AnalysisTemplate) *Test {
	t := &Test{name: strings.TrimSpace(l.test.Get("name").Text()), place: l.test.Remark("")}
	if t.name == "" {
		l.test.Get("name").Fail("is missing: say what the test shows")
	}
	if templates == nil || !l.bind(t, templates) {
		return nil
	}
	t.inputs = inputsOf(t.templates)
	l.readTiming(t)
	l.readBuckets(t)
	l.readPods(t)
	l.readShares(t)
	t.expect = readExpectation(l.test.Get("expect"), t.inputs)
	samples := 0
	for _, p := range t.pods {
		samples += len(p.series) * int(t.length/t.interval)
	}
	if samples > maxSamples {
		l.test.Fail("has more than %d samples: use fewer pods, a longer interval, or a shorter `for`", maxSamples)
	}
	return t
}

func (l layers) bind(t *Test, templates []v1alpha1.AnalysisTemplate) bool {
	given := map[string]string{}
	for _, field := range l.fields("args") {
		given[field.Key()] = field.Text()
	}
	var err error
	if t.templates, err = template.Bind(templates, template.Arguments{Given: given}); err != nil {
		l.get("args").Fail("%v", err)
	} else if t.length, err = analysis.MaxDuration(t.templates); err != nil {
		l.suite.Get("template").Fail("%v", err)
	}
	return err == nil
}

func readDuration(field *document.Value) time.Duration {
	d, err := config.ParseDuration(v1alpha1.Duration(strings.TrimSpace(field.Text())))
	if err != nil {
		field.Fail("%v", err)
	} else if field.Exists() && d < time.Second {
		field.Fail("must be at least 1s")
		return 0
	}
	return d
}

func (l layers) readTiming(t *Test) {
	var step time.Duration
	for _, template := range t.templates {
		own, _ := config.ParseDuration(template.Spec.Step) // it has been validated
		step = min(cmp.Or(step, own), cmp.Or(own, step))
	}
	t.interval = cmp.Or(readDuration(l.get("interval")), step, defaultInterval)
	if length := readDuration(l.test.Get("for")); length > 0 {
		t.length, t.toEnd = length, true
	}
	if t.length/t.interval > maxScrapes {
		l.test.Get("for").Fail("%s is more than %d scrapes of %s: write a shorter time, or a longer interval", model.Duration(t.length), maxScrapes, model.Duration(t.interval))
	}
}

func (l layers) readBuckets(t *Test) {
	t.buckets = map[string][]amount{}
	for _, field := range l.fields("buckets") {
		exported := series{labels: labels.FromStrings(model.MetricNameLabel, field.Key())}
		at := slices.IndexFunc(t.inputs, func(in input) bool {
			return in.kind == providers.Histogram && (in.name == field.Key() || in.reads(exported))
		})
		if at < 0 || !field.IsList() || len(field.Items()) > maxBuckets {
			field.Fail("name a histogram that the template reads, and list up to %d bounds, or [] for none", maxBuckets)
			continue
		}
		var bounds []amount
		last := 0.0
		for _, item := range field.Items() {
			bound, err := parseAmount(item.Text())
			value := bound.in(t.inputs[at].unit)
			if err != nil || !isFinite(value) || value <= last {
				item.Fail("must be a bound above zero and above the one before it, such as 250ms; leave +Inf out")
			}
			bounds, last = append(bounds, bound), value
		}
		t.buckets[t.inputs[at].name] = bounds
	}
}

func (l layers) readPods(t *Test) {
	groups := []string{canaryGroup, controlGroup, mainGroup}
	l.suite.Get("pods").Only(groups...)
	l.test.Get("pods").Only(groups...)
	known := slices.Concat([]string{"name", "args", "interval", "for", "pods", "shares", "buckets", "series", sharedGroup, "expect"}, groups)
	common := t.withSeries(nil, l.fields("series"), false)
	for i, group := range groups {
		count := [...]int{3, 3, 6}[i]
		if given := l.get("pods", group); given.Exists() {
			count = given.Int([...]int{1, 0, 0}[i], maxPods)
		}
		if count == 0 && l.test.Get(group).Exists() {
			l.test.Get(group).Fail("this group has no pods: add some under pods, or remove its series")
		}
		ofGroup := t.withSeries(common, l.test.Get(group).Fields(), false)
		for n := range count {
			name := fmt.Sprintf("%s-%d", group, n+1)
			t.pods, known = append(t.pods, pod{name, group, t.withSeries(ofGroup, l.test.Get(name).Fields(), false)}), append(known, name)
		}
	}
	l.test.Only(known...)
	if t.pods[len(t.pods)-1].group == canaryGroup {
		l.get("pods").Fail("the canary has nothing to be compared with: add a pod to control or main")
	}
	t.pods = append(t.pods, pod{sharedGroup, sharedGroup, t.withSeries(nil, l.fields(sharedGroup), true)})
}

func (l layers) readShares(t *Test) {
	field := l.get("shares")
	if !field.Exists() {
		return
	}
	weights := selection.Weights{}
	for _, group := range field.Fields() {
		weight, err := parseAmount(strings.TrimSuffix(strings.TrimSpace(group.Text()), "%"))
		if err != nil || weight.unit != plain {
			group.Fail("must be a weight, such as 5")
			return
		}
		weights[group.Key()] = weight.value
	}
	request, _ := t.request(time.Time{})
	var err error
	if t.shares, err = weights.Shares(request); err != nil {
		field.Fail("%v", err)
	}
}

// withSeries returns a set of series with more added, or replaced.
func (t *Test) withSeries(base map[string]series, fields []*document.Value, shared bool) map[string]series {
	all := map[string]series{}
	maps.Copy(all, base)
	for _, field := range fields {
		if s, err := parseSeries(field.Key(), field.Text(), t.inputs, shared); err != nil {
			field.Fail("%v", err)
		} else if all[s.key] = s; len(all) > maxSeries {
			field.Fail("a pod may have at most %d series", maxSeries)
			break
		}
	}
	return all
}

func readVerdict(field *document.Value) judge.Verdict {
	verdict := judge.Verdict(strings.TrimSpace(field.Text()))
	if !slices.Contains([]judge.Verdict{judge.Pass, judge.Fail, judge.Inconclusive, judge.NoData, judge.Undecided}, verdict) {
		field.Fail("must be pass, fail, inconclusive, noData or undecided")
	}
	return verdict
}

func readExpectation(field *document.Value, inputs []input) expectation {
	if !field.IsMap() {
		return expectation{verdict: readVerdict(field)}
	}
	field.Only("verdict", "reason", "metrics", "by", "notBefore")
	e := expectation{
		verdict: readVerdict(field.Get("verdict")), reason: judge.Reason(strings.TrimSpace(field.Get("reason").Text())), metrics: map[string]judge.Verdict{},
		by: readDuration(field.Get("by")), notBefore: readDuration(field.Get("notBefore")),
	}
	for _, metric := range field.Get("metrics").Fields() {
		if !slices.ContainsFunc(inputs, func(in input) bool { return in.metric == metric.Key() }) {
			metric.Fail("the template has no metric of this name")
		}
		e.metrics[metric.Key()] = readVerdict(metric)
	}
	return e
}
