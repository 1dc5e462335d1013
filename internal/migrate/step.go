package migrate

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Action is what a step does.
type Action string

// The actions.
const (
	Create Action = "create"
	Patch  Action = "patch"
	Delete Action = "delete"
	// Wait is in the plan for as long as its condition is not met.
	Wait Action = "wait"
	// Pause lets proxies catch up, which nothing in the cluster shows. Each run makes its own.
	Pause Action = "pause"
)

// Step is one write, or one wait.
type Step struct {
	Action      Action `json:"action"`
	Description string `json:"description"`
	// Kind and Name are those of the object that is written. Patch is a JSON merge patch.
	Kind  string          `json:"kind,omitempty"`
	Name  string          `json:"name,omitempty"`
	Patch json.RawMessage `json:"patch,omitempty"`
	// Status says how far the cluster is from what a wait needs.
	Status string `json:"status,omitempty"`

	object *object
	// orphan has a delete leave the objects that this one owns.
	orphan bool
	length time.Duration
}

func (p *planner) write(step Step, o *object, description string, args ...any) {
	step.Kind, step.Name, step.object, step.Description = string(kindOf(o)), o.GetName(), o.DeepCopy(), fmt.Sprintf(description, args...)
	p.steps = append(p.steps, step)
}

func (p *planner) create(o *object, description string, args ...any) {
	p.write(Step{Action: Create}, o, description, args...)
	p.add(o.DeepCopy())
}

// edit adds a step only if the object exists, and the change is one.
func (p *planner) edit(o *object, change func(*object), description string, args ...any) {
	if o == nil {
		return
	}
	before := o.DeepCopy()
	change(o)
	patch, _ := jsonpatch.CreateMergePatch([]byte(encode(before.Object)), []byte(encode(o.Object))) // both are JSON objects
	if string(patch) != "{}" {
		p.write(Step{Action: Patch, Patch: patch}, before, description, args...)
	}
}

func (p *planner) remove(step Step, o *object, description string, args ...any) {
	if o.GetDeletionTimestamp() == nil {
		step.Action = Delete
		p.write(step, o, description, args...)
	}
	p.objects[kindOf(o)] = slices.DeleteFunc(p.objects[kindOf(o)], func(other *object) bool { return other == o })
}

func (p *planner) wait(status, description string, args ...any) {
	p.steps = append(p.steps, Step{Action: Wait, Status: status, Description: fmt.Sprintf(description, args...)})
}

// pauseBefore puts a pause before the steps that a function adds, if it adds any.
func (p *planner) pauseBefore(length time.Duration, purpose string, steps func()) {
	from := len(p.steps)
	if steps(); len(p.steps) > from {
		p.steps = slices.Insert(p.steps, from, Step{Action: Pause, length: length, Description: fmt.Sprintf("Wait %s, %s.", length, purpose)})
	}
}

func (s Step) propagation() metav1.DeletionPropagation {
	if s.orphan {
		return metav1.DeletePropagationOrphan
	}
	return metav1.DeletePropagationBackground
}
