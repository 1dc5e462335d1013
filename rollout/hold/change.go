package hold

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// Deployment is the user's, as the daemon sees it. Its methods return the daemon's writes, as values.
type Deployment struct {
	Name string
	UID  types.UID
	// Label is the value of Label, and Annotations holds at least Haldane's.
	Label       string
	Annotations map[string]string
	Template    workload.Template
	Paused      bool
	Replicas    int
	// Content is that of the ConfigMaps which go with Template.
	Content podconfig.Snapshot
	// ReplicaSets are oldest first.
	ReplicaSets []ReplicaSet
	// InForce, if set, is what Approval has found to be in force, and saves reading it again.
	InForce *Approval
}

// Approval returns the Deployment's, and whether it is in force. One that is bypassed may still have one.
func (d Deployment) Approval() (approval Approval, adopted bool) {
	if d.InForce != nil {
		return *d.InForce, true
	}
	return inForce(d.UID, d.Label, d.Annotations, d.Template, d.Paused)
}

// Change is one write to the Deployment. It must fail if that has changed since it was seen.
type Change struct {
	// Labels and Annotations are merged in. An empty value removes its key.
	Labels, Annotations map[string]string
	// These are left as they are where they are empty.
	Template workload.Template
	Paused   *bool
	Replicas *int
	// Approves is the template that the change approves, if it does. A large one needs its snapshot first.
	Approves workload.Template
	// Notice is for the app's owner once the write has succeeded, unless it is zero.
	Notice rollout.Notice
}

// IsZero reports whether there is nothing to write.
func (c Change) IsZero() bool { return len(c.Labels)+len(c.Annotations) == 0 }

// storing begins every change that writes the approval. name is that of the approved revision.
func storing(approval Approval, name string) Change {
	return Change{Annotations: map[string]string{ApprovalKey: approval.String(), Approved: name}}
}

// Update writes what the state machine has decided. It approves and unpauses in one write, so that no other template can slip between.
func (d Deployment) Update(record rollout.Record) Change {
	approval, _ := d.Approval()
	declared, approves := approval.Replicas(d.Replicas), record.Approved.Name != d.Annotations[Approved]
	if approves {
		approval.Approve(d.Template)
		approval.Config = approval.Config.Approve(d.Annotations[Approved], d.Content)
	}
	approval.History, approval.Shrunk = nil, nil
	for _, completed := range record.History {
		approval.History = append(approval.History, Entry(completed))
	}
	if record.Replicas != declared {
		approval.Shrunk = &Shrunk{From: declared, To: record.Replicas}
	}
	if approves || record.Health == rollout.HealthRolledBack {
		approval.Rejected = ""
	}
	approval.PodHash = d.podHash(approval)

	change := storing(approval, record.Approved.Name)
	change.Annotations[State], change.Annotations[Message] = string(record.Health), record.Message
	if approves {
		change.Approves, change.Annotations[Candidate] = d.Template, ""
	}
	if record.Replicas != d.Replicas {
		change.Replicas = &record.Replicas
	}
	if record.Paused != d.Paused {
		change.Paused = &record.Paused
	}
	if record.Health == rollout.HealthOrphaned {
		change.Notice = rollout.Notice{Warning: true, Cause: rollout.Cause{Reason: rollout.ReasonStillHeld, Message: record.Message}}
	}
	return change
}

// Rewrite changes the template for a command. It is then held and judged like any other.
// revision names the one that an undo goes back to, whose ConfigMaps are then written back too.
func (d Deployment) Rewrite(template workload.Template, revision, command string) Change {
	approval, _ := d.Approval()
	approval.LastRewrite, approval.Config = command, approval.Config.Undo(d.Annotations[Approved], revision)
	approval.Rewrites++
	return storing(approval, d.Annotations[Approved]).withTemplate(template)
}

// Replace writes a Release's template together with its approval, and approves the ConfigMaps as they then are. The next step unpauses.
func (d Deployment) Replace(template workload.Template, name string) Change {
	approval, _ := d.Approval()
	approval.Config = approval.Config.Approve(d.Annotations[Approved], nil)
	return replacing(approval, template, name)
}

// Restore is Replace for an earlier revision, with the content that it had.
func (d Deployment) Restore(template workload.Template, name string) Change {
	approval, _ := d.Approval()
	approval.Config = approval.Config.Restore(d.Annotations[Approved], name)
	return replacing(approval, template, name)
}

// KeepConfig stores the ledger of the ConfigMaps. One that is pinned pauses the Deployment in the same write.
func (d Deployment) KeepConfig(ledger podconfig.Ledger) Change {
	approval, _ := d.Approval()
	approval.Config = ledger
	change := storing(approval, d.Annotations[Approved])
	if ledger.Pinned && !d.Paused {
		change.Paused, change.Annotations[State] = new(true), string(rollout.HealthProgressing)
	}
	return change
}

func replacing(approval Approval, template workload.Template, name string) Change {
	approval.Approve(template)
	approval.Rewrites++
	change := storing(approval, name).withTemplate(template)
	change.Approves = template
	return change
}

func (c Change) withTemplate(template workload.Template) Change {
	c.Template, c.Paused, c.Annotations[State] = template, new(true), string(rollout.HealthProgressing)
	return c
}

// Repair puts the approval right where the world has changed under it. defaulted, unless it is empty, is the
// approved template with a default that Kubernetes has added since.
func (d Deployment) Repair(defaulted workload.Template) Change {
	approval, adopted := d.Approval()
	switch {
	case adopted && approval.UID != d.UID:
		return d.inherit(approval)
	case defaulted != "":
		approval.Approve(defaulted)
	case adopted && len(approval.Template) > maxInline && approval.Inline() != "":
		// The first release kept a template of any size in the annotation.
		defaulted = approval.Inline()
		approval.Approve(defaulted)
	case approval.Shrunk != nil && approval.Shrunk.To != d.Replicas:
		// The owner has set the replicas anew.
		approval.Shrunk = nil
	case adopted && d.Paused && approval.PodHash != d.podHash(approval):
		approval.PodHash = d.podHash(approval)
	default:
		return Change{}
	}
	change := storing(approval, d.Annotations[Approved])
	change.Approves = defaulted
	return change
}
