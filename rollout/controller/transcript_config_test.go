package controller

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/lab/fakeapi"
	"github.com/haldane-dev/haldane/rollout/bridge"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// configure takes the events that begin with "config". The app's own ConfigMap, settings, is not tracked.
func (w *world) configure(what string, args []string) {
	switch what {
	case "set": // a name, a colour, and perhaps more of its metadata
		w.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, %s}, data: {colour: %s}}`, args[0], strings.Join(args[2:], " "), args[1])
	case "announce": // an edit of a ConfigMap, which may never be stored
		w.admit(podconfig.ConfigMap, args[0], true)
	case "follow": // a template that waits in admission, since it follows an edit
		w.announce("Deployment", "shop")
	case "edit": // a name and a colour. As with admission, it is stored the moment that the controller lets it in.
		w.edit(args)
	case "account": // its name, which its pull Secret has too
		w.configure("secret", args)
		w.apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: %[1]s}, imagePullSecrets: [{name: %[1]s}]}`, args[0])
	case "run-as":
		w.applyThroughHold(`metadata: {name: shop}, spec: {template: {spec: {serviceAccountName: %s}}}`, args[0])
	case "unschedulable": // the scheduler's words on a pod of main
		w.strand(strings.Join(args, " "))
	case "secret":
		w.apply(`{apiVersion: v1, kind: Secret, metadata: {name: %s}, data: {key: c2VjcmV0}}`, args[0])
	case "deploy": // a tag, how the config is used, its name, and perhaps a pod annotation
		w.deployWith(args[0], args[1], args[2], strings.Join(args[3:], " "))
	case "share":
		w.apply(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: report},
			spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: job, envFrom: [{configMapRef: {name: %s}}]}]}}}}}}`, args[0])
	case "prune": // a kind and a name. Admission would first set a copy aside.
		aside := podconfig.NewAside(w.api.Get(args[0], args[1]).DeepCopy())
		aside.SetAnnotations(map[string]string{workload.DeploymentAnnotation: "shop"})
		text, err := aside.MarshalJSON()
		require.NoError(w.t, err)
		w.apply("%s", text)
		w.announce(args[0], args[1])
		w.api.Delete(args[0], args[1])
	case "annotate":
		w.annotate(args[0], args[1])
	case "lose-pod": // one of main's is replaced, before the daemon can do anything
		i := slices.IndexFunc(w.api.List("Pod"), func(pod *fakeapi.Object) bool { return pod.GetLabels()[workload.GroupLabel] == "" })
		w.api.Delete("Pod", w.api.List("Pod")[i].GetName())
		w.api.RunControllers()
		w.startPods()
	case "lists":
		w.run()
		w.say("pods were listed %d times since this was last asked", w.podLists.Swap(0))
	case "answers":
		w.run()
		for _, command := range w.api.List("Command") {
			w.say("%s: %s", command.GetName(), typed[v1alpha1.Command](command).Status.Message)
		}
	case "status":
		w.run()
		at := typed[v1alpha1.Canary](w.api.Get("Canary", "shop")).Status
		w.say("%s, %s: %s", at.State, at.Reason, at.Message)
	case "pods":
		w.run()
		w.say("pods: %s", w.describePods())
	default:
		require.Fail(w.t, "unknown event", what)
	}
}

// edit has main lose a pod before the controller can take another step.
func (w *world) edit(args []string) {
	w.announce(podconfig.ConfigMap, args[0])
	w.configure("set", args)
	w.configure("lose-pod", nil)
}

// announce returns as soon as the controller lets a write in.
func (w *world) announce(kind, name string) {
	w.admit(kind, name, true)
	letIn := func() bool { return !editWaits(typed[v1alpha1.Canary](w.api.Get("Canary", "shop")).Status) }
	w.runUntil(letIn)
	require.True(w.t, letIn(), "the write is never let in")
}

func (w *world) strand(why string) {
	i := slices.IndexFunc(w.api.List("Pod"), func(pod *fakeapi.Object) bool { return pod.GetLabels()[workload.GroupLabel] == "" })
	w.apply(`{apiVersion: v1, kind: Pod, metadata: {name: %s},
		status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: %q}]}}`, w.api.List("Pod")[i].GetName(), why)
}

func editWaits(status v1alpha1.CanaryStatus) bool {
	return slices.ContainsFunc(status.Incoming, func(write v1alpha1.IncomingWrite) bool { return write.Waiting })
}

func (w *world) deployWith(tag, use, name, annotation string) {
	volume := fmt.Sprintf(`{name: files, configMap: {name: %s}}`, name)
	uses := map[string][2]string{
		"env":      {fmt.Sprintf(`envFrom: [{configMapRef: {name: %s}}]`, name)},
		"optional": {fmt.Sprintf(`envFrom: [{configMapRef: {name: %s, optional: true}}]`, name)},
		"secret":   {fmt.Sprintf(`envFrom: [{secretRef: {name: %s}}]`, name)},
		"folder":   {`volumeMounts: [{name: files, mountPath: /etc/shop}]`, volume},
		"file":     {`volumeMounts: [{name: files, mountPath: /etc/colour, subPath: colour}]`, volume},
		"keys":     {`volumeMounts: [{name: files, mountPath: /etc/shop}]`, fmt.Sprintf(`{name: files, projected: {sources: [{secret: {name: %s}}]}}`, name)},
	}[use]
	require.NotEmpty(w.t, uses[0], use)
	w.applyThroughHold(`metadata: {name: shop}, spec: {template: {metadata: {labels: {version: %s}, annotations: {%s}},
		spec: {containers: [{name: app, image: "shop:%[1]s", %[3]s}], volumes: [%s]}}}`, tag, annotation, uses[0], uses[1])
}

func (w *world) annotate(key, value string) {
	w.applyThroughHold(`metadata: {name: shop, annotations: {%s: %q}}`, key, value)
}

// applyThroughHold merges fields into the Deployment, with what admission would add to them.
func (w *world) applyThroughHold(format string, args ...any) {
	stored := w.api.Get("Deployment", "shop").DeepCopy()
	w.apply("{apiVersion: apps/v1, kind: Deployment, %s}", fmt.Sprintf(format, args...))
	update := w.api.Get("Deployment", "shop").DeepCopy()
	hold.Rule{}.Apply(stored, update, "user")
	text, err := update.MarshalJSON()
	require.NoError(w.t, err)
	w.apply("%s", text)
}

// startPods has each new pod read its config.
func (w *world) startPods() {
	for _, pod := range w.api.List("Pod") {
		if w.started[pod.GetName()] != "" {
			continue
		}
		colour := "none"
		for _, ref := range podconfig.Used(pod.Object["spec"]) {
			if ref.Kind == podconfig.ServiceAccount {
				colour += " as " + ref.Name
				continue
			}
			if config := w.api.Get(ref.Kind, ref.Name); config != nil {
				colour = cmp.Or(typed[corev1.ConfigMap](config).Data["colour"], "secret")
			}
			if podconfig.IsCopy(ref) {
				colour += " (copy)"
			}
		}
		w.started[pod.GetName()] = colour
	}
}

// describePods counts them by group, image and what they read.
func (w *world) describePods() string {
	counts := map[string]int{}
	for _, o := range w.api.List("Pod") {
		pod := typed[corev1.Pod](o)
		if pod.Labels["app"] == "shop" {
			counts[fmt.Sprint(cmp.Or(pod.Labels[workload.GroupLabel], "main"), " ", pod.Spec.Containers[0].Image, " ", w.started[pod.Name])]++
		}
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[kind], " ", kind))
	}
	return strings.Join(parts, ", ")
}

// describeLedger says whether the ledger of the ConfigMaps is pinned, and which edits it has.
func describeLedger(d appsv1.Deployment) string {
	approval, _ := hold.ReadApproval(d.UID, d.Annotations)
	var parts []string
	if approval.Config.Pinned {
		parts = append(parts, "pinned")
	}
	for _, name := range slices.Sorted(maps.Keys(approval.Config.Edits)) {
		parts = append(parts, name+map[bool]string{true: ":held", false: ":pending"}[approval.Config.Edits[name].Held])
	}
	return strings.Join(parts, ",")
}

func replicaSetFacts(o *fakeapi.Object) []fact {
	set := typed[appsv1.ReplicaSet](o)
	copies := podconfig.ParseCopies(set.Annotations[podconfig.RepointedKey])
	return []fact{{"copies", strings.Join(slices.Sorted(maps.Values(copies)), ",")}, {"serving", set.Labels[bridge.ServingLabel]}}
}
