package render

import (
	"bytes"
	"errors"
	"regexp"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

func kustomize(folder string, parameters map[string]string) (text []byte, err error) {
	disk := &parameterised{FileSystem: filesys.MakeFsOnDisk(), parameters: parameters}
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, folder)
	if err == nil {
		text, err = resources.AsYaml()
	}
	if err != nil && disk.metSecret {
		err = errors.New(quotation.ReplaceAllString(err.Error(), "$1 (the rest may quote a Secret; `kubectl kustomize` prints it)"))
	}
	return text, err
}

// quotation finds where one of kustomize's errors begins to quote what it read.
var quotation = regexp.MustCompile(`(?s)(literal sources|env source files: \[[^\]]*\]|with config|JSON patch|following resource|unknown anchor|map\[string\]interface \{\}).*`)

// parameterised fills the parameters in as kustomize reads, since it drops the comments that mark them.
type parameterised struct {
	filesys.FileSystem
	parameters map[string]string
	metSecret  bool
}

var secretKind = regexp.MustCompile(`kind["']?:\s*["']?Secret\b`)

func (p *parameterised) ReadFile(path string) ([]byte, error) {
	text, err := p.FileSystem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	p.metSecret = p.metSecret || secretKind.Match(text) || bytes.Contains(text, []byte("secretGenerator"))
	if err := octalsIn(path, text); err != nil {
		return nil, err
	}
	if len(p.parameters) == 0 || !bytes.Contains(text, []byte(marker)) {
		return text, nil
	}
	file := document.Parse(path, text)
	// What a ConfigMap is made of need not be YAML.
	if len(file.Unreadable) > 0 && !document.HasExtension(path) {
		return text, nil
	}
	setParameters(file, p.parameters)
	if err := file.Err(); err != nil {
		return nil, err
	}
	return file.YAML()
}

// octalsIn looks before kustomize does, since that rewrites 010 as 8. Any other fault is kustomize's to find.
func octalsIn(path string, text []byte) error {
	if !document.HasExtension(path) || !bytes.Contains(text, []byte(v1alpha1.APIVersion)) {
		return nil
	}
	file := document.Parse(path, text)
	file.Recorded = nil
	for _, root := range file.Documents {
		refuseOctals(root)
	}
	return document.Join(file.Recorded)
}
