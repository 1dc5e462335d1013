package config

import (
	"io"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// Manifests is what a set of files holds.
type Manifests struct {
	Canaries  []Manifest[v1alpha1.Canary]
	Policies  []Manifest[v1alpha1.ClusterCanaryPolicy]
	Templates []Manifest[v1alpha1.AnalysisTemplate]
	Schedules []Manifest[v1alpha1.ClusterSchedule]
	Commands  []Manifest[v1alpha1.Command]
	// Others names every other object, by its kind and name.
	Others []string

	// These are the kinds that a Canary refers to.
	Deployments []Manifest[appsv1.Deployment]
	Services    []Manifest[corev1.Service]
	Autoscalers []Manifest[autoscalingv1.HorizontalPodAutoscaler]
	// Namespaces have the labels by which a policy selects.
	Namespaces []Manifest[corev1.Namespace]
	// Unreadable are the faults that belong to no object.
	Unreadable []document.Fault
	files      []loadedFile
}

type loadedFile struct {
	*document.File
	// groups holds the API group of each of its objects.
	groups map[string]bool
}

// FilesWith returns the files that have an object of one of these API groups, for a reader of other kinds.
// That reader could not open them itself, since a pipe can be read only once.
func (m *Manifests) FilesWith(groups ...string) (files []*document.File) {
	for _, file := range m.files {
		if slices.ContainsFunc(groups, func(group string) bool { return file.groups[group] }) {
			files = append(files, file.File)
		}
	}
	return files
}

// Manifest is one object, and where it was written. Fields that could not be read are left empty.
type Manifest[T any] struct {
	Object *T
	Origin
}

// Load reads YAML and JSON as kubectl -f does: each path is a file, a folder whose .yaml, .yml and .json
// files are read, or - for stdin. It reads all that it can; Unreadable lists what it could not.
func Load(paths []string, stdin io.Reader, recursive bool) *Manifests {
	m := &Manifests{}
	for _, read := range document.ReadAll(paths, stdin, recursive) {
		file := loadedFile{read, map[string]bool{}}
		m.files, m.Unreadable = append(m.files, file), append(m.Unreadable, file.Unreadable...)
		for _, root := range file.Documents {
			at := Origin{File: file.Name, Document: root.Document(), written: root}
			if value, err := root.AsKubectl(); err != nil {
				m.refuse(at, "", "%v", err)
			} else {
				m.add(file, at, value)
			}
		}
	}
	if len(m.Unreadable)+len(m.Canaries)+len(m.Policies)+len(m.Templates)+len(m.Schedules)+len(m.Commands)+len(m.Others) == 0 {
		m.Unreadable = []document.Fault{{File: document.FileName(strings.Join(paths, ", ")), Message: "contains no objects"}}
	}
	return m
}

func (m *Manifests) refuse(at Origin, path, format string, args ...any) {
	m.Unreadable = append(m.Unreadable, at.Fault(path, format, args...))
}
