package hold

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// Rule is the hold, as admission keeps it.
type Rule struct {
	// RestartAnnotations are pod annotations whose change alone only restarts the pods.
	RestartAnnotations []string
}

// Apply changes an update to a Deployment, by anyone but the daemon, so that it keeps the hold.
// It returns what the user should be told. Applying it again changes nothing more.
func (r Rule) Apply(stored, update *unstructured.Unstructured, user string) (warnings []string) {
	c := r.changeOf(stored, update)
	if !c.managed {
		// The daemon alone starts managing a Deployment.
		if update.GetLabels()[Label] == Managed && stored.GetLabels()[Label] != Managed {
			update.SetLabels(restore(update.GetLabels(), stored.GetLabels(), Label))
		}
		if c.adopts() {
			update.SetAnnotations(restore(update.GetAnnotations(), stored.GetAnnotations(), ApprovalKey))
		}
		return nil
	}
	if c.unmanages() {
		update.SetLabels(restore(update.GetLabels(), nil, Label))
		update.SetAnnotations(restore(update.GetAnnotations(), nil, Annotations()...))
		setPaused(update, c.pausedBy(user) != "")
		return []string{"Haldane no longer manages this Deployment: the new template rolls out with no canary"}
	}

	pausedBy := c.pausedBy(user)
	annotations := restore(update.GetAnnotations(), stored.GetAnnotations(), Annotations()...)
	put(annotations, PausedBy, pausedBy)
	if c.template != c.before {
		c.markTemplate(annotations)
	}
	warnings = c.warnings()
	if note := annotations[Hotfix]; c.newHotfix() {
		annotations[HotfixCovers], annotations[HotfixesSpent] = Cover(c.template, note), Spend(annotations[HotfixesSpent], note)
	}
	update.SetAnnotations(annotations)
	update.SetLabels(restore(update.GetLabels(), stored.GetLabels(), Label))
	setPaused(update, c.held() || c.approval.Config.Pinned || pausedBy != "")
	return warnings
}

// Check refuses an update that breaks the hold after all mutations have run.
func (r Rule) Check(stored, update *unstructured.Unstructured) error {
	c := r.changeOf(stored, update)
	labelled := update.GetLabels()[Label] == Managed
	switch before, after := stored.GetAnnotations(), update.GetAnnotations(); {
	case !c.managed && labelled && stored.GetLabels()[Label] != Managed:
		return fmt.Errorf("only Haldane may set the label %s=%s; create a Canary instead", Label, Managed)
	case c.adopts():
		return errors.New("only Haldane may write the annotations that record the approved revision; create a Canary instead")
	case !c.managed || c.unmanages() && !labelled:
		return nil
	case !labelled:
		return fmt.Errorf("the label %s may not be removed; delete the Canary instead", Label)
	case before[ApprovalKey] != after[ApprovalKey] || before[Approved] != after[Approved]:
		return errors.New("only Haldane may change which revision is approved")
	case c.held() && !paused(update):
		return fmt.Errorf("revision %s is not approved, so the Deployment must stay paused; another admission webhook unpaused it", c.template.Name())
	case c.approval.Config.Pinned && !paused(update):
		return errors.New("main is kept on its approved config, so the Deployment must stay paused; another admission webhook unpaused it")
	}
	return nil
}

// change is an update seen beside the stored object.
type change struct {
	Rule
	stored, update   *unstructured.Unstructured
	before, template workload.Template
	approval         Approval
	managed          bool
}

func (r Rule) changeOf(stored, update *unstructured.Unstructured) change {
	c := change{Rule: r, stored: stored, update: update, before: workload.TemplateOf(stored.Object), template: workload.TemplateOf(update.Object)}
	c.approval, c.managed = approvalOf(stored, c.before)
	return c
}

// adopts finds an approval that is given to a Deployment which was created with the label, as no webhook prevents.
func (c change) adopts() bool {
	ledger := c.update.GetAnnotations()[ApprovalKey]
	return !c.managed && ledger != "" && ledger != c.stored.GetAnnotations()[ApprovalKey] && c.update.GetLabels()[Label] == Managed
}

// held leaves alone a running template that only looks new because Kubernetes added a default.
func (c change) held() bool {
	return c.template.Hash() != c.approval.Hash && (c.template != c.before || paused(c.stored))
}

func (c change) orphaned() bool {
	return c.stored.GetAnnotations()[State] == string(rollout.HealthOrphaned)
}

// unmanages is false for a restart, which would roll the held revision out.
func (c change) unmanages() bool {
	return c.orphaned() && c.template.HashWithoutRestarts(c.RestartAnnotations) != c.before.HashWithoutRestarts(c.RestartAnnotations)
}

// pausedBy tells the user's own pause from the hold. The API server may run the webhook twice, and
// the annotations that the first pass has set or dropped tell the second whose pause it sees.
func (c change) pausedBy(user string) string {
	by, given := c.stored.GetAnnotations()[PausedBy], c.update.GetAnnotations()
	switch {
	case !paused(c.update), by != "" && given[State] != "" && given[PausedBy] == "":
		return ""
	case !paused(c.stored) && (given[PausedBy] != "" || given[Candidate] != candidateOf(c.template)):
		return user
	}
	return by
}

func (c change) markTemplate(annotations map[string]string) {
	delete(annotations, Candidate)
	if !c.orphaned() {
		delete(annotations, Message)
		// Even a return to the approved template has groups to withdraw.
		annotations[State] = string(rollout.HealthProgressing)
	}
	if c.held() {
		annotations[Candidate] = candidateOf(c.template)
	}
	if c.held() && !c.orphaned() {
		names := rollout.Names{Namespace: c.stored.GetNamespace(), Deployment: c.stored.GetName()}
		annotations[Message] = names.Complete(rollout.HeldMessage(c.template.Name()))
	}
}

func (c change) newHotfix() bool {
	note := c.update.GetAnnotations()[Hotfix]
	return note != "" && !spent(c.stored.GetAnnotations()[HotfixesSpent], note)
}

func (c change) warnings() []string {
	name, deployment := c.template.Name(), c.stored.GetName()+" -n "+c.stored.GetNamespace()
	label, note := c.update.GetLabels()[Label], c.update.GetAnnotations()[Hotfix]
	switch {
	case label == Bypassed:
		return []string{"Haldane was not bypassed: that needs the RBAC verb bypass on canaries.haldane.dev"}
	case label != Managed && label != "":
		return []string{fmt.Sprintf("the label was not changed; to bypass Haldane, set %s=%s, and to stop managing the Deployment, delete the Canary", Label, Bypassed)}
	case c.newHotfix() && !c.held() && !c.approval.Config.Pinned:
		return []string{"the hot fix annotation had no effect, because it applies only to the current revision, which is already approved; set a new value together with the fix, or after it"}
	case c.newHotfix():
		return []string{fmt.Sprintf("revision %s is marked as a hot fix, and rolls out with no canary", name)}
	case !c.held() && c.approval.Config.Pinned && c.template == c.before && !paused(c.update):
		return []string{"main is kept on its approved config, so the Deployment stays paused; see: haldane status deployment/" + deployment}
	case !c.held():
		return nil
	case note != "" && note != c.stored.GetAnnotations()[Hotfix]:
		return []string{fmt.Sprintf("that value of %s has been used before, so revision %s gets a canary; for a hot fix, set a new value", Hotfix, name)}
	case c.orphaned() && (c.template != c.before || !paused(c.update)):
		return []string{fmt.Sprintf("revision %s was never approved, so the Deployment stays paused until its pod template changes (a restart does not count)", name)}
	case c.template != c.before:
		return []string{heldWarning(name, c.stored)}
	case paused(c.update):
		return nil
	}
	return []string{fmt.Sprintf("revision %s is not approved, so the Deployment stays paused; see: haldane status deployment/%s", name, deployment)}
}

// restore gives the keys the values that they have in from.
func restore(into, from map[string]string, keys ...string) map[string]string {
	if into == nil {
		into = map[string]string{}
	}
	for _, key := range keys {
		put(into, key, from[key])
	}
	return into
}

func put(values map[string]string, key, value string) {
	if value == "" {
		delete(values, key)
	} else {
		values[key] = value
	}
}

func paused(deployment *unstructured.Unstructured) bool {
	value, _, _ := unstructured.NestedBool(deployment.Object, "spec", "paused")
	return value
}

func setPaused(deployment *unstructured.Unstructured, value bool) {
	if value != paused(deployment) {
		_ = unstructured.SetNestedField(deployment.Object, value, "spec", "paused") // a Deployment's spec is a map
	}
}

// MayStart reports whether a ReplicaSet of the Deployment may be scaled up from zero.
func MayStart(deployment *unstructured.Unstructured, template workload.Template) bool {
	approval, managed := approvalOf(deployment, workload.TemplateOf(deployment.Object))
	return !managed || template.Hash() == approval.Hash
}

func approvalOf(deployment *unstructured.Unstructured, template workload.Template) (Approval, bool) {
	return inForce(deployment.GetUID(), deployment.GetLabels()[Label], deployment.GetAnnotations(), template, paused(deployment))
}

func heldWarning(revision string, deployment *unstructured.Unstructured) string {
	return fmt.Sprintf("Haldane holds revision %s until it is approved; follow it with: haldane status deployment/%s -n %s --watch",
		revision, deployment.GetName(), deployment.GetNamespace())
}
