package convert

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/rollout/validate"
)

// result writes the results in the input's order, and checks them as `haldane validate` would.
func (c *conversion) result() (Result, error) {
	var r Result
	var out bytes.Buffer
	var madeFrom []*object // of each document
	for _, o := range c.objects {
		for _, made := range o.results() {
			if madeFrom = append(madeFrom, o); len(madeFrom) > 1 {
				out.WriteString("---\n")
			}
			if err := encode(&out, made); err != nil {
				return Result{}, fmt.Errorf("%s: %w", o.root.Remark("").Place(), err)
			}
		}
	}
	if r.YAML, r.Objects = out.Bytes(), len(madeFrom); r.Objects == 0 {
		return r, nil
	}
	var errs []error
	checked := validate.Manifests(config.Load([]string{"-"}, bytes.NewReader(r.YAML), false))
	for _, warning := range checked.Warnings {
		// These say that pod counts cannot give a weight, or that stable pods are stopped to make room.
		if o := madeFrom[max(warning.Document, 1)-1]; o.deployment != nil && (warning.Field == "spec.percentages" || warning.Field == "spec.overprovision") {
			o.note(Check, o.root.Get("spec", "strategy"), "%s", warning.Message)
		}
	}
	for _, fault := range checked.Errors {
		// Most often the fault is in a pod template, whose fields have the same paths in the input.
		at := madeFrom[max(fault.Document, 1)-1].root.Find(fault.Field)
		errs = append(errs, fmt.Errorf("%s: the resulting %s would not be valid: %s: %s", at.Remark("").Place(), fault.Object, fault.Field, fault.Message))
	}
	return r, errors.Join(errs...)
}

func (o *object) results() (made []any) {
	if o.deployment != nil {
		made = append(made, o.deployment)
	}
	if o.canary != nil {
		made = append(made, o.canary)
	}
	if o.template != nil {
		made = append(made, o.template)
	}
	return made
}

// encode writes YAML with the fields in the order of their type, where a name comes first.
func encode(out *bytes.Buffer, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	var node yaml.Node
	if err := yaml.Unmarshal(text, &node); err != nil {
		return err
	}
	restyle(&node)
	if fields := node.Content[0].Content; fields[0].Value == "kind" {
		copy(fields, slices.Concat(fields[2:4], fields[:2])) // people write apiVersion first
	}
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	return errors.Join(encoder.Encode(&node), encoder.Close())
}

// restyle turns JSON's brackets and quotes into what people write.
func restyle(node *yaml.Node) {
	if node.Style = 0; node.Kind == yaml.ScalarNode && node.Tag == "!!str" {
		_ = node.Encode(node.Value) // text always encodes, with quotes where it would read as something else
	}
	for i, child := range node.Content {
		restyle(child)
		if node.Kind != yaml.MappingNode || i%2 == 0 {
			continue
		}
		if key := node.Content[i-1].Value; key == "percentages" || key == "tolerance" {
			child.Style = yaml.FlowStyle
		}
	}
}
