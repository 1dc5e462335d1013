package release

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/internal/convert/clouddeploy"
)

// pipeline is the one that the flags pick, with the files' targets.
type pipeline struct {
	*clouddeploy.Pipeline
	config *clouddeploy.Config
	// targets holds each stage's.
	targets [][]clouddeploy.Target
}

func (o *options) readPipeline() (_ *pipeline, err error) {
	files := document.ReadAll([]string{o.pipelineFile}, o.cmd.InOrStdin(), false)
	var documents []*document.Value
	for _, file := range files {
		documents = append(documents, file.Documents...)
	}
	p := &pipeline{config: clouddeploy.Read(documents)}
	var known []string
	for _, file := range files {
		err = errors.Join(err, file.Err())
	}
	for _, candidate := range p.config.Pipelines {
		if known = append(known, candidate.Name); candidate.Name == o.pipelineName || o.pipelineName == "" && len(p.config.Pipelines) == 1 {
			p.Pipeline = candidate
		}
	}
	switch {
	case err != nil:
		return nil, err
	case len(known) == 0:
		return nil, fmt.Errorf("%s: contains no DeliveryPipeline of deploy.cloud.google.com", o.pipelineFile)
	case p.Pipeline == nil:
		return nil, fmt.Errorf("%s: contains the pipelines %s; name one with --delivery-pipeline", o.pipelineFile, strings.Join(known, ", "))
	}
	return p, p.listTargets(o)
}

func (p *pipeline) listTargets(o *options) error {
	var names []string
	for _, stage := range p.Stages {
		targets, err := p.config.Destinations(stage)
		if err != nil {
			return fmt.Errorf("%s: %w", o.pipelineFile, err)
		}
		for _, target := range targets {
			if p.config.Targets[target.Name] == nil {
				// It might require approval.
				return fmt.Errorf("%s: there is no Target %s; add it, or set --pipeline to a folder that has both", o.pipelineFile, target.Name)
			}
			names = append(names, target.Name)
		}
		p.targets = append(p.targets, targets)
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(o.contexts)), slices.Sorted(maps.Keys(o.namespaces))) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("--target-context, --target-namespace: the pipeline has no cluster %s, only %s", name, strings.Join(names, ", "))
		}
	}
	return nil
}

func (p *pipeline) stageOf(target string) (int, error) {
	i := slices.IndexFunc(p.Stages, func(s *clouddeploy.Stage) bool { return s.Target == target })
	if i < 0 {
		return 0, fmt.Errorf("--to-target: the pipeline %s has no stage %s", p.Name, target)
	}
	return i, nil
}
