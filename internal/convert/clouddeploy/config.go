// Package clouddeploy reads the files of Google Cloud Deploy and Skaffold, and says what they mean as a Canary.
// A misspelt field is an error, and one that Haldane does not support is named.
package clouddeploy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-dev/haldane/config/document"
)

// What stands before the slash in the apiVersion of Cloud Deploy's documents, and of Skaffold's.
const (
	Group         = "deploy.cloud.google.com"
	SkaffoldGroup = "skaffold"
)

// Config is what a set of documents holds. Faults are recorded in their files.
type Config struct {
	Pipelines []*Pipeline
	Targets   map[string]*Target
	// Unsupported names what has no effect in Haldane, or is overridden.
	Unsupported []document.Fault
	advances    []advance
	// files says where each kind and name was last defined.
	files map[[2]string]string
}

// Owns reports whether a document is one of Cloud Deploy's.
func Owns(root *document.Value) bool { return strings.HasPrefix(apiVersion(root), Group+"/") }

func apiVersion(root *document.Value) string {
	if !root.IsMap() {
		return ""
	}
	version, _ := root.Get("apiVersion").Peek().(string)
	return version
}

// Read reads those of the documents that are Cloud Deploy's.
func Read(documents []*document.Value) *Config {
	c := &Config{Targets: map[string]*Target{}, files: map[[2]string]string{}}
	for _, root := range documents {
		if !Owns(root) {
			continue
		}
		switch kind := root.Get("kind"); kind.Text() {
		case "DeliveryPipeline":
			c.readPipeline(root)
		case "Target":
			c.readTarget(root)
		case "Automation":
			c.readAutomation(root)
		case "DeployPolicy":
			c.ignore(kind, "use a Canary's schedule, or a ClusterSchedule")
		case "CustomTargetType":
			c.ignore(kind, "Haldane deploys only to Kubernetes")
		default:
			kind.Fail("must be DeliveryPipeline, Target, Automation, DeployPolicy or CustomTargetType")
		}
		root.Skip()
	}
	for _, pipeline := range c.Pipelines {
		for _, stage := range pipeline.Stages {
			c.setGates(stage)
			stage.check()
		}
	}
	return c
}

// ignore names a field that has no effect, if it was written.
func (c *Config) ignore(at *document.Value, instead string) {
	if at.Exists() {
		c.Unsupported = append(c.Unsupported, at.Remark("is not supported; %s", instead))
	}
}

// claimName refuses a name that is used twice in one file. In two, it may be meant for two projects.
func (c *Config) claimName(root *document.Value) {
	name := root.Get("metadata", "name")
	key, file := [2]string{root.Get("kind").Text(), name.Text()}, name.Remark("").File
	if earlier, taken := c.files[key]; earlier == file {
		name.Fail("is already the name of an earlier %s; keep only one", key[0])
	} else if taken {
		c.Unsupported = append(c.Unsupported, name.Remark("is also a %s in %s; a release from both files would use this one", key[0], earlier))
	}
	c.files[key] = file
}

// label reads a name that goes into Kubernetes' own.
func label(at *document.Value, what string) string {
	if len(validation.IsDNS1123Label(at.Text())) > 0 {
		at.Fail("must name the %s, in lower-case letters, digits and -", what)
	}
	return at.Text()
}

// names reads one name, or a list.
func names(at *document.Value) (list []string) {
	if at.Exists() && !at.IsList() {
		return []string{at.Text()}
	}
	for _, item := range at.Items() {
		list = append(list, item.Text())
	}
	return list
}

func pairs(at *document.Value) map[string]string {
	values := map[string]string{}
	for _, field := range at.Fields() {
		values[field.Key()] = field.Text()
	}
	return values
}

// Target is a cluster, or several.
type Target struct {
	Name            string
	RequireApproval bool
	// Context is the kubeconfig context by GKE's naming, or empty.
	Context    string
	children   []string
	labels     map[string]string
	parameters map[string]string
}

func (c *Config) readTarget(root *document.Value) {
	root.Only("apiVersion", "kind", "metadata", "description", "requireApproval", "deployParameters", "gke", "anthosCluster", "run",
		"multiTarget", "customTarget", "associatedEntities", "executionConfigs")
	t := &Target{
		Name: label(root.Get("metadata", "name"), "target"), RequireApproval: root.Get("requireApproval").Bool(),
		labels: pairs(root.Get("metadata", "labels")), parameters: pairs(root.Get("deployParameters")),
	}
	if multi := root.Get("multiTarget"); multi.Exists() {
		if multi.Only("targetIds"); len(names(multi.Get("targetIds"))) == 0 {
			multi.Get("targetIds").Fail("must list the targets")
		}
		t.children = names(multi.Get("targetIds"))
	}
	if path := strings.Split(root.Get("gke", "cluster").Text(), "/"); len(path) == 6 && path[0] == "projects" {
		t.Context = strings.Join([]string{"gke", path[1], path[3], path[5]}, "_")
	}
	c.ignore(root.Get("anthosCluster"), "name its context with --target-context")
	c.ignore(root.Get("run"), "Haldane deploys only to Kubernetes")
	c.ignore(root.Get("customTarget"), "Haldane deploys only to Kubernetes")
	c.ignore(root.Get("associatedEntities"), "routes must be in the target's own cluster")
	c.ignore(root.Get("executionConfigs"), "rendering is local, and jobs run in the target's namespace")
	if earlier := c.Targets[t.Name]; earlier != nil {
		t.RequireApproval = t.RequireApproval || earlier.RequireApproval
	}
	c.claimName(root)
	c.Targets[t.Name] = t
}

// Destinations lists the clusters of a stage. A target that the files lack has only its name.
func (c *Config) Destinations(stage *Stage) (targets []Target, err error) {
	target := func(name string) Target {
		if known := c.Targets[name]; known != nil {
			return *known
		}
		return Target{Name: name}
	}
	parent := target(stage.Target)
	if len(parent.children) == 0 {
		return []Target{parent}, nil
	}
	for _, name := range parent.children {
		child := target(name)
		if len(child.children) > 0 || slices.ContainsFunc(targets, func(t Target) bool { return t.Name == name }) {
			return nil, fmt.Errorf("the Target %s: multiTarget.targetIds: %s is listed twice, or is a multiTarget itself; list each cluster once", parent.Name, name)
		}
		parameters := maps.Clone(parent.parameters)
		maps.Copy(parameters, child.parameters)
		child.parameters, child.RequireApproval = parameters, child.RequireApproval || parent.RequireApproval
		targets = append(targets, child)
	}
	return targets, nil
}

// Parameters returns the deploy parameters of a stage for one of its destinations.
func (s *Stage) Parameters(target Target) map[string]string {
	values := map[string]string{}
	for _, set := range s.parameters {
		if matches(set.labels, target.labels) {
			maps.Copy(values, set.values)
		}
	}
	maps.Copy(values, target.parameters)
	return values
}

func matches(wanted, labels map[string]string) bool {
	for key, value := range wanted {
		if labels[key] != value {
			return false
		}
	}
	return true
}
