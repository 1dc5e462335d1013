package configs

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/controller/internal/groups"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/workload"
)

func observe(ctx context.Context, a *cluster.App, m *Memory, last rollout.State, restartAnnotations []string) (seen podconfig.Observed, err error) {
	control := groups.Observe(a, rollout.Control, nil)
	seen = podconfig.Observed{
		Deployment: a.Name, Managed: a.Adopted, Applied: a.Main.Uses, Paused: a.Main.Spec.Paused, Lagging: a.Main.Lagging,
		ReplicaSets: replicaSetsOf(a), Groups: control.Exists || control.Running > 0, Attempt: podconfig.AttemptOf(last),
		Editing: a.Editing(), TemplateWaits: a.TemplateWaits(),
	}
	for _, record := range a.Cluster.Records.ByKey(a.Key()) {
		seen.Records = append(seen.Records, record.Name)
	}
	slices.Sort(seen.Records)
	if a.Adopted {
		observeApproval(a, &seen, last, restartAnnotations)
	}
	if seen.Config, err = m.observeConfig(ctx, a, seen); err != nil {
		return seen, err
	}
	seen.Pods, err = m.pods.observe(ctx, a, seen)
	seen.Arriving = a.Adopted && m.arriving(a, seen)
	return seen, err
}

func observeApproval(a *cluster.App, seen *podconfig.Observed, last rollout.State, restartAnnotations []string) {
	seen.Ledger, seen.Approved, seen.Hotfix = a.Approval.Config, a.Main.Uses, a.Main.Annotations[hold.HotfixCovers]
	seen.Judged = a.Canary != nil && a.Settings.Judged()
	if a.Approved != a.Main.Template {
		seen.Approved, seen.Template = a.ApprovedUses(), podconfig.Changed
		if a.HashWithoutRestarts(a.Approved, restartAnnotations) == a.HashWithoutRestarts(a.Main.Template, restartAnnotations) {
			seen.Template = podconfig.Restarted
		}
	}
	var history []rollout.Revision
	for _, entry := range a.Approval.History {
		history = append(history, rollout.Revision(entry))
	}
	seen.Revisions = podconfig.RevisionsOf(last, history)
	for _, r := range a.Cluster.Releases.ByKey(string(a.Main.UID)) {
		for _, change := range r.Status.Changes {
			if change.Resource == "configmaps" && last.Stage.Active() && (r.Name == last.Release || last.Restoring) {
				seen.Releasing = append(seen.Releasing, change.Name)
			}
		}
	}
}

func replicaSetsOf(a *cluster.App) []podconfig.ReplicaSet {
	applied, sets := a.Main.Template.Hash(), make([]podconfig.ReplicaSet, 0, len(a.ReplicaSets))
	for _, r := range a.ReplicaSets {
		sets = append(sets, podconfig.ReplicaSet{
			Name: r.Name, Revision: workload.RevisionName(r.Hash), Idle: r.Idle, Created: r.CreationTimestamp.Time, Uses: r.Uses, Copies: r.Copies,
			Approved: a.Adopted && r.Hash == a.Approval.Hash, Applied: r.Hash == applied, Current: r.RawHash == applied, Lagging: r.Lagging,
		})
	}
	return sets
}

// arriving reports whether the template or a ConfigMap has only just changed. Later changes do not prolong the wait.
func (m *Memory) arriving(a *cluster.App, seen podconfig.Observed) bool {
	tracked := seen.Tracked()
	content := []any{a.Main.Template.Hash()}
	for _, name := range seen.Applied.ConfigMaps() {
		if slices.Contains(tracked, name) {
			content = append(content, seen.Config[podconfig.Ref{Kind: podconfig.ConfigMap, Name: name}].Digest)
		}
	}
	applied := podconfig.Digest(content...)
	if m.applied != "" && m.applied != applied && len(content) > 1 && m.arrived.IsZero() && a.Release == nil {
		m.arrived = a.Now.Add(arrivalPatience)
	}
	m.applied = applied
	if !a.Now.Before(m.arrived) {
		m.arrived = time.Time{}
		return false
	}
	a.WakeAt(m.arrived)
	return true
}

// reading is what one version of an object was found to be.
type reading struct {
	version string
	podconfig.Object
}

func (m *Memory) observeConfig(ctx context.Context, a *cluster.App, seen podconfig.Observed) (map[podconfig.Ref]podconfig.Object, error) {
	refs := slices.Concat(seen.Approved.All, seen.Applied.All, a.Kept())
	for _, set := range seen.ReplicaSets {
		refs = append(refs, set.Uses...)
		for original := range set.Copies {
			refs = append(refs, original)
		}
	}
	found, read := map[podconfig.Ref]podconfig.Object{}, map[podconfig.Ref]reading{}
	keepsSecret := slices.ContainsFunc(a.Kept(), func(ref podconfig.Ref) bool { return ref.Kind == podconfig.Secret })
	for _, ref := range refs {
		cached := a.Config(ref)
		if _, done := found[ref]; done || cached == nil {
			continue
		}
		var object podconfig.Object
		if (ref.Kind == podconfig.ConfigMap && a.Adopted) || (ref.Kind == podconfig.ServiceAccount && keepsSecret) {
			known, err := m.readObject(ctx, a, ref, cached)
			if err != nil {
				return nil, err
			}
			read[ref], object = known, known.Object
		}
		if keptFor := cluster.KeptFor(cached); slices.Contains(keptFor, a.Name) {
			object.Kept, object.ForOthers = cached.Labels[podconfig.KeptLabel], neededByOthers(a, ref, keptFor)
		}
		object.Created = cached.CreationTimestamp.Time
		found[ref] = object
	}
	m.read = read
	return found, markShared(ctx, a, seen.Ledger, found)
}

// readObject fetches each version once, since only names are watched.
func (m *Memory) readObject(ctx context.Context, a *cluster.App, ref podconfig.Ref, cached *metav1.ObjectMeta) (reading, error) {
	known := m.read[ref]
	if known.version == cached.ResourceVersion {
		return known, nil
	}
	full, err := a.Client.Fetch(ctx, a.Cluster.Config[ref.Kind].GVK, ref.Name)
	if err != nil {
		return reading{}, err
	}
	if ref.Kind == podconfig.ServiceAccount {
		return reading{full.GetResourceVersion(), podconfig.Object{PullSecrets: podconfig.PullSecretsOf(full.Object)}}, nil
	}
	object := podconfig.Read(full, cluster.FieldManager)
	if full.GetLabels()[hold.Label] == hold.Bypassed {
		object.Digest = podconfig.Live
	}
	switch {
	case object.Digest == known.Digest:
		object.Written = known.Written
	case known.version != "" && !object.Written.After(known.Written):
		// A write that only removes a key leaves no time in the managed fields.
		object.Written = a.Now.Add(-arrivalPatience)
	}
	return reading{full.GetResourceVersion(), object}, nil
}

// neededByOthers reports whether another app that a copy was made for uses its original, or names the copy.
func neededByOthers(a *cluster.App, copied podconfig.Ref, keptFor []string) bool {
	return slices.ContainsFunc(keptFor, func(name string) bool {
		other := a.Cluster.Deployments.Get(a.Namespace, name)
		if name == a.Name || other == nil {
			return false
		}
		young := a.Now.Before(a.Config(copied).CreationTimestamp.Add(podconfig.AsidePatience))
		return slices.ContainsFunc(a.Cluster.ReplicaSets.ByKey(string(other.UID)), func(r *cluster.ReplicaSet) bool {
			return slices.ContainsFunc(r.Uses, func(ref podconfig.Ref) bool {
				return ref == copied || (young && podconfig.Ref{Kind: ref.Kind, Name: podconfig.AsideName(ref.Name)} == copied)
			})
		})
	})
}

func markShared(ctx context.Context, a *cluster.App, ledger podconfig.Ledger, config map[podconfig.Ref]podconfig.Object) error {
	var others []unstructured.Unstructured
	listed := false
	for ref, object := range config {
		if ref.Kind != podconfig.ConfigMap || !ledger.Examines(ref.Name, object.Digest) {
			continue
		}
		if !listed {
			var err error
			// Where the daemon may not look, an edit gets a canary.
			if others, err = status.ReadOtherWorkloads(ctx, a.Client, a.Namespace, a.Name); err != nil && !cluster.Refused(err) {
				return err
			}
			listed = true
		}
		object.Shared = podconfig.AnyUses(others, ref)
		config[ref] = object
	}
	return nil
}
