package hold

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/lab/tools/transcript"
	"github.com/haldane-dev/haldane/rollout"
)

func TestHealingTranscript(t *testing.T) {
	transcript.Play(t, "testdata/heal/heal.txt", *update, func(t *testing.T, say transcript.Say) transcript.World { return newHeld(t, say) })
}

// held is a Deployment whose approved revision is v2, with v9 held, and what Kubernetes does for one that is paused.
type held struct {
	*testing.T
	say     transcript.Say
	d       Deployment
	healing Healing
	// sick names the image whose pods do not get ready.
	sick   string
	images map[string]string
	down   bool
	made   int
}

func newHeld(t *testing.T, say transcript.Say) *held {
	approval := Approval{UID: "1", History: []Entry{{Name: "second"}}}
	approval.Approve(templateFor("v2"))
	approval.PodHash = "v2"
	w := &held{T: t, say: say, images: map[string]string{approval.Hash: "v2"}, d: Deployment{
		UID: "1", Label: Managed, Template: templateFor("v9"), Paused: true,
		Annotations: map[string]string{ApprovalKey: approval.String(), Approved: "second"},
	}}
	w.resize(rollout.Size{Replicas: 4, MaxSurge: 1, MaxUnavailable: 1})
	return w
}

func (w *held) resize(size rollout.Size) { w.d.Replicas, w.healing.Size = size.Replicas, size }

func (w *held) add(name, image string, replicas int) {
	w.made++
	w.images[templateFor(image).Hash()] = image
	w.d.ReplicaSets = append(w.d.ReplicaSets, ReplicaSet{
		Name: name, PodHash: name, Hash: templateFor(image).Hash(), Created: time.Unix(int64(w.made), 0), Revision: strconv.Itoa(w.made),
		Replicas: replicas, Available: replicas, Idle: replicas == 0, OfGroup: name == "canary",
	})
}

func (w *held) find(name string) *ReplicaSet {
	return &w.d.ReplicaSets[slices.IndexFunc(w.d.ReplicaSets, func(r ReplicaSet) bool { return r.Name == name })]
}

func (w *held) remove(name string) {
	w.d.ReplicaSets = slices.DeleteFunc(w.d.ReplicaSets, func(r ReplicaSet) bool { return r.Name == name })
}

func (w *held) Happen(event []string) {
	number := func(i int) int {
		n, err := strconv.Atoi(event[i])
		require.NoError(w, err)
		return n
	}
	switch event[0] {
	case "has":
		w.add(event[1], event[1], number(2))
	case "size": // replicas, maxSurge and maxUnavailable
		w.resize(rollout.Size{Replicas: number(1), MaxSurge: number(2), MaxUnavailable: number(3)})
	case "scale":
		w.scale(w.find(event[1]), number(2))
	case "edit":
		w.find(event[1]).Hash = templateFor("edited").Hash()
	case "deleting":
		w.find(event[1]).Deleting = true
	case "delete":
		w.remove(event[1])
	case "sick":
		w.sick = event[1]
	case "recreates":
		w.healing.Recreates = true
	case "route":
		w.healing.Pinned = event[1] == "pinned"
	case "rejected":
		w.healing.Restoring, w.d.Annotations[Approved] = true, "third"
	case "paused-by-owner":
		w.d.Annotations[PausedBy] = "dev"
	case "canary-deleted":
		w.healing.Unnamed = true
	case "template":
		w.d.Template = templateFor(event[1])
	case "daemon":
		w.down = event[1] == "down"
	default:
		w.Fatalf("unknown event %q", event)
	}
}

func (w *held) scale(r *ReplicaSet, replicas int) {
	r.Replicas, r.Available, r.Idle = replicas, min(r.Available, replicas), replicas == 0
}

// rebalance is the Deployment controller's scaling, where the replicas have not changed, behind admission's guard.
func (w *held) rebalance() {
	var active []*ReplicaSet
	total := 0
	for i, r := range w.d.ReplicaSets {
		if total += r.Replicas; r.Replicas > 0 {
			active = append(active, &w.d.ReplicaSets[i])
		}
	}
	missing := w.healing.Size.Most() - total
	switch {
	case len(w.d.ReplicaSets) == 0:
	case len(active) == 0:
		if newest := &w.d.ReplicaSets[len(w.d.ReplicaSets)-1]; newest.Retired != newest.Revision {
			w.scale(newest, w.d.Replicas)
		}
	case len(active) == 1:
		w.scale(active[0], w.d.Replicas)
	case slices.ContainsFunc(active, w.saturated):
		for _, r := range slices.DeleteFunc(active, w.saturated) {
			w.scale(r, 0)
		}
	case !w.healing.Recreates && missing != 0:
		first := slices.MinFunc(active, func(x, y *ReplicaSet) int {
			return cmp.Or(y.Replicas-x.Replicas, compareAge(*x, *y)*-missing)
		})
		w.scale(first, max(0, first.Replicas+missing))
		w.rebalance()
	}
}

func (w *held) saturated(r *ReplicaSet) bool {
	return r.Hash == w.d.Template.Hash() && r.Replicas == w.d.Replicas && r.Available == w.d.Replicas
}

// start makes one pod ready, and reports whether one was waiting.
func (w *held) start() bool {
	for i, r := range w.d.ReplicaSets {
		if r.Available < r.Replicas && w.images[r.Hash] != w.sick {
			w.d.ReplicaSets[i].Available++
			return true
		}
	}
	return false
}

// heal makes the daemon's next writes, and reports whether there were any.
func (w *held) heal() bool {
	if w.down {
		return false
	}
	mends := w.d.Heal(w.healing)
	for _, mend := range mends {
		switch mend := mend.(type) {
		case Recreate:
			w.add(mend.PodHash, "v2", 0)
			w.scale(w.find(mend.PodHash), mend.Replicas)
		case Resize:
			w.scale(w.find(mend.Name), mend.Replicas)
			w.find(mend.Name).Retired = mend.Retired
		case Expel:
			w.remove(mend.Name)
		}
		w.rebalance()
		w.say("%s: %s", strings.TrimPrefix(fmt.Sprintf("%T%v", mend, mend), "hold."), w)
	}
	return len(mends) > 0
}

func (w *held) String() string {
	var parts []string
	for _, r := range w.d.ReplicaSets {
		parts = append(parts, fmt.Sprintf("%s %d/%d", r.Name, r.Available, r.Replicas))
	}
	return strings.Join(parts, ", ")
}

func (w *held) Settle() {
	w.rebalance()
	for steps := 0; w.heal() || w.start(); steps++ {
		require.Less(w, steps, 100, "the writes never end")
	}
	w.say("at rest: %s", w)
}

func (w *held) count() (total, available int) {
	for _, r := range w.d.ReplicaSets {
		total, available = total+r.Replicas, available+r.Available
	}
	return total, available
}

func TestHealingBreaksATieWhereNoMorePodsFit(t *testing.T) {
	w := newHeld(t, func(string, ...any) {})
	w.resize(rollout.Size{Replicas: 10, MaxSurge: 3, MaxUnavailable: 1})
	w.add("v2", "v2", 6)
	w.add("v1", "v1", 7)
	w.find("v2").Available, w.find("v1").Available = 3, 7
	for w.heal() {
	}
	require.Equal(t, "v2 3/6, v1 7/7", w.String(), "pods that are only slow are waited for")
	w.healing.Crowded = true
	w.heal()
	require.Equal(t, "v2 3/8, v1 5/5", w.String())
}

func TestHealingEndsOnTheApprovedRevisionWithinTheBudget(t *testing.T) {
	for seed := range uint64(1500) {
		d, w := rand.New(rand.NewPCG(seed, 0)), newHeld(t, func(string, ...any) {})
		size := rollout.Size{Replicas: 1 + d.IntN(12), MaxSurge: d.IntN(4), MaxUnavailable: d.IntN(3)}
		size.MaxUnavailable = max(size.MaxUnavailable, 1-size.MaxSurge)
		w.resize(size)
		images := []string{"v0", "v1", "v2"}[d.IntN(2) : 2+d.IntN(2)]
		d.Shuffle(len(images), func(i, j int) { images[i], images[j] = images[j], images[i] })
		for _, image := range images {
			w.add(image, image, d.IntN(size.Replicas+1))
		}
		for w.rebalance(); w.start(); {
		}
		begun := fmt.Sprintf("seed %d: %+v from %s", seed, size, w)
		_, floor := w.count()
		floor = min(floor, size.Fewest())
		if len(images) > 1 && images[len(images)-1] != "v2" && slices.Contains(images, "v2") {
			floor-- // the tie that only two pods at once can break
		}
		for steps := 0; w.heal() || w.start(); steps++ {
			total, available := w.count()
			require.Less(t, steps, 300, "%s: the writes never end, at %s", begun, w)
			require.LessOrEqual(t, total, size.Most(), "%s: over maxSurge, at %s", begun, w)
			require.GreaterOrEqual(t, available, floor, "%s: over maxUnavailable, at %s", begun, w)
		}
		total, _ := w.count()
		require.Equal(t, []int{size.Replicas, size.Replicas}, []int{total, w.find("v2").Available}, "%s: it ends at %s", begun, w)
	}
}
