package podconfig

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout/workload"
)

// TrackKey is the annotation by which a ConfigMap stays out of every revision, with the value "false".
const TrackKey = "haldane.dev/track"

// KeptLabel marks what Haldane keeps of an app's config.
const KeptLabel = "haldane.dev/kept"

// The values of KeptLabel.
const (
	// Recorded is a ControllerRevision that holds a ConfigMap's content.
	Recorded = "record"
	// Copied is a ConfigMap made from one.
	Copied = "copy"
	// Aside is the copy of a Secret, a ServiceAccount or a live ConfigMap that admission makes as it is deleted.
	Aside = "aside"
	// Restored is what the first release put back under the user's own name. Nothing makes one any more.
	Restored = "restored"
)

// AsidePatience is how long a copy stays aside for the template to change.
const AsidePatience = 2 * time.Minute

// KeptInfix is in the name of every copy.
const KeptInfix = "-kept-"

func keptName(original, digest string) string {
	return strings.TrimRight(fmt.Sprintf("%.235s", original), ".-") + KeptInfix + digest[:10]
}

// CopyName is that of the record and of the copy of one version of a ConfigMap. For Absent, neither is ever made.
func CopyName(deployment, original, digest string) string {
	return keptName(original, Digest(deployment, original, digest))
}

// AsideName says nothing of the content, which may be secret.
func AsideName(original string) string { return keptName(original, Digest(original)) }

func asideOf(ref Ref) Ref { return Ref{ref.Kind, AsideName(ref.Name)} }

var keptSuffix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(KeptInfix + `[0-9a-f]{10}$`) })

// IsCopy goes by the name.
func IsCopy(ref Ref) bool { return keptSuffix().MatchString(ref.Name) }

// NewAside returns a copy with no owner. It has none of the original's labels or annotations, by which a tool would claim or prune it.
func NewAside(original *unstructured.Unstructured) *unstructured.Unstructured {
	copied := &unstructured.Unstructured{Object: Content(original.Object)}
	copied.Object["immutable"] = true
	if original.GetKind() == ServiceAccount {
		copied.Object = accountCopy(original.Object)
	}
	copied.SetGroupVersionKind(original.GroupVersionKind())
	copied.SetNamespace(original.GetNamespace())
	copied.SetName(AsideName(original.GetName()))
	copied.SetLabels(map[string]string{KeptLabel: Aside})
	return copied
}

// accountCopy has only what a pod needs to start. Roles and cloud identities go by the name, so the copy has none.
// Each pull Secret may be pruned too, and the kubelet passes over one that is missing.
func accountCopy(account map[string]any) map[string]any {
	copied, secrets := map[string]any{}, []any{}
	if mounts, set := account["automountServiceAccountToken"]; set {
		copied["automountServiceAccountToken"] = mounts
	}
	for _, secret := range PullSecretsOf(account) {
		secrets = append(secrets, map[string]any{"name": secret.Name}, map[string]any{"name": AsideName(secret.Name)})
	}
	copied["imagePullSecrets"] = secrets
	return copied
}

// PullSecretsOf lists those of a ServiceAccount, which Kubernetes gives to each of its pods that names none.
func PullSecretsOf(account map[string]any) []Ref {
	return Used(map[string]any{"imagePullSecrets": account["imagePullSecrets"]})
}

// RepointedKey is the annotation of a ReplicaSet that has been pointed at copies. It maps what it named to their names.
const RepointedKey = "haldane.dev/repointed"

// ParseCopies reads the value of RepointedKey. One that is damaged names none.
func ParseCopies(annotation string) (copies Names) {
	var stored map[string]string
	if annotation == "" || json.Unmarshal([]byte(annotation), &stored) != nil {
		return nil
	}
	copies = Names{}
	for original, name := range stored {
		kind, original, _ := strings.Cut(original, " ")
		copies[Ref{kind, original}] = name
	}
	return copies
}

// Renamed returns the template with other names for its config.
func Renamed(template workload.Template, names Names) workload.Template {
	if len(names) == 0 {
		return template
	}
	fields := template.Fields()
	Rename(fields["spec"], names)
	return workload.TemplateFrom(fields)
}

// Originals reverses a renaming.
func Originals(copies Names) Names {
	originals := Names{}
	for ref, name := range copies {
		originals[Ref{ref.Kind, name}] = ref.Name
	}
	return originals
}

// TemplateOf returns the template that a ReplicaSet was made from, whatever it has been pointed at since.
func TemplateOf(replicaSet *unstructured.Unstructured) workload.Template {
	return Renamed(workload.TemplateOf(replicaSet.Object), Originals(ParseCopies(replicaSet.GetAnnotations()[RepointedKey])))
}

// Repoint has a ReplicaSet name just these copies.
func Repoint(replicaSet *unstructured.Unstructured, copies Names) {
	annotations, stored := writable(replicaSet.GetAnnotations()), map[string]string{}
	pod := PodOf(replicaSet.Object)
	Rename(pod, Originals(ParseCopies(annotations[RepointedKey])))
	Rename(pod, copies)
	for ref, name := range copies {
		stored[ref.String()] = name
	}
	delete(annotations, RepointedKey)
	if len(stored) > 0 {
		text, _ := json.Marshal(stored) // strings always encode
		annotations[RepointedKey] = string(text)
	}
	replicaSet.SetAnnotations(orNil(annotations))
}
