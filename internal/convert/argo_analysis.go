package convert

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// maxIncluded is how many templates one reference may lead to.
const maxIncluded = 50

// reference is a place where a Rollout names a template. Its holder has the arguments.
type reference struct {
	rollout    *object
	at, holder *document.Value
}

// references lists the templates that a Rollout names, in any of its analyses.
func (o *object) references() (all []reference) {
	canary, blueGreen := o.root.Get("spec", "strategy", "canary"), o.root.Get("spec", "strategy", "blueGreen")
	holders := []*document.Value{canary.Get("analysis"), blueGreen.Get("prePromotionAnalysis"), blueGreen.Get("postPromotionAnalysis")}
	for _, step := range canary.Get("steps").Items() {
		holders = append(append(holders, step.Get("analysis")), step.Get("experiment", "analyses").Items()...)
	}
	for _, holder := range holders {
		all = append(all, o.referencesIn(holder)...)
	}
	return all
}

func (o *object) referencesIn(holder *document.Value) (all []reference) {
	if holder.Get("templateName").Exists() {
		all = append(all, reference{o, holder, holder})
	}
	for _, item := range holder.Get("templates").Items() {
		all = append(all, reference{o, item, holder})
	}
	return all
}

// target is a template that a reference leads to. Its object is nil if it is not among the input.
type target struct {
	name   string
	object *object
}

// resolve follows a reference, and those in the template that it names.
func (o *object) resolve(at *document.Value, found []target) []target {
	kind, name := templateKind, readName(at.Get("templateName"))
	if at.Get("clusterScope").Bool() {
		kind = clusterTemplateKind
	}
	next := target{name, o.find(o, kind, o.namespace, name)}
	if slices.Contains(found, next) {
		return found
	}
	if len(found) == maxIncluded {
		at.Fail("includes more than the limit of %d templates", maxIncluded)
		return found
	}
	if found = append(found, next); next.object != nil {
		for _, included := range next.object.root.Get("spec", "templates").Items() {
			found = o.resolve(included, found)
		}
	}
	return found
}

// noteUses tells each template which analyses use it.
func noteUses(rollout *object) {
	for _, ref := range rollout.references() {
		for _, t := range rollout.resolve(ref.at, nil) {
			if t.object != nil {
				t.object.uses = append(t.object.uses, ref)
			}
		}
	}
}

// readAnalysis returns the templates and jobs of one analysis, for the phases in which it runs to absorb.
func (t *argoTimeline) readAnalysis(holder *document.Value) *phase {
	checks := &phase{}
	for _, ref := range t.referencesIn(holder) {
		for _, found := range t.resolve(ref.at, nil) {
			if found.object == nil {
				t.nameOutsider(checks, ref, found.name)
			} else {
				t.link(checks, ref, found.object)
			}
		}
	}
	for _, arg := range holder.Get("args").Items() {
		if !t.settled[arg] {
			arg.Skip()
			t.note(Changed, arg, "the argument %.63s is removed, because no converted template uses it", arg.Get("name").Text())
		}
		arg.Get("valueFrom", "podTemplateHashValue").Skip()
	}
	t.readRunSettings(holder)
	checks.lostCheck = checks.lostCheck || len(holder.Unread()) > 0
	return checks
}

func (t *argoTimeline) readRunSettings(holder *document.Value) {
	t.lose(holder.Get("dryRun"), "these metrics now affect the verdict. To only report one, set advisory in its template")
	t.loseEach(holder, historyAdvice, "measurementRetention")
	t.loseUnlessEmpty(holder.Get("analysisRunMetadata"), historyAdvice)
}

// nameOutsider names a template that is not among the input, so that the Canary cannot start without it.
func (t *argoTimeline) nameOutsider(checks *phase, ref reference, name string) {
	if checks.lostCheck = true; template.BuiltIn(name) == nil {
		checks.uses = append(checks.uses, use{name: name})
	}
	t.note(Lost, ref.at, "the template %s is not in the input, so its checks are not known. Convert it together with this Rollout", name)
}

func (t *argoTimeline) link(checks *phase, ref reference, from *object) {
	if from.lostCheck {
		checks.lostCheck = true
		t.note(Lost, ref.at, "a check in the template %s could not be converted", from.name)
	}
	// Only a background analysis, or an experiment's, is ended by something other than its own count.
	if from.endless && !strings.HasSuffix(ref.holder.Path(), "canary.analysis") && !strings.Contains(ref.holder.Path(), ".experiment.") {
		checks.manual = true
		t.note(Changed, ref.at, "a metric in %s has an interval and no count, so Argo never passed this analysis by itself. The phase gets a manual gate. "+
			"Remove it to let the metrics decide", from.name)
	}
	for _, u := range from.borrowed {
		u.args = maps.Clone(u.args)
		checks.uses = append(checks.uses, u)
	}
	t.addJobs(checks, ref, from, t.settled)
	if from.template == nil {
		return
	}
	if from.kind == clusterTemplateKind && t.taken[[3]string{templateKind, t.namespace, from.template.Name}] {
		t.note(Check, ref.at, "a template with this name in the namespace hides the ClusterAnalysisTemplate. Rename one of them")
	}
	if !slices.Contains(t.linked, from) {
		t.linked = append(t.linked, from)
	}
	u := useOf(from.template)
	for _, declared := range slices.Concat(ref.holder.Get("args").Items(), from.root.Get("spec", "args").Items()) {
		name := declared.Get("name").Text()
		if !u.mayDeclare(argumentName(name)) {
			continue
		}
		arg := argumentFor(name, ref.holder, from)
		if value, known := t.argumentValue(arg); known {
			u.args[argumentName(name)] = value
		} else if arg.Get("value").Exists() || arg.Get("valueFrom").Exists() {
			u.args[argumentName(name)] = standInValue
			t.note(Check, ref.at, "the value of %.63s is a secret or is not known here: replace %s in the analysis's args", name, standInValue)
		}
		t.settled[arg] = true
	}
	checks.uses = append(checks.uses, u)
}

// argumentFor finds the argument that is in force: the analysis's own, or else the template's. It is nil if neither has it.
func argumentFor(name string, holder *document.Value, template *object) *document.Value {
	for _, arg := range slices.Concat(holder.Get("args").Items(), template.root.Get("spec", "args").Items()) {
		if arg.Get("name").Text() == name {
			return arg
		}
	}
	return nil
}

// argumentValue reads a value that is written out, or is in the Rollout's own metadata.
func (o *object) argumentValue(arg *document.Value) (value string, known bool) {
	if arg == nil {
		return "", false
	}
	value = arg.Get("value").Text()
	switch path := fieldPath(arg); {
	case path == "metadata.name":
		value = o.name
	case path == "metadata.namespace":
		value = o.namespace
	case strings.HasPrefix(path, "metadata.labels["):
		value = o.labels()[strings.Trim(strings.TrimPrefix(path, "metadata.labels"), `[]'"`)]
	}
	return value, value != "" && redact(value) == value && !strings.Contains(value, "{{") && !namesSecret(arg.Get("name").Text())
}

func fieldPath(arg *document.Value) string {
	if arg == nil {
		return ""
	}
	return arg.Get("valueFrom", "fieldRef", "fieldPath").Text()
}

// reconcile makes templates that Argo ran one after another fit to run together: their metrics' names differ,
// and none is over before another may pass.
func (o *object) reconcile(linked []*object) {
	var metrics []v1alpha1.Metric
	var longest time.Duration
	for _, used := range linked {
		template := used.template
		for i := range template.Spec.Metrics {
			metric := &template.Spec.Metrics[i]
			if freeName(metric.Name, metrics) != metric.Name {
				renamed := freeName(template.Name+"-"+metric.Name, slices.Concat(metrics, template.Spec.Metrics))
				used.note(Changed, used.root, "its metric %s is named %s, because the Canary %s has another of that name", metric.Name, renamed, o.name)
				metric.Name = renamed
			}
			metrics = append(metrics, *metric)
		}
		own, _ := config.ParseDuration(template.Spec.MaxDuration) // it was written by finish
		longest = max(longest, own)
	}
	for _, used := range linked {
		if spec := &used.template.Spec; spec.MaxDuration != "" {
			spec.MaxDuration = duration(longest)
		}
	}
}
