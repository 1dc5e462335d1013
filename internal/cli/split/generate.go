package split

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/workload"
)

const (
	// labelSplit is all of a group's selector, which can never change, whereas main's labels can.
	labelSplit = "haldane.dev/split"

	defaultContainer = "kubectl.kubernetes.io/default-container"
)

// source is what the two Deployments are made from.
type source struct {
	main            *unstructured.Unstructured
	canary, control workload.Template
	// label and value are what main's Service selects, and the groups' pods must not have. Both may be empty.
	label, value string
	drain        time.Duration
}

func (s *source) labels(role rollout.Role) map[string]string {
	set := map[string]string{workload.GroupLabel: string(role), labelSplit: record.GroupName(s.main.GetName(), role)}
	if s.label != "" {
		suffix := "-" + string(role)
		set[s.label] = strings.TrimPrefix(s.value[:min(len(s.value), validation.LabelValueMaxLength-len(suffix))]+suffix, "-")
	}
	return set
}

// fill leaves out the replicas, which are the daemon's to set, and main's own labels and annotations,
// by which a GitOps tool would claim the group.
func (s *source) fill(group *unstructured.Unstructured, role rollout.Role) {
	template := s.control
	if role == rollout.Canary {
		template = s.canary
	}
	podLabels := s.labels(role)
	spec := map[string]any{
		"selector": map[string]any{"matchLabels": map[string]any{labelSplit: podLabels[labelSplit]}},
		"template": template.ForGroup(podLabels, nil, s.drain),
		// Where one version takes over from another, the old pods serve until the new ones do.
		"strategy":             map[string]any{"rollingUpdate": map[string]any{"maxSurge": "100%", "maxUnavailable": int64(0)}},
		"revisionHistoryLimit": int64(0),
	}
	for _, field := range []string{"minReadySeconds", "progressDeadlineSeconds"} {
		if seconds, found, _ := unstructured.NestedInt64(s.main.Object, "spec", field); found {
			spec[field] = seconds
		}
	}
	group.Object["spec"] = spec
	group.SetLabels(map[string]string{workload.GroupLabel: string(role)})
}

// withImage finds an unnamed container as kubectl does, but never guesses among several.
func withImage(template workload.Template, name, image string) (workload.Template, error) {
	pod := template.Fields()
	byName := map[string]map[string]any{}
	for _, field := range []string{"containers", "initContainers"} {
		found, _, _ := unstructured.NestedFieldNoCopy(pod, "spec", field)
		containers, _ := found.([]any)
		for _, item := range containers {
			container, _ := item.(map[string]any)
			own, _ := container["name"].(string)
			if byName[own] = container; name == "" && field == "containers" && len(containers) == 1 {
				name = own
			}
		}
	}
	if name == "" {
		name, _, _ = unstructured.NestedString(pod, "metadata", "annotations", defaultContainer)
	}
	if byName[name] == nil {
		return "", fmt.Errorf("its containers are %s; name one with --container", strings.Join(slices.Sorted(maps.Keys(byName)), ", "))
	}
	byName[name]["image"] = image
	return workload.TemplateFrom(pod), nil
}

// pickLabel spares the labels that name the app for as long as it can, since most else selects by them.
func pickLabel(selector map[string]string, asked string) (string, error) {
	if len(selector) == 0 {
		return "", errors.New("it has no selector; add one that selects main's pods")
	}
	if _, selected := selector[asked]; selected {
		return asked, nil
	} else if asked != "" {
		return "", fmt.Errorf("its selector {%s} has no label %s; set --label to one of its labels", labels.Set(selector), asked)
	}
	naming := []string{"app.kubernetes.io/instance", "app.kubernetes.io/name", "app"}
	keys := slices.Sorted(maps.Keys(selector))
	return slices.MinFunc(keys, func(a, b string) int { return slices.Index(naming, a) - slices.Index(naming, b) }), nil
}
