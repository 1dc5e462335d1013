package clouddeploy

import (
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/config/document"
)

// advance is an Automation's rule that opens gates.
type advance struct {
	pipeline, target string
	labels           map[string]string
	// phases is empty for all.
	phases []string
	gate   string
}

func (c *Config) readAutomation(root *document.Value) {
	root.Only("apiVersion", "kind", "metadata", "description", "suspended", "serviceAccount", "selector", "rules")
	pipeline, _, _ := strings.Cut(root.Get("metadata", "name").Text(), "/")
	for _, entry := range root.Get("rules").Items() {
		for _, rule := range entry.Fields() {
			if rule.Key() != "advanceRollout" && rule.Key() != "advanceRolloutRule" {
				c.ignore(rule, "only advanceRollout rules are supported, so make your CI run `haldane release promote`")
				continue
			}
			rule.Only("name", "id", "fromPhases", "sourcePhases", "wait")
			phases, gate := slices.Concat(names(rule.Get("fromPhases")), names(rule.Get("sourcePhases"))), readWait(rule.Get("wait"))
			for _, target := range selected(root.Get("selector")) {
				if !root.Get("suspended").Bool() {
					c.advances = append(c.advances, advance{pipeline, target.Get("id").Text(), pairs(target.Get("labels")), phases, gate})
				}
			}
		}
	}
}

// selected reads both of the forms that a selector has had.
func selected(selector *document.Value) (targets []*document.Value) {
	if !selector.IsList() {
		return selector.Get("targets").Items()
	}
	for _, item := range selector.Items() {
		targets = append(targets, item.Get("target"))
	}
	return targets
}

func readWait(at *document.Value) (gate string) {
	wait, err := time.ParseDuration(at.Text())
	if at.Exists() && (err != nil || wait < 0) {
		at.Fail("must be a time with its unit, such as 10m")
	}
	if wait < time.Second {
		return "automatic"
	}
	return at.Text()
}

func (c *Config) setGates(s *Stage) {
	var labels map[string]string
	if target := c.Targets[s.Target]; target != nil {
		labels = target.labels
	}
	for _, rule := range c.advances {
		if rule.pipeline != s.Pipeline || !slices.Contains([]string{s.Target, "*", ""}, rule.target) || !matches(rule.labels, labels) {
			continue
		}
		for i, phase := range s.Phases {
			if len(rule.phases) == 0 || slices.Contains(rule.phases, phase.Name) {
				s.Phases[i].gate = rule.gate
			}
		}
	}
}
