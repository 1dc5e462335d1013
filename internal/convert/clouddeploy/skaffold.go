package clouddeploy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/haldane-dev/haldane/config/document"
)

// Skaffold is the configs of a skaffold.yaml.
type Skaffold struct {
	// Edit, if set, changes each config once its profiles are applied.
	Edit    func(config any)
	configs []*document.Value
	// written is the configs and all their profiles, side by side.
	written Profile
}

// IsSkaffold reports whether a document is a config of Skaffold's.
func IsSkaffold(root *document.Value) bool {
	return strings.HasPrefix(apiVersion(root), SkaffoldGroup+"/")
}

// ReadSkaffold returns nil where none of the documents is Skaffold's.
func ReadSkaffold(documents []*document.Value) *Skaffold {
	configs := slices.DeleteFunc(slices.Clone(documents), func(root *document.Value) bool { return !IsSkaffold(root) })
	if len(configs) == 0 {
		return nil
	}
	s := &Skaffold{configs: configs}
	for _, root := range configs {
		sections := []string{"build", "test", "manifests", "deploy", "portForward", "resourceSelector", "verify", "customActions"}
		root.Only(append(sections, "apiVersion", "kind", "metadata", "requires", "profiles")...)
		s.written.read(root, "")
		for _, profile := range root.Get("profiles").Items() {
			profile.Only(append(sections, "name", "activation", "requiresAllActivations", "patches")...)
			required(profile.Get("name"), "profile")
			s.written.read(profile, "")
		}
		root.Skip()
	}
	return s
}

// Unsupported names what a release could not render or run.
func (s *Skaffold) Unsupported() []document.Fault { return s.written.Obstacles }

// Profile is the configs under some profiles.
type Profile struct {
	// Files are patterns, and Kustomizations folders.
	Files, Kustomizations []string
	// Obstacles name what a release cannot render or run.
	Obstacles      []document.Fault
	tests, actions []action
}

// action is containers that run side by side.
type action struct {
	name       string
	containers []any
	timeout    int
}

// With applies the named profiles in order. Nothing else activates one.
func (s *Skaffold) With(profiles []string) (p Profile, err error) {
	known := map[string]bool{}
	for _, root := range s.configs {
		config, _ := root.Peek().(map[string]any)
		defined := map[string]*document.Value{}
		for _, profile := range root.Get("profiles").Items() {
			defined[profile.Get("name").Text()], known[profile.Get("name").Text()] = profile, true
		}
		for _, name := range profiles {
			if config, err = applyProfile(config, defined[name]); err != nil {
				return p, err
			}
		}
		if s.Edit != nil {
			s.Edit(config)
		}
		text, _ := json.Marshal(config) // what does not encode is not Skaffold's, and leaves no document
		path := root.Remark("").File
		file := document.Parse(path, text)
		for _, merged := range file.Documents {
			p.read(merged, filepath.Dir(path))
		}
		if err := file.Err(); err != nil {
			return p, fmt.Errorf("with the profiles [%s]: %w", strings.Join(profiles, ", "), err)
		}
	}
	for _, name := range profiles {
		if !known[name] {
			return p, fmt.Errorf("%s: profiles: there is no profile %.63q, only [%s]; add it, or fix the name",
				s.configs[0].Remark("").File, name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
	for i := range p.Obstacles {
		p.Obstacles[i].Line = 0 // it is that of the merged text
	}
	if len(p.Files)+len(p.Kustomizations) == 0 {
		p.Files = []string{filepath.Join(filepath.Dir(s.configs[0].Remark("").File), "k8s", "*.yaml")}
	}
	return p, nil
}

// applyProfile lays a profile's fields over the config's, where a list replaces a list, and then applies its patches.
func applyProfile(config map[string]any, profile *document.Value) (map[string]any, error) {
	if profile == nil {
		return config, nil
	}
	overlay, _ := profile.Peek().(map[string]any)
	released := []string{"manifests", "deploy", "verify", "customActions"} // the sections that bear on a release
	maps.DeleteFunc(overlay, func(key string, _ any) bool { return !slices.Contains(released, key) })
	dropEmpty(overlay)
	for _, section := range []string{"manifests", "deploy"} {
		if base, ok := config[section].(map[string]any); ok && profile.Get(section, "kustomize").Exists() {
			delete(base, "kustomize") // Skaffold replaces this one whole
		}
	}
	var operations []map[string]any
	for _, patch := range profile.Get("patches").Items() {
		if section, _, _ := strings.Cut(strings.TrimPrefix(patch.Get("path").Text(), "/"), "/"); section == "build" || section == "test" || section == "portForward" {
			continue
		}
		operations = append(operations, map[string]any{
			"op": cmp.Or(patch.Get("op").Text(), "replace"), "path": patch.Get("path").Text(), "from": patch.Get("from").Text(), "value": patch.Get("value").Peek(),
		})
	}
	base, baseErr := json.Marshal(config)
	over, overErr := json.Marshal(overlay)
	patchText, patchErr := json.Marshal(append([]map[string]any{}, operations...))
	merged, mergeErr := jsonpatch.MergePatch(base, over)
	patch, err := jsonpatch.DecodePatch(patchText)
	if err = errors.Join(baseErr, overErr, patchErr, mergeErr, err); err == nil {
		merged, err = patch.ApplyWithOptions(merged, &jsonpatch.ApplyOptions{AccumulatedCopySizeLimit: 1 << 20})
	}
	if err != nil {
		return nil, profile.Get("patches").Remark("do not apply: %.300v", err)
	}
	var result map[string]any
	return result, json.Unmarshal(merged, &result)
}

// dropEmpty removes nulls and empty lists, which leave the config's own in place.
func dropEmpty(overlay map[string]any) {
	maps.DeleteFunc(overlay, func(_ string, value any) bool {
		if inner, ok := value.(map[string]any); ok {
			dropEmpty(inner)
		}
		list, isList := value.([]any)
		return value == nil || isList && len(list) == 0
	})
}

func (p *Profile) read(config *document.Value, folder string) {
	within := func(paths ...*document.Value) (joined []string) {
		for _, at := range paths {
			for _, path := range names(at) {
				if strings.Contains(path, "://") {
					p.obstruct(at, "fetch remote manifests first")
				} else if !filepath.IsAbs(path) {
					path = filepath.Join(folder, path)
				}
				joined = append(joined, path)
			}
		}
		return joined
	}
	manifests, deploy := config.Get("manifests"), config.Get("deploy")
	manifests.Only("rawYaml", "remoteManifests", "kustomize", "helm", "kpt", "hooks", "transform", "validate", "output")
	p.Files = append(p.Files, within(manifests.Get("rawYaml"), deploy.Get("kubectl", "manifests"))...)
	for _, kustomize := range []*document.Value{manifests.Get("kustomize"), deploy.Get("kustomize")} {
		paths := within(kustomize.Get("paths"), kustomize.Get("path"))
		if kustomize.Exists() && len(paths) == 0 {
			paths = []string{folder}
		}
		p.Kustomizations = append(p.Kustomizations, paths...)
		p.obstruct(kustomize.Get("buildArgs"), "render with kustomize yourself, and list the result under manifests.rawYaml")
	}
	for _, at := range []*document.Value{
		config.Get("requires"), manifests.Get("remoteManifests"), manifests.Get("helm"), manifests.Get("kpt"), manifests.Get("hooks"), manifests.Get("transform"),
		deploy.Get("helm", "releases"), deploy.Get("cloudrun"), deploy.Get("docker"), deploy.Get("kubectl", "hooks"), deploy.Get("kubectl", "remoteManifests"),
	} {
		p.obstruct(at, "render it yourself, and list the result under manifests.rawYaml")
	}
	for _, deployer := range []string{"kubectl", "kustomize"} {
		p.obstruct(deploy.Get(deployer, "defaultNamespace"), "name the namespace in the manifests, or with --target-namespace")
	}
	for _, test := range config.Get("verify").Items() {
		test.Only("name", "container", "timeout", "executionMode")
		p.tests = append(p.tests, p.readAction(test, test.Get("container")))
	}
	for _, custom := range config.Get("customActions").Items() {
		custom.Only("name", "containers", "timeout", "failFast", "executionMode")
		p.actions = append(p.actions, p.readAction(custom, custom.Get("containers").Items()...))
	}
}

func (p *Profile) obstruct(at *document.Value, instead string) {
	if at.Exists() {
		p.Obstacles = append(p.Obstacles, at.Remark("is not supported; %s", instead))
	}
}

func (p *Profile) readAction(at *document.Value, containers ...*document.Value) action {
	a := action{name: required(at.Get("name"), "job"), timeout: at.Get("timeout").Int(0, 1e7)}
	if len(containers) == 0 {
		at.Get("containers").Fail("must list the containers to run")
	}
	for _, container := range containers {
		container.Only("name", "image", "command", "args", "env")
		a.containers = append(a.containers, readContainer(container, cmp.Or(container.Get("name").Text(), a.name)))
	}
	for _, key := range []string{"jobManifestPath", "overrides"} {
		p.obstruct(at.Get("executionMode", "kubernetesCluster", key), "write the job's pod in a Canary's spec.jobs")
	}
	return a
}

func readContainer(at *document.Value, name string) map[string]any {
	container := map[string]any{"name": asLabel(name), "image": required(at.Get("image"), "image")}
	for _, key := range []string{"command", "args"} {
		if words := names(at.Get(key)); len(words) > 0 {
			container[key] = words
		}
	}
	var env []variable
	if list := at.Get("env"); list.IsMap() {
		for _, field := range list.Fields() {
			env = append(env, variable{field.Key(), field.Text()})
		}
	} else {
		for _, item := range list.Items() {
			item.Only("name", "value")
			env = append(env, variable{required(item.Get("name"), "variable"), item.Get("value").Text()})
		}
	}
	container["env"] = env
	return container
}

type variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}
