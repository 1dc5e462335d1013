package convert

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/convert/clouddeploy"
)

// maxObjects bounds the work of following references.
const maxObjects = 5000

// origin says which tool an object is for, and what it is there.
type origin int

const (
	other origin = iota
	argoTemplate
	argoRollout
	flaggerCanary
	flaggerMetric
	kayentaConfig
	cloudDeploy
)

// originsIn lists an API group's kinds that are converted.
func originsIn(group string) map[string]origin {
	return map[string]map[string]origin{
		"argoproj.io": {"Rollout": argoRollout, templateKind: argoTemplate, clusterTemplateKind: argoTemplate},
		"flagger.app": {"Canary": flaggerCanary, "MetricTemplate": flaggerMetric},
	}[group]
}

// object is one object of the input, and what became of it.
type object struct {
	*conversion
	root                  *document.Value
	origin                origin
	kind, namespace, name string
	said                  map[Note]bool

	template   *v1alpha1.AnalysisTemplate
	deployment map[string]any
	canary     *v1alpha1.Canary
	// uses are the analyses of Rollouts that name an Argo template.
	uses []reference
	// jobs are an Argo template's metrics that run Jobs, and borrowed the templates that stand for those which ask Haldane or Kayenta.
	jobs     []jobMetric
	borrowed []use
	// lostCheck says that something which could stop a release is not in the result.
	lostCheck bool
	// endless says that an Argo template has a metric with an interval and no end.
	endless bool
	// inlined is set once a Canary has taken in a MetricTemplate's query.
	inlined bool
}

func (o *object) file() string { return o.root.Remark("").File }

func (o *object) identify() {
	group, _, _ := strings.Cut(o.root.Get("apiVersion").Text(), "/")
	o.name, o.namespace = o.root.Get("metadata", "name").Text(), o.root.Get("metadata", "namespace").Text()
	if clouddeploy.Owns(o.root) || clouddeploy.IsSkaffold(o.root) {
		o.origin = cloudDeploy
		return
	}
	o.origin = originsIn(group)[o.kind]
	if o.origin == other {
		o.passOver(group)
		return
	}
	if len(validation.IsDNS1123Subdomain(o.name)) > 0 {
		o.root.Get("metadata", "name").Fail("must be a name of lower-case letters, digits, - and .; if this is a template, render it first")
	}
	if o.namespace != "" && len(validation.IsDNS1123Label(o.namespace)) > 0 {
		o.root.Get("metadata", "namespace").Fail("must be a valid namespace name; if this is a template, render it first")
	}
	// The server wrote these, not the user.
	o.root.Get("status").Skip()
	skip(o.root.Get("metadata"), "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")
}

func (o *object) passOver(group string) {
	kinds := slices.Collect(maps.Keys(originsIn(group)))
	meant := slices.IndexFunc(kinds, func(kind string) bool { return strings.EqualFold(kind, strings.Trim(o.kind, " .")) })
	switch {
	case meant >= 0:
		o.root.Get("kind").Fail("is misspelt; write %s", kinds[meant])
	case o.kind == "Experiment" && group == "argoproj.io":
		o.lose(o.root, "Haldane runs experiments only as part of a rollout, where it starts a control for the canary")
	case group == "argoproj.io" && o.kind == "AnalysisRun" || group == "flagger.app":
		o.lose(o.root, "Haldane has no equivalent of this kind")
	case o.scalesRollout() != "":
		o.moving(Check, o.root.Get("spec", "scaleTargetRef"), "point it at the Deployment, with apiVersion apps/v1 and kind Deployment")
		fallthrough
	default:
		o.note(Skipped, o.root, "is not converted, and is not copied to the output")
	}
	o.root.Skip()
}

// scalesRollout names the Rollout that an autoscaler scales.
func (o *object) scalesRollout() string {
	if o.kind != "HorizontalPodAutoscaler" && o.kind != "ScaledObject" || o.root.Get("spec", "scaleTargetRef", "kind").Text() != "Rollout" {
		return ""
	}
	return o.root.Get("spec", "scaleTargetRef", "name").Text()
}

func (o *object) note(level Level, at *document.Value, format string, args ...any) {
	o.record(Note{Level: level, At: at.Remark(format, args...)})
}

// moving notes a step in moving a live app.
func (o *object) moving(level Level, at *document.Value, format string, args ...any) {
	o.record(Note{Level: level, At: at.Remark(format, args...), Moving: true})
}

func (o *object) record(n Note) {
	if n.Object = strings.TrimSpace(fmt.Sprintf("%.63s %.253s", o.kind, o.name)); !o.said[n] {
		o.said[n], o.notes = true, append(o.notes, n)
	}
}

// lose reports a field, with all that it holds, if it was written. It is for one that stops no release.
func (o *object) lose(at *document.Value, format string, args ...any) {
	if at.Exists() {
		at.Skip()
		o.note(Lost, at, format, args...)
	}
}

// loseEach reports those of a map's fields that were written.
func (o *object) loseEach(in *document.Value, why string, keys ...string) {
	for _, key := range keys {
		o.lose(in.Get(key), "%s", why)
	}
}

func (o *object) loseUnlessEmpty(at *document.Value, why string) {
	for inner := range at.All {
		if inner.Exists() && !inner.IsMap() {
			o.lose(at, "%s", why)
		}
	}
	at.Skip()
}

// loseCheck reports a field that could stop a release. Each Canary that depends on it gets a manual gate.
func (o *object) loseCheck(at *document.Value, format string, args ...any) {
	o.lostCheck = o.lostCheck || at.Exists()
	o.lose(at, format, args...)
}

// waive reports a field whose purpose Haldane serves in another way.
func (o *object) waive(at *document.Value, why string) {
	if at.Exists() {
		at.Skip()
		o.note(Changed, at, "%s", why)
	}
}

func (o *object) waiveEach(in *document.Value, why string, keys ...string) {
	for _, key := range keys {
		o.waive(in.Get(key), why)
	}
}

// peek returns what is written at a path, or nil. It counts nothing as read.
func (o *object) peek(path string) any {
	if at := o.root.Find(path); strings.HasSuffix(at.Path(), path) {
		return at.Peek()
	}
	return nil
}

// skip counts fields as read.
func skip(in *document.Value, keys ...string) {
	for _, key := range keys {
		in.Get(key).Skip()
	}
}

// reportUnread takes every field that nothing has read for a lost check, unless it is metadata.
func (o *object) reportUnread() {
	metadata := o.root.Get("metadata")
	for _, field := range o.root.Unread() {
		if field == metadata || strings.HasPrefix(field.Path(), metadata.Path()+".") || o.origin == kayentaConfig {
			o.lose(field, "has no equivalent in Haldane")
		} else {
			o.loseCheck(field, "is not a field that Haldane knows here, so it is treated as a check that could not be converted")
		}
	}
}

// labels returns those of the object's labels that Kubernetes would take.
func (o *object) labels() map[string]string {
	labels := map[string]string{}
	for _, field := range o.root.Get("metadata", "labels").Fields() {
		if len(validation.IsQualifiedName(field.Key()))+len(validation.IsValidLabelValue(field.Text())) > 0 {
			o.lose(field, "is not a valid label")
			continue
		}
		labels[field.Key()] = field.Text()
	}
	return labels
}

// meta names a result. One that would overwrite another gets a number.
func (o *object) meta(kind, name string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Name: name, Namespace: o.namespace, Labels: o.labels()}
	if kind == clusterTemplateKind {
		meta.Namespace = ""
	}
	for n := 2; o.taken[[3]string{kind, meta.Namespace, meta.Name}]; n++ {
		meta.Name = fmt.Sprintf("%s-%d", strings.TrimRight(fmt.Sprintf("%.240s", name), ".-"), n)
	}
	if o.taken[[3]string{kind, meta.Namespace, meta.Name}] = true; meta.Name != name {
		o.note(Changed, o.root, "its %s is named %s, because another result has the name %s", kind, meta.Name, name)
	}
	o.lose(o.root.Get("metadata", "annotations"), "annotations are not copied, because they may contain secrets or settings for the other tool")
	return meta
}
