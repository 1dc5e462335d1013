// Package edit holds what the routers share: dividing a weighted list of backends, and the note by
// which that is undone.
//
// The route itself is the truth. Haldane's backends are known by the names of the groups' Services, so
// a route that was reset, edited or split for another app needs no special case. The note only
// restores the owner's spelling, and no share depends on it.
package edit

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

// Edit is one change in the making, on a copy of the route.
type Edit struct {
	traffic.Split
	Route *unstructured.Unstructured
	Spec  Object

	before, after note
	leads         bool // to the Service
}

// Part is a Service with its share of what the route sends to the user's.
type Part struct {
	Service string
	Share   rollout.Percent
}

// Parts lists the Services that get traffic, main's first.
func (e *Edit) Parts() (parts []Part) {
	main, canary, control := e.Weights()
	for _, part := range []Part{{e.MainService(), main}, {e.Services.Canary, canary}, {e.Services.Control, control}} {
		if part.Share > 0 {
			parts = append(parts, part)
		}
	}
	return parts
}

// MainService names the Service that gets main's share.
func (e *Edit) MainService() string {
	if e.Pinned {
		return e.Services.Main
	}
	return e.Service
}

// Restoring says whether the route is to be as its owner wrote it.
func (e *Edit) Restoring() bool {
	main, _, _ := e.Weights()
	return !e.Pinned && e.Standby == 0 && main == rollout.Whole && len(e.Pickers()) == 0 && len(e.Mirrored()) == 0
}

// IsGroup says whether a Service is one of the groups' own.
func (e *Edit) IsGroup(service string) bool {
	s := e.Services
	return service != "" && (service == s.Main || service == s.Canary || service == s.Control)
}

// Mirrored lists the Services that get copies of requests.
func (e *Edit) Mirrored() (services []string) {
	if e.Percent > 0 || !e.Canary || e.Mirror == 0 {
		return nil
	}
	if e.Control {
		return []string{e.Services.Canary, e.Services.Control}
	}
	return []string{e.Services.Canary}
}

// Picker is a test of one header, which sends a request to the canary.
type Picker struct {
	// Field is the Canary's that asks for it.
	Field         string
	Header, Value string
	// Regexp says that Value is an RE2 expression for the whole header.
	Regexp bool
}

// Pickers lists the tests that are in force. A request need pass only one.
func (e *Edit) Pickers() (pickers []Picker) {
	if e.Percent > 0 || !e.Canary {
		return nil
	}
	if e.Header.Name != "" {
		pickers = append(pickers, Picker{"spec.traffic.header", strings.ToLower(e.Header.Name), e.Header.Value, false})
	}
	if e.Cookie.Name != "" {
		// Traefik puts the expression between backquotes.
		pair := strings.ReplaceAll(regexp.QuoteMeta(e.Cookie.Name+"="+e.Cookie.Value), "`", `\x60`)
		pickers = append(pickers, Picker{"spec.traffic.cookie", "cookie", "^(.*; *)?" + pair + "(;.*)?$", true})
	}
	return pickers
}

// Clash is the error for a rule that already tests the picker's header, since a match tests each only once.
func (p Picker) Clash(path string) error {
	return fmt.Errorf("%s: already matches on the header %s; use a different header in the Canary's %s", path, p.Header, p.Field)
}

// RulePrefix begins the name of every rule that Haldane adds.
const RulePrefix = "haldane."

// RuleName names one of the rules that are added for this Service. A Service's name has no dot.
func (e *Edit) RuleName(suffix any) string { return fmt.Sprint(RulePrefix, e.Service, ".", suffix) }

// Replace makes want the only entries of ours in one of a rule's lists. Where they already are, they keep their places.
func (e *Edit) Replace(rule Object, key string, ours func(Object) bool, want []Object) {
	var have, others []Object
	for _, entry := range Objects(rule[key]) {
		if ours(entry) {
			have = append(have, entry)
		} else {
			others = append(others, entry)
		}
	}
	label := "empty " + key + " " + fingerprint(rule)
	list, present := rule[key].([]any)
	_, recalled := e.Recall(label)
	wasEmpty := present && (len(list) == 0 || (recalled && len(have) > 0) || e.Shared(label))
	if wasEmpty && len(want) > 0 {
		e.Keep(label, "")
	}
	switch {
	case len(have)+len(want) == 0 || Equal(have, want):
	case len(others)+len(want) == 0 && !wasEmpty:
		delete(rule, key)
	default:
		rule[key] = Array(append(others, want...))
	}
}

// Leads notes that the route leads to the Service. [Edit.Families] does so by itself.
func (e *Edit) Leads() { e.leads = true }
