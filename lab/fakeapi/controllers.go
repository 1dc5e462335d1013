package fakeapi

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// These end the images whose pods never become ready. All other pods are ready at once.
const (
	CrashingTag = ":crashing"
	MountingTag = ":mounting" // waits for its volumes
)

// RunControllers does what Kubernetes would, until there is nothing left to do.
func (s *Server) RunControllers() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.settled != len(s.history) {
		s.settled = len(s.history)
		s.collectGarbage()
		for _, o := range s.list(func(o *Object) bool { return o.GetKind() != "Pod" }) {
			switch current := s.objects[keyOf(o)]; {
			case current == nil:
			case o.GetKind() == "Deployment":
				s.runDeployment(current)
			case o.GetKind() == "ReplicaSet":
				s.runReplicaSet(current)
			case o.GetKind() == "Service":
				s.runService(current)
			case o.GetKind() == "Job" && len(s.ownedBy(current, "Pod")) == 0:
				s.put(withStatus(podOf(current, o.GetName()), fields{"phase": "Running"}))
			}
		}
	}
}

func (s *Server) collectGarbage() {
	exists := func(owner metav1.OwnerReference) bool {
		found := s.objects[key{nameOf(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)), owner.Name}]
		return found != nil && found.GetUID() == owner.UID
	}
	for _, o := range s.list(func(o *Object) bool {
		owners := o.GetOwnerReferences()
		return len(owners) > 0 && !slices.ContainsFunc(owners, exists)
	}) {
		s.remove(o)
	}
}

// orphan takes an owner off all that it owns.
func (s *Server) orphan(owner *Object) {
	names := func(reference metav1.OwnerReference) bool { return reference.UID == owner.GetUID() }
	for _, o := range s.list(func(o *Object) bool { return slices.ContainsFunc(o.GetOwnerReferences(), names) }) {
		o = o.DeepCopy()
		o.SetOwnerReferences(slices.DeleteFunc(o.GetOwnerReferences(), names))
		s.put(o)
	}
}

func (s *Server) ownedBy(owner *Object, kind string) []*Object {
	return s.list(func(o *Object) bool { return o.GetKind() == kind && controllerOf(o) == owner.GetUID() })
}

func controllerOf(o *Object) types.UID {
	if owner := metav1.GetControllerOfNoCopy(o); owner != nil {
		return owner.UID
	}
	return ""
}

func childOf(owner *Object, apiVersion, kind, name string) *Object {
	o := &Object{Object: fields{"apiVersion": apiVersion, "kind": kind, "metadata": fields{"name": name}}}
	o.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())})
	return o
}

func count(o *Object, section, name string) int64 {
	n, _ := child(o.Object, section)[name].(int64)
	return n
}

// runDeployment starts all the new pods, and stops the old ones once those are available. One that is paused is only scaled.
func (s *Server) runDeployment(d *Object) {
	spec, replicas := child(d.Object, "spec"), count(d, "spec", "replicas")
	all, paused := s.ownedBy(d, "ReplicaSet"), spec["paused"] == true
	var newest *Object
	if i := slices.IndexFunc(all, func(r *Object) bool { return sameTemplate(d, r) }); i >= 0 {
		newest = all[i]
	} else if !paused {
		newest = s.put(s.replicaSetOf(d))
	}
	active := slices.DeleteFunc(slices.Clone(all), func(r *Object) bool { return count(r, "spec", "replicas") == 0 })
	var running, updated, available int64
	for _, r := range all {
		running, available = running+count(r, "status", "replicas"), available+count(r, "status", "availableReplicas")
		if r == newest {
			updated = count(r, "status", "replicas")
		}
		switch {
		case paused && len(active) == 1 && r == active[0], !paused && r == newest:
			s.scale(r, replicas)
		case paused || count(newest, "status", "availableReplicas") < replicas:
		case spec["revisionHistoryLimit"] == int64(0):
			s.remove(r)
		default:
			s.scale(r, 0)
		}
	}
	status := fields{
		"observedGeneration": d.GetGeneration(), "replicas": running, "updatedReplicas": updated, "availableReplicas": available,
	}
	if conditions := child(d.Object, "status")["conditions"]; conditions != nil {
		status["conditions"] = conditions
	}
	s.put(withStatus(d, status))
}

func sameTemplate(d, replicaSet *Object) bool {
	template := runtime.DeepCopyJSON(child(replicaSet.Object, "spec", "template"))
	delete(child(template, "metadata", "labels"), appsv1.DefaultDeploymentUniqueLabelKey)
	return reflect.DeepEqual(template, child(d.Object, "spec", "template"))
}

// replicaSetOf counts a collision where the name is taken.
func (s *Server) replicaSetOf(d *Object) *Object {
	template := runtime.DeepCopyJSON(child(d.Object, "spec", "template"))
	hash := fmt.Sprintf("%.4x", sha256.Sum256(encode(template)))
	for s.objects[key{"ReplicaSet", d.GetName() + "-" + hash}] != nil {
		hash = fmt.Sprintf("%.4x", sha256.Sum256([]byte(hash)))
	}
	child(template, "metadata", "labels")[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	created := childOf(d, "apps/v1", "ReplicaSet", d.GetName()+"-"+hash)
	created.SetLabels((&Object{Object: template}).GetLabels())
	created.SetAnnotations(map[string]string{"deployment.kubernetes.io/revision": fmt.Sprint(len(s.ownedBy(d, "ReplicaSet")) + 1)})
	created.Object["spec"] = fields{"replicas": count(d, "spec", "replicas"), "template": template}
	return created
}

func (s *Server) scale(r *Object, replicas int64) {
	r = r.DeepCopy()
	child(r.Object, "spec")["replicas"] = replicas
	s.put(r)
}

func (s *Server) runReplicaSet(r *Object) {
	replicas, pods := count(r, "spec", "replicas"), s.ownedBy(r, "Pod")
	spec := string(encode(child(r.Object, "spec", "template", "spec")))
	crashes, mounts := strings.Contains(spec, CrashingTag+`"`), strings.Contains(spec, MountingTag+`"`)
	for _, surplus := range pods[min(int(replicas), len(pods)):] {
		s.remove(surplus)
	}
	for range int(replicas) - len(pods) {
		status := fields{"phase": "Running", "conditions": []any{fields{"type": "Ready", "status": "True"}}}
		if crashes {
			container := fields{"name": "app", "state": fields{"waiting": fields{"reason": "CrashLoopBackOff"}}}
			status = fields{"phase": "Running", "containerStatuses": []any{container}}
		}
		if mounts {
			condition := fields{"type": "PodReadyToStartContainers", "status": "False", "lastTransitionTime": time.Now().UTC().Format(time.RFC3339)}
			status = fields{"phase": "Pending", "conditions": []any{condition}}
		}
		s.put(withStatus(podOf(r, s.podName(r)), status))
	}
	// The status is one round behind, so that it shows a pod being replaced.
	status := fields{"observedGeneration": r.GetGeneration(), "replicas": int64(len(pods))}
	status["availableReplicas"] = int64(len(slices.DeleteFunc(pods, func(pod *Object) bool { return child(pod.Object, "status")["phase"] == "Pending" })))
	if crashes || mounts {
		status["availableReplicas"] = int64(0)
	}
	s.put(withStatus(r, status))
}

// podName is one that no pod has had.
func (s *Server) podName(owner *Object) string {
	for n := 1; ; n++ {
		if name := fmt.Sprintf("%s-%d", owner.GetName(), n); s.created[key{"Pod", name}] == 0 {
			return name
		}
	}
}

func podOf(owner *Object, name string) *Object {
	pod, template := childOf(owner, "v1", "Pod", name), &Object{Object: child(owner.Object, "spec", "template")}
	pod.SetLabels(template.GetLabels())
	pod.SetAnnotations(template.GetAnnotations())
	pod.Object["spec"] = runtime.DeepCopyJSON(child(template.Object, "spec"))
	return pod
}

// runService keeps one EndpointSlice, with the Service's labels.
func (s *Server) runService(service *Object) {
	selector, _, _ := unstructured.NestedStringMap(service.Object, "spec", "selector")
	selects, endpoints := labels.SelectorFromSet(selector), []any{}
	for _, pod := range s.list(func(o *Object) bool { return o.GetKind() == "Pod" && selects.Matches(labels.Set(o.GetLabels())) }) {
		endpoints = append(endpoints, fields{"conditions": fields{"ready": child(pod.Object, "status")["conditions"] != nil}})
	}
	slice := childOf(service, "discovery.k8s.io/v1", "EndpointSlice", service.GetName())
	slice.SetLabels(service.GetLabels())
	slice.Object["endpoints"] = endpoints
	s.put(slice)
}

// EndJobs ends each Job that runs, together with its pod, and counts them.
func (s *Server) EndJobs(succeed bool) (ended int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	phase, condition := "Failed", "Failed"
	if succeed {
		phase, condition = "Succeeded", "Complete"
	}
	for _, job := range s.list(func(o *Object) bool { return o.GetKind() == "Job" && o.Object["status"] == nil }) {
		s.put(withStatus(podOf(job, job.GetName()), fields{"phase": phase}))
		s.put(withStatus(job, fields{"conditions": []any{fields{"type": condition, "status": "True"}}}))
		ended++
	}
	return ended
}
