package migrate

import (
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// marker is the annotation on an object that a move has changed, and will change back or delete.
const marker = "haldane.dev/migrating"

// pausedByMove is the marker's value on a Deployment that the move must resume.
const pausedByMove = "paused"

const recordKey = "move.json"

// record is what a move must still know once it has changed or deleted the objects that told it. It is kept in a
// ConfigMap until the move ends, and so holds names and labels, but no pod template and no config.
type record struct {
	// Peer is the other tool's object, and Old the workload whose pods serve the app under that tool.
	Peer    ref        `json:"peer"`
	Old     ref        `json:"old"`
	OldPods labels.Set `json:"oldPods"`

	Deployment string `json:"deployment"`
	// Creates is set where the pod template is in the Rollout, so that there is no Deployment yet.
	Creates bool `json:"creates,omitempty"`
	// Revision is the hash of the pod template that the other tool has approved.
	Revision string `json:"revision"`

	Routing    routing       `json:"routing"`
	Services   []serviceMove `json:"services,omitempty"`
	Autoscaler *autoscaler   `json:"autoscaler,omitempty"`
	// Leftovers are deleted in the course of the move.
	Leftovers []leftover `json:"leftovers,omitempty"`

	Notes []Note   `json:"notes,omitempty"`
	Git   []string `json:"git,omitempty"`
	// Kept are the objects that the move creates or changes, and that the user must put in Git.
	Kept []ref `json:"kept,omitempty"`
}

// leftover has a UID, since Haldane may soon make an object of the same name.
type leftover struct {
	Ref ref       `json:"ref"`
	UID types.UID `json:"uid"`
}

func recordName(name string) string { return fmt.Sprintf("%.235s-haldane-migration", name) }

func readRecord(configMap *object) (r record, err error) {
	err = json.Unmarshal([]byte(labelsAt(configMap.Object, "data")[recordKey]), &r)
	if err != nil || r.Deployment == "" || r.Peer.Kind != kindRollout && r.Peer.Kind != kindFlagger {
		return r, fmt.Errorf("ConfigMap %s is not the record of a move that this version of Haldane can read; "+
			"finish the move with the version that began it, or delete the ConfigMap if no move was begun", configMap.GetName())
	}
	return r, nil
}

func (r record) store(configMap *object) {

	put(configMap, encode(r), "data", recordKey)
}

func (r *record) leave(o *object) {
	r.Leftovers = append(r.Leftovers, leftover{refOf(o), o.GetUID()})
}

func (r *record) leaves(o *object) bool {
	return slices.Contains(r.Leftovers, leftover{refOf(o), o.GetUID()})
}
