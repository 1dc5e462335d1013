package admission

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/watch"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// heldParts cuts a Deployment down to what the hold reads. Its status and managed fields are most of it.
func heldParts(whole []byte) ([]byte, error) {
	var parts struct {
		Metadata struct {
			Namespace   string         `json:"namespace"`
			Name        string         `json:"name"`
			UID         string         `json:"uid"`
			Labels      jsontext.Value `json:"labels,omitzero"`
			Annotations jsontext.Value `json:"annotations,omitzero"`
		} `json:"metadata"`
		Spec jsontext.Value `json:"spec"`
	}
	if err := json.Unmarshal(whole, &parts); err != nil {
		return nil, err
	}
	return json.Marshal(parts)
}

func deployment(whole []byte) (*unstructured.Unstructured, []byte, error) {
	object := &unstructured.Unstructured{}
	text, err := heldParts(whole)
	return object, text, errors.Join(err, kjson.Unmarshal(text, &object.Object))
}

// deployments reads both sides of an update. asked is the text of the new side, which a patch is made against.
func deployments(request Request) (stored, update *unstructured.Unstructured, asked []byte, err error) {
	stored, _, storedErr := deployment(request.OldObject.Raw)
	update, asked, err = deployment(request.Object.Raw)
	return stored, update, asked, errors.Join(storedErr, err)
}

// sameTemplate reports whether an update leaves the pod template as it is, letter for letter. Most do, and need no more reading.
func sameTemplate(request Request) bool {
	var stored, update struct {
		Spec struct {
			Template jsontext.Value `json:"template"`
		} `json:"spec"`
	}
	err := errors.Join(watch.Decode(request.OldObject.Raw, &stored), watch.Decode(request.Object.Raw, &update))
	return err == nil && bytes.Equal(stored.Spec.Template, update.Spec.Template)
}

func (w Webhooks) hold(_ context.Context, request Request) Response {
	stored, update, asked, err := deployments(request)
	if err != nil {
		return malformed(err)
	}
	warnings := w.Rule.Apply(stored, update, request.UserInfo.Username)
	return Patched(asked, update.Object, warnings...)
}

func (w Webhooks) checkHold(ctx context.Context, request Request) Response {
	// A status update may change annotations, and is sent here only if it changes Haldane's.
	if request.SubResource != "" {
		return Denied("Haldane's annotations cannot be changed through the status subresource")
	}
	stored, update, _, err := deployments(request)
	if err != nil {
		return malformed(err)
	}
	if err := w.Rule.Check(stored, update); err != nil {
		return Denied(err.Error())
	}
	// The controller removes stray ReplicaSets, but has no time to if one write both holds a template and scales up from zero.
	approval, managed := hold.ReadApproval(stored.GetUID(), update.GetAnnotations())
	if !managed || replicas(stored) > 0 || replicas(update) == 0 {
		return Allowed()
	}
	hash := workload.TemplateOf(update.Object).Hash()
	if hash == approval.Hash {
		return Allowed()
	}
	replicaSets, err := w.replicaSetsOf(ctx, stored)
	if err != nil {
		return failed(err)
	}
	strays := hold.StrayReplicaSets(replicaSets, approval.Hash, hash)
	if len(strays) > 0 {
		return Denied(fmt.Sprintf("scaling up from zero with a new template would start an old ReplicaSet that is not approved; "+
			"change the template first and scale afterwards, or run: kubectl delete replicaset %s", strings.Join(strays, " ")))
	}
	return Allowed()
}

func replicas(object *unstructured.Unstructured) int64 {
	n, _, _ := unstructured.NestedInt64(object.Object, "spec", "replicas")
	return n
}

func (w Webhooks) replicaSetsOf(ctx context.Context, main *unstructured.Unstructured) (owned []hold.ReplicaSet, err error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("ReplicaSetList"))
	labels, _, _ := unstructured.NestedStringMap(main.Object, "spec", "selector", "matchLabels")
	if err := w.Client.List(ctx, list, client.InNamespace(main.GetNamespace()), client.MatchingLabels(labels)); err != nil {
		return nil, err
	}
	for _, r := range list.Items {
		if metav1.IsControlledBy(&r, main) {
			hash, created := podconfig.TemplateOf(&r).Hash(), r.GetCreationTimestamp().Time
			owned = append(owned, hold.ReplicaSet{Name: r.GetName(), Hash: hash, Created: created, Idle: replicas(&r) == 0})
		}
	}
	return owned, nil
}
