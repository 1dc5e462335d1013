package policy

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// A fingerprint is a hash of the phases and of the templates as filled in. Where a template is built in, a second hash
// follows, in which its name and the Canary's arguments stand for its text. An upgrade can change only the first, and an
// edit of the user's that matters changes both. So a rollout goes on while either is the same.
const hashSeparator = "-"

// version1BuiltIns are the built-in templates of the first release, whose fingerprints have only the first hash.
// They judge nothing, and must never be edited.
//
//go:embed version1/*.yaml
var version1BuiltIns embed.FS

// analyses are what a policy's templates are made from.
type analyses struct {
	canary   *v1alpha1.Canary
	settings Settings
	sources  []TemplateSource
}

// copies fills in the templates of each distinct analysis. The lookups come after the sources, and before the built-in templates.
func (a analyses) copies(lookups ...TemplateSource) (copies []v1alpha1.TemplateCopy, err error) {
	for i, rules := range a.settings.Policy.Rules {
		if slices.ContainsFunc(copies, func(c v1alpha1.TemplateCopy) bool { return c.Analysis == rules.Analysis }) {
			continue
		}
		phase := a.settings.Analyses[i]
		bound, err := template.Resolve(phase.Templates, CanaryArguments(a.canary, phase), slices.Concat(a.sources, lookups)...)
		if err != nil {
			return nil, err
		}
		for _, t := range bound {
			copies = append(copies, v1alpha1.TemplateCopy{Name: t.Name, Analysis: rules.Analysis, Spec: t.Spec})
		}
	}
	return copies, nil
}

func (a analyses) builtIn(name string) bool {
	return template.IsChosen(name) || !slices.ContainsFunc(a.sources, func(source TemplateSource) bool { return source(name) != nil })
}

func (r Resolved) fingerprint() string {
	filledIn := r.hash(r.Templates)
	if !slices.ContainsFunc(r.Templates, func(c v1alpha1.TemplateCopy) bool { return r.from.builtIn(c.Name) }) {
		return filledIn
	}
	var written []v1alpha1.TemplateCopy
	for _, c := range r.Templates {
		if r.from.builtIn(c.Name) {
			c = v1alpha1.TemplateCopy{Name: c.Name, Analysis: c.Analysis}
		}
		written = append(written, c)
	}
	var args []map[string]string
	for _, phase := range r.from.settings.Analyses {
		args = append(args, phase.Args)
	}
	return filledIn + hashSeparator + r.hash(written, args)
}

// Continuing returns the policy for an attempt that is running under a fingerprint. If only built-in templates have
// changed since, the policy takes that fingerprint, and the attempt goes on with the copies that it stored.
func (r Resolved) Continuing(fingerprint string) Resolved {
	if r.Fingerprint == "" || r.Fingerprint == fingerprint {
		return r
	}
	filledIn, written, _ := strings.Cut(r.Fingerprint, hashSeparator)
	oldFilledIn, oldWritten, twoHashes := strings.Cut(fingerprint, hashSeparator)
	if filledIn == oldFilledIn || twoHashes && written == oldWritten || !twoHashes && r.version1Fingerprint() == fingerprint {
		r.Fingerprint = fingerprint
	}
	return r
}

// version1Fingerprint is what the first release made of the same objects, or empty if it would have refused them.
func (r Resolved) version1Fingerprint() string {
	copies, err := r.from.copies(func(name string) *v1alpha1.AnalysisTemplate {
		text, err := version1BuiltIns.ReadFile("version1/" + name + ".yaml")
		if builtIn := new(v1alpha1.AnalysisTemplate); err == nil && yaml.Unmarshal(text, builtIn) == nil {
			return builtIn
		}
		return nil
	})
	if err != nil {
		return ""
	}
	return r.hash(copies)
}

// hash covers what the evidence depends on. Stored Rollouts hold it, so a change to its form restarts every one that is running.
func (r Resolved) hash(copies []v1alpha1.TemplateCopy, more ...any) string {
	p := r.Policy
	if r.from.canary.Spec.ControlUpTo == "" {
		p.ControlUpTo = 25_00 // the first release's default
	}
	rules := slices.Clone(p.Rules)
	for i := range rules {
		rules[i].MaxDuration = hashedMaxDuration(copies, rules[i].Analysis)
	}
	copies = slices.Clone(copies)
	for i := range copies {
		copies[i].Confined = false
	}
	// All were decoded from JSON.
	text, _ := json.Marshal(append([]any{p.Percentages, p.Names, rules, p.ControlUpTo, p.Overprovision, p.ManifestsOnly, p.Router, copies}, more...))
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// hashedMaxDuration is the shortest that an analysis's templates set. Its default is the first release's, whatever today's is.
func hashedMaxDuration(copies []v1alpha1.TemplateCopy, analysis string) (shortest time.Duration) {
	if analysis == "" {
		return 0
	}
	for _, c := range copies {
		if set, _ := config.ParseDuration(c.Spec.MaxDuration); c.Analysis == analysis && set > 0 {
			shortest = min(cmp.Or(shortest, set), set)
		}
	}
	return cmp.Or(shortest.Round(time.Millisecond), 30*time.Minute)
}
