package release

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/convert/clouddeploy"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/release/render"
)

// source is the user's files, which it renders with no cluster.
type source struct {
	base           render.Source
	profilesFolder string
	skaffold       *clouddeploy.Skaffold
	images         *render.Images
	parameters     map[string]string
	warn           func(format string, args ...any)
	// cache holds what has been read, by its paths and parameters.
	cache map[string]render.Objects
}

func (o *options) openSource(images *render.Images) (*source, error) {
	s := &source{
		base: render.Source{Files: o.files, Kustomizations: o.kustomizations}, profilesFolder: o.profilesFolder,
		images: images, parameters: o.parameters, warn: o.say, cache: map[string]render.Objects{},
	}
	given, skaffoldFile := len(o.files)+len(o.kustomizations) > 0, o.skaffoldFile
	if beside := filepath.Join(o.pipelineFolder(), "skaffold.yaml"); o.pipelineFile != "" && (!given || exists(beside)) {
		skaffoldFile = cmp.Or(skaffoldFile, beside)
	}
	if !given && skaffoldFile == "" {
		return nil, cli.UsageError(o.cmd, "specify the manifests with -f or -k, or a pipeline with --pipeline")
	}
	if slices.Contains(o.files, "-") {
		var err error
		if s.base.Stdin, err = document.ReadText("-", o.cmd.InOrStdin()); err != nil {
			return nil, fmt.Errorf("standard input: %w", err)
		}
	}
	if skaffoldFile == "" {
		return s, nil
	}
	file := document.Read(skaffoldFile, bytes.NewReader(nil))
	if s.skaffold = clouddeploy.ReadSkaffold(file.Documents); file.Err() != nil {
		return nil, file.Err()
	} else if s.skaffold == nil {
		return nil, fmt.Errorf("%s: contains no Skaffold config, whose apiVersion begins with skaffold/", skaffoldFile)
	}
	s.skaffold.Edit = images.Set
	return s, nil
}

func (o *options) pipelineFolder() string {
	if info, err := os.Stat(o.pipelineFile); err == nil && info.IsDir() {
		return o.pipelineFile
	}
	return filepath.Dir(o.pipelineFile)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// render returns the manifests under some profiles. Those given by -f and -k come before Skaffold's.
func (s *source) render(profiles []string, stageParameters map[string]string) (objects render.Objects, err error) {
	parameters := map[string]string{}
	maps.Copy(parameters, stageParameters)
	maps.Copy(parameters, s.parameters)
	if len(s.base.Files)+len(s.base.Kustomizations) > 0 {
		objects, err = s.withOverlays(profiles, parameters)
	} else {
		objects, err = s.bySkaffold(profiles, parameters)
	}
	if err == nil && len(objects) == 0 {
		err = errors.New("the manifests contain no object")
	}
	for _, object := range objects {
		s.images.Set(object.Object)
	}
	return objects, err
}

// read gives each phase its own copy of what is read once: kustomize is slow, and a pipe has nothing the second time.
func (s *source) read(from render.Source, parameters map[string]string) (copies render.Objects, err error) {
	key := podconfig.Digest(from.Files, from.Kustomizations, parameters)
	objects, known := s.cache[key]
	if from.Warn = s.warn; !known {
		if objects, err = from.Read(parameters); err != nil {
			return nil, err
		}
		s.cache[key] = objects
	}
	for _, object := range objects {
		copies = append(copies, object.DeepCopy())
	}
	return copies, nil
}

func (s *source) withOverlays(profiles []string, parameters map[string]string) (render.Objects, error) {
	objects, err := s.read(s.base, parameters)
	if err != nil {
		return nil, err
	}
	for _, name := range profiles {
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("profile %s: is outside the folder %s; use a name without a path", name, s.profilesFolder)
		}
		path := filepath.Join(s.profilesFolder, name)
		candidates := []string{path + ".yaml", path + ".yml", path + ".json", path}
		i := slices.IndexFunc(candidates, exists)
		if i < 0 {
			return nil, fmt.Errorf("profile %s: there is neither %s.yaml nor a folder %s; add one, or specify --profiles", name, path, path)
		}
		overlay, err := s.read(render.Source{Files: candidates[i : i+1]}, parameters)
		if err != nil {
			return nil, err
		}
		if objects, err = objects.Overlay(overlay); err != nil {
			return nil, fmt.Errorf("%s: %w", candidates[i], err)
		}
	}
	return objects, nil
}

func (s *source) bySkaffold(profiles []string, parameters map[string]string) (render.Objects, error) {
	profile, err := s.skaffold.With(profiles)
	if err = cmp.Or(err, document.Join(profile.Obstacles)); err != nil {
		return nil, err
	}
	from := render.Source{Kustomizations: profile.Kustomizations}
	for _, pattern := range profile.Files {
		files := render.Glob(pattern)
		if len(files) == 0 {
			return nil, fmt.Errorf("%s: no file matches, under the profiles [%s]; fix manifests.rawYaml in Skaffold's file", pattern, strings.Join(profiles, ", "))
		}
		from.Files = append(from.Files, slices.DeleteFunc(files, func(file string) bool { return slices.Contains(from.Files, file) })...)
	}
	return s.read(from, parameters)
}

// checkImages runs once everything has been rendered.
func (s *source) checkImages() error {
	if unmet := s.images.Unmet(); len(unmet) > 0 {
		return fmt.Errorf("--images: no container has the image %s; specify NAME=IMAGE, where NAME is the image in the manifests without its tag", strings.Join(unmet, " or "))
	}
	return nil
}
