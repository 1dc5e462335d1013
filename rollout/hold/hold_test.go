package hold

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/workload"
)

type object = *unstructured.Unstructured

// manifest is the Deployment as Git has it, with no mark of Haldane's.
func manifest(image string) object {
	return &unstructured.Unstructured{Object: map[string]any{
		"metadata": map[string]any{"name": "shop", "uid": "1"},
		"spec":     map[string]any{"template": map[string]any{"metadata": map[string]any{"name": "shop"}, "spec": map[string]any{"image": image}}},
	}}
}

func adopted() object {
	d, approval := manifest("v1"), Approval{UID: "1"}
	approval.Approve(workload.TemplateOf(d.Object))
	d.SetLabels(map[string]string{Label: Managed})
	d.SetAnnotations(map[string]string{ApprovalKey: approval.String(), Approved: workload.RevisionName(approval.Hash), State: "Stable"})
	return d
}

type edit func(object)

func image(name string) edit {
	return func(d object) { _ = unstructured.SetNestedField(d.Object, name, "spec", "template", "spec", "image") }
}

func pause(value bool) edit { return func(d object) { setPaused(d, value) } }

func annotate(key, value string) edit {
	return func(d object) { _ = unstructured.SetNestedField(d.Object, value, "metadata", "annotations", key) }
}

func replace(image string) edit { return func(d object) { d.Object = manifest(image).Object } }

// admit passes one update through both webhooks, and through the mutating one twice, as the API server may.
func admit(t *testing.T, stored object, edits ...edit) object {
	update := stored.DeepCopy()
	for _, edit := range edits {
		edit(update)
	}
	Rule{}.Apply(stored, update, "dev")
	again := update.DeepCopy()
	Rule{}.Apply(stored, again, "dev")
	require.Equal(t, update, again)
	require.NoError(t, Rule{}.Check(stored, update))
	return update
}

func TestNewTemplateStaysHeld(t *testing.T) {
	held := admit(t, adopted(), image("v2"))
	for name, edit := range map[string]edit{
		"resume": pause(false), "replace": replace("v2"), "another": replace("v3"), "forged approval": annotate(ApprovalKey, "{}"), "forged state": annotate(State, "Orphaned"),
	} {
		after := admit(t, held, edit)
		assert.True(t, paused(after), name)
		assert.Equal(t, adopted().GetAnnotations()[ApprovalKey], after.GetAnnotations()[ApprovalKey], name)
		assert.Equal(t, "Progressing", after.GetAnnotations()[State], name)
		assert.Equal(t, Managed, after.GetLabels()[Label], name)
	}
	assert.False(t, paused(admit(t, held, image("v1"))), "the approved template needs no hold")
}

func TestADeploymentCreatedWithTheLabelCannotBeGivenALedger(t *testing.T) {
	created := manifest("v1")
	created.SetLabels(map[string]string{Label: Managed})
	after := admit(t, created, annotate(ApprovalKey, adopted().GetAnnotations()[ApprovalKey]))
	assert.NotContains(t, after.GetAnnotations(), ApprovalKey)
	assert.ErrorContains(t, Rule{}.Check(created, adopted()), "only Haldane may write the annotations that record the approved revision")
}

func TestCheckCatchesALaterWebhook(t *testing.T) {
	for words, later := range map[string]edit{
		"must stay paused":   image("v2"),
		"which revision":     annotate(Approved, "x"),
		"may not be removed": func(d object) { d.SetLabels(nil) },
	} {
		update := admit(t, adopted())
		later(update)
		assert.ErrorContains(t, Rule{}.Check(adopted(), update), words)
	}
}

func TestCopiedManifestCarriesNoApproval(t *testing.T) {
	copied := adopted()
	_, found := ReadApproval("2", copied.GetAnnotations())
	assert.False(t, found)
	assert.Empty(t, admit(t, manifest("v1"), func(d object) { d.Object = copied.Object }).GetLabels())
}

func TestOwnersPauseOutlastsTheHold(t *testing.T) {
	d := admit(t, admit(t, admit(t, adopted(), pause(true)), image("v2")), image("v1"))
	assert.True(t, paused(d))
	assert.Equal(t, "dev", d.GetAnnotations()[PausedBy])

	d = admit(t, d, pause(false))
	assert.False(t, paused(d))
	assert.Empty(t, d.GetAnnotations()[PausedBy])
}

func TestHotfixCoversOnlyTheTemplateThatItCameWith(t *testing.T) {
	fix := admit(t, adopted(), image("v2"), annotate(Hotfix, "down"))
	cover := Cover(workload.TemplateOf(fix.Object), "down")
	assert.Equal(t, cover, fix.GetAnnotations()[HotfixCovers])
	assert.Equal(t, cover, admit(t, fix, image("v3")).GetAnnotations()[HotfixCovers])
}

func TestHotfixValueWorksOnce(t *testing.T) {
	first := admit(t, adopted(), image("v2"), annotate(Hotfix, "1"))
	second := admit(t, admit(t, first, image("v3")), image("v4"), annotate(Hotfix, "2"))
	reverted := admit(t, second, image("v3"), annotate(Hotfix, "1"))
	assert.Equal(t, second.GetAnnotations()[HotfixCovers], reverted.GetAnnotations()[HotfixCovers])
}

func TestPauseThatComesWithATemplateIsTheOwners(t *testing.T) {
	assert.Equal(t, "dev", admit(t, adopted(), image("v2"), pause(true)).GetAnnotations()[PausedBy])
	assert.Empty(t, admit(t, adopted(), image("v2")).GetAnnotations()[PausedBy])
}

func TestOrphanIsReleasedOnlyByAnotherTemplate(t *testing.T) {
	orphan := admit(t, adopted(), image("v2"))
	annotate(State, "Orphaned")(orphan)
	assert.True(t, paused(admit(t, orphan, replace("v2"))))

	restarted := admit(t, orphan, func(d object) {
		_ = unstructured.SetNestedField(d.Object, "now", "spec", "template", "metadata", "annotations", workload.RestartedAt)
	})
	assert.True(t, paused(restarted))
	assert.Equal(t, "Orphaned", restarted.GetAnnotations()[State])

	released := admit(t, orphan, image("v3"))
	assert.False(t, paused(released))
	assert.Empty(t, released.GetLabels())
	assert.Empty(t, released.GetAnnotations())
}

func TestOutsideWriteIsTheNewReplicaCount(t *testing.T) {
	approval := Approval{Shrunk: &Shrunk{From: 10, To: 7}}
	assert.Equal(t, 10, approval.Replicas(7))
	assert.Equal(t, 12, approval.Replicas(12))
}

func TestStrayReplicaSetsAreWhatKubernetesWouldStartInstead(t *testing.T) {
	at := func(minute int64) time.Time { return time.Unix(60*minute, 0) }
	assert.Equal(t, []string{"held", "newer"}, StrayReplicaSets([]ReplicaSet{
		{Name: "older", Hash: "a", Created: at(1), Idle: true}, {Name: "held", Hash: "h", Created: at(2), Idle: true},
		{Name: "approved", Hash: "ok", Created: at(3), Idle: true}, {Name: "newer", Hash: "b", Created: at(4), Idle: true},
		{Name: "serving", Hash: "c", Created: at(5)},
	}, "ok", "h"))
}

func TestOnlyTheDaemonUnpausesWhileMainReadsCopies(t *testing.T) {
	pinned := admit(t, adopted(), image("v2"))
	annotate(ApprovalKey, seenByDaemon(pinned).KeepConfig(podconfig.Ledger{Pinned: true}).Annotations[ApprovalKey])(pinned)
	reverted := admit(t, pinned, replace("v1"))
	for _, after := range []object{reverted, admit(t, reverted, pause(false))} {
		assert.True(t, paused(after))
		assert.Empty(t, after.GetAnnotations()[PausedBy])
	}
	resumed := reverted.DeepCopy()
	setPaused(resumed, false)
	assert.ErrorContains(t, Rule{}.Check(reverted, resumed), "approved config")
}
