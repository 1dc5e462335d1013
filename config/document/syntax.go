package document

import (
	"bytes"
	"fmt"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
)

// explain words the parser's error, with its line if it has one. It never quotes the line, which may be a Secret's.
func explain(err error, text []byte) (line int, message string) {
	line, problem := locate(err, text)
	message = fmt.Sprintf("is not valid YAML or JSON: %.300s", problem)
	switch {
	case bytes.Contains(text, []byte("\u00a0")):
		message += "; the document has no-break spaces, which often come from copying a web page: replace them with plain spaces"
	case bytes.HasPrefix(text, []byte("```")) || bytes.Contains(text, []byte("\n```")):
		message += "; remove the Markdown fence (```)"
	case bytes.Contains(text, []byte("{{")) && !bytes.Contains(text, []byte("\n\t")):
		message += "; if this is a template, render it first"
	case bytes.IndexAny(bytes.TrimSpace(text), "{/") == 0:
		message += "; JSON allows no comments, and needs a comma between items"
	case strings.Contains(problem, "cannot start any token"):
		message += "; indent with spaces, not tabs, and quote a value that starts with a symbol"
	}
	return line, message
}

// locate finds the line to look at. The parser names the one where the enclosing map, key or quotation begins. That
// suits what was never closed; for the rest, its older version is asked, which names the line where it stopped.
func locate(err error, text []byte) (line int, problem string) {
	line, problem = cutLine(err)
	if problem == "could not find expected ':'" || problem == "found unexpected end of stream" {
		return line, problem
	}
	if err := yamlv2.Unmarshal(text, &unread{}); err != nil {
		if stopped, same := cutLine(err); same == problem {
			line = stopped
		}
	}
	if problem == "did not find expected key" || problem == "did not find expected '-' indicator" {
		line++ // these are counted from 0
	}
	return line, problem
}

// unread takes any document without decoding it, so that no alias is expanded.
type unread struct{}

func (*unread) UnmarshalYAML(func(any) error) error { return nil }

func cutLine(err error) (line int, problem string) {
	problem = strings.TrimPrefix(err.Error(), "yaml: ")
	if _, err := fmt.Sscanf(problem, "line %d:", &line); err == nil {
		_, problem, _ = strings.Cut(problem, ": ")
	}
	return line, problem
}
