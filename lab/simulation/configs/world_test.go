package configs

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// object is a ConfigMap, whose content is its own digest, a Secret or a ServiceAccount.
type object struct {
	content, kept    string
	created, written time.Time
}

type replicaSet struct {
	name string
	// made is the template that Haldane takes it to be made from, and template the one that it has now.
	made, template workload.Template
	copies         podconfig.Names
	desired        int
}

type pod struct {
	name             string
	set              *replicaSet
	template         workload.Template
	created, started time.Time
	// read is the content of its ConfigMap as its container last started. It is empty while that cannot start.
	read string
}

// world is one app in a cluster.
type world struct {
	now        time.Time
	size       rollout.Size
	canary     bool
	deployment hold.Deployment
	// lagging says that Kubernetes has yet to see the Deployment's last write, and acts on the one before.
	lagging bool
	sets    []*replicaSet
	pods    []*pod
	// config is replaced, and never changed in place, since the daemon's cache shares it.
	config  map[podconfig.Ref]object
	records map[string]string
	groups  map[rollout.Role]rollout.Group
	state   rollout.State
	command rollout.Command
	made    int
	parsed  map[workload.Template]parsed
	// created is told of each new pod.
	created func(*pod)
}

// parsed keeps what follows from a template, since parsing is slow.
type parsed struct {
	rollout.Revision
	podconfig.Uses
	hash, image string
	fields      map[string]any
}

func (w *world) parse(template workload.Template) parsed {
	known, found := w.parsed[template]
	if !found && template != "" {
		revision := rollout.Revision{Name: template.Name(), HashWithoutRestarts: template.HashWithoutRestarts(nil)}
		known = parsed{revision, podconfig.UsesOf(template.Fields()["spec"]), template.Hash(), template.Images()[0], template.Fields()}
		w.parsed[template] = known
	}
	return known
}

func (w *world) put(ref podconfig.Ref, content, kept string) {
	before, exists := w.config[ref]
	if exists && before.content == content {
		return
	}
	if !exists {
		before.created = w.now
	}
	w.config = maps.Clone(w.config)
	w.config[ref] = object{content, kept, before.created, w.now}
}

func (w *world) remove(ref podconfig.Ref) {
	w.config = maps.Clone(w.config)
	delete(w.config, ref)
}

// applyTemplate goes through admission.
func (w *world) applyTemplate(template workload.Template) {
	manifest := func(template workload.Template) *unstructured.Unstructured {
		d := w.deployment
		o := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"paused": d.Paused, "template": w.parse(template).fields}}}
		o.SetUID(d.UID)
		o.SetLabels(map[string]string{hold.Label: d.Label})
		o.SetAnnotations(d.Annotations)
		return o
	}
	update := manifest(template)
	hold.Rule{}.Apply(manifest(w.deployment.Template), update, "owner")
	d := &w.deployment
	d.Template, d.Label, d.Annotations, w.lagging = template, update.GetLabels()[hold.Label], update.GetAnnotations(), true
	d.Paused, _, _ = unstructured.NestedBool(update.Object, "spec", "paused") // manifest has set it
}

// change makes one of the daemon's writes to the Deployment.
func (w *world) change(change hold.Change) {
	d := &w.deployment
	annotations := map[string]string{}
	maps.Copy(annotations, d.Annotations)
	maps.Copy(annotations, change.Annotations)
	d.Annotations, w.lagging = annotations, true
	if label, set := change.Labels[hold.Label]; set {
		d.Label = label
	}
	if change.Template != "" {
		d.Template = change.Template
	}
	if change.Paused != nil {
		d.Paused = *change.Paused
	}
}

func (w *world) podsOf(set *replicaSet) []*pod {
	return slices.DeleteFunc(slices.Clone(w.pods), func(p *pod) bool { return p.set != set })
}

func ready(pods []*pod) (count int) {
	for _, p := range pods {
		if p.read != "" {
			count++
		}
	}
	return count
}

func (w *world) delete(gone *pod) {
	w.pods = slices.DeleteFunc(w.pods, func(p *pod) bool { return p == gone })
}

// kubernetes takes one step, and reports whether anything moved.
func (w *world) kubernetes() bool {
	lagged := w.lagging
	w.lagging = false
	return w.startPods() || w.fillSets() || w.roll() || lagged
}

func (w *world) startPods() (moved bool) {
	for _, p := range w.pods {
		if p.read == "" {
			p.read, p.started = w.readBy(p.template), w.now
			moved = moved || p.read != ""
		}
	}
	return moved
}

// readBy is what a container that starts now reads, and is empty if it cannot start.
func (w *world) readBy(template workload.Template) string {
	uses, read := w.parse(template), podconfig.Absent
	for _, ref := range uses.All {
		config, exists := w.config[ref]
		switch {
		case !exists && slices.Contains(uses.Needed, ref):
			return ""
		case exists && ref.Kind == podconfig.ConfigMap:
			read = config.content
		}
	}
	return read
}

func (w *world) fillSets() (moved bool) {
	for _, set := range w.sets {
		switch pods := w.podsOf(set); {
		case len(pods) < set.desired:
			w.made++
			w.pods = append(w.pods, &pod{name: fmt.Sprint("pod-", w.made), set: set, template: set.template, created: w.now})
			w.created(w.pods[len(w.pods)-1])
			moved = true
		case len(pods) > set.desired:
			w.delete(pods[max(0, slices.IndexFunc(pods, func(p *pod) bool { return p.read == "" }))])
			moved = true
		}
	}
	return moved
}

// roll is the Deployment controller, which goes by the template that each ReplicaSet has now.
func (w *world) roll() bool {
	if w.deployment.Paused {
		return false
	}
	i := slices.IndexFunc(w.sets, func(set *replicaSet) bool { return set.template == w.deployment.Template })
	if i < 0 {
		w.made++
		w.sets = append(w.sets, &replicaSet{name: fmt.Sprint("set-", w.made), made: w.deployment.Template, template: w.deployment.Template})
		return true
	}
	total := 0
	for _, set := range w.sets {
		total += set.desired
	}
	if w.sets[i].desired < w.size.Replicas && total < w.size.Most() {
		w.sets[i].desired++
		return true
	}
	for _, old := range w.sets {
		if old != w.sets[i] && old.desired > 0 && (ready(w.pods) > w.size.Fewest() || ready(w.podsOf(old)) < old.desired) {
			old.desired--
			return true
		}
	}
	return false
}
