package convert

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// This file recognises checks that already ask Haldane for a verdict, through `haldane serve` or `haldane verify`.
// The Canary uses their templates directly.

// request is what such a check asks for.
type request struct {
	templates []string
	args      map[string]string
}

// accept returns the templates of a request. One that names a file, or holds a variable or a secret, does not carry over.
func (o *object) accept(at *document.Value, r request) (uses []use, ok bool) {
	for name, value := range r.args {
		if namesSecret(name) || redact(value) != value || unrenderedPattern.MatchString(value) {
			return nil, false
		}
	}
	for _, name := range r.templates {
		if len(validation.IsDNS1123Subdomain(name)) > 0 || document.HasExtension(name) {
			return nil, false
		}
		u := use{name, template.BuiltIn(name), map[string]string{}}
		for arg, value := range r.args {
			if arg = strings.TrimPrefix(arg, name+"."); !strings.Contains(arg, ".") && u.mayDeclare(arg) {
				u.args[arg] = value
			}
		}
		if uses = append(uses, u); u.template == nil {
			o.note(Check, at, "the template %s is not built in: apply it in the app's namespace, or as a ClusterAnalysisTemplate", name)
		}
	}
	if len(uses) > 0 {
		at.Skip()
		o.note(Changed, at, "already calls Haldane, so the Canary uses its templates directly, with analysis: {templates: [%s]}. Haldane chooses the pods and the timing itself",
			strings.Join(r.templates, ", "))
	}
	return uses, len(uses) > 0
}

func urlPath(at *document.Value) string {
	address, err := url.Parse(at.Text())
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(address.Path, "/")
}

// argoRequest reads a web metric that calls Haldane's API, or a Job that runs `haldane verify`.
func argoRequest(provider *document.Value) (r request, ok bool) {
	r.args = map[string]string{}
	switch provider.Key() {
	case "web":
		called, body := urlPath(provider.Get("url")), provider.Get("jsonBody")
		if !strings.HasSuffix(strings.TrimSuffix(called, "/start"), "/argo") || !body.IsMap() || body.Get("template").Exists() {
			return r, false
		}
		for _, name := range body.Get("templates").Items() {
			r.templates = append(r.templates, name.Text())
		}
		for _, arg := range body.Get("args").Fields() {
			r.args[arg.Key()] = arg.Text()
		}
		return r, true
	case "job":
		containers := provider.Get("spec", "template", "spec", "containers").Items()
		if len(containers) == 1 {
			return verifyRequest(containers[0])
		}
	}
	return r, false
}

func verifyRequest(container *document.Value) (r request, ok bool) {
	var words []string
	for _, word := range slices.Concat(container.Get("command").Items(), container.Get("args").Items()) {
		if flag, value, joined := strings.Cut(word.Text(), "="); joined && strings.HasPrefix(flag, "--") {
			words = append(words, flag, value)
		} else {
			words = append(words, word.Text())
		}
	}
	if !container.Get("command").Exists() && strings.HasPrefix(path.Base(container.Get("image").Text()), "haldane") {
		words = append([]string{"haldane"}, words...)
	}
	if len(words) < 2 || path.Base(words[0]) != "haldane" || words[1] != "verify" {
		return r, false
	}
	r.args = map[string]string{}
	for i, word := range words[:len(words)-1] {
		switch word {
		case "--template":
			r.templates = append(r.templates, words[i+1])
		case "--arg":
			name, value, _ := strings.Cut(words[i+1], "=")
			r.args[name] = value
		}
	}
	return r, true
}

// callsHaldane tells a webhook that calls Haldane's API, which has a path for each type.
func callsHaldane(hook *document.Value) bool {
	return strings.HasSuffix(urlPath(hook.Get("url")), "/flagger/"+hook.Get("type").Text())
}

// readHaldaneHooks returns the templates that Haldane's own webhooks judge by. It is nil where the Canary has none that carry over.
func (o *object) readHaldaneHooks(hooks []*document.Value) (uses []use) {
	for _, hook := range hooks {
		metadata := hook.Get("metadata")
		if !callsHaldane(hook) || hook.Get("type").Text() != "pre-rollout" {
			continue
		}
		r := request{templates: strings.FieldsFunc(metadata.Get("templates").Text(), func(c rune) bool { return c == ',' || c == ' ' }), args: map[string]string{}}
		for _, field := range metadata.Fields() {
			if name, isArg := strings.CutPrefix(field.Key(), "args."); isArg {
				r.args[name] = field.Text()
			}
		}
		own, ok := o.accept(hook, r)
		if uses = append(uses, own...); ok && metadata.Get("onInconclusive").Text() == "rollback" {
			o.note(Changed, metadata.Get("onInconclusive"), "an inconclusive canary now waits for a person. To roll it back, set analysis.onInconclusive")
		}
	}
	return uses
}

// readHaldaneJudge takes the templates of a Kayenta config that asks for Haldane's verdict.
func (o *object) readHaldaneJudge(config *document.Value) {
	settings, r := config.Get("judge", "judgeConfigurations"), request{args: map[string]string{}}
	for _, name := range settings.Get("templates").Items() {
		r.templates = append(r.templates, name.Text())
	}
	for _, arg := range settings.Get("args").Fields() {
		r.args[arg.Key()] = arg.Text()
	}
	if !settings.Get("template").Exists() {
		o.borrowed, _ = o.accept(settings.Get("templates"), r)
	}
	if o.borrowed == nil {
		o.lose(settings, "only templates that are named, with arguments that hold no variable or secret, can be converted. Write the Canary's analysis yourself")
	}
	settings.Get("matchers").Skip()
	for _, unknown := range settings.Unread() {
		o.loseCheck(unknown, "is not a field that Haldane knows here, so it is treated as a check that could not be converted")
	}
	o.root.Skip() // this judge reads nothing else
}

// useKayentaConfig stands for a metric that asks Kayenta, or Haldane in its place, to run a stored config.
func (b *argoBuilder) useKayentaConfig(metric, provider *document.Value) {
	name, delay := b.text(provider.Get("canaryConfigName")), b.readDuration(metric.Get("initialDelay"), b.text(metric.Get("initialDelay")))
	config := b.find(b.object, kayentaKind, "", name)
	if config != nil && config.borrowed != nil {
		metric.Skip()
		b.borrowed, b.lostCheck = append(b.borrowed, config.borrowed...), b.lostCheck || config.lostCheck
		b.note(Changed, metric, "runs a config with Haldane's judge, so a Canary uses that config's templates directly, and Haldane chooses the pods and the timing itself")
		return
	}
	if config == nil || config.template == nil {
		b.loseCheck(metric, "runs the Kayenta config %.63q, which is not in the input or could not be converted. Convert the two together", name)
		return
	}
	spec := &config.template.Spec
	if given := provider.Get("threshold"); given.Exists() {
		scores := v1alpha1.KayentaThresholds{Pass: int32(max(1, given.Get("pass").Int(0, 100))), Marginal: int32(max(1, given.Get("marginal").Int(0, 100)))}
		if spec.Kayenta != nil {
			scores.Pass, scores.Marginal = max(scores.Pass, spec.Kayenta.Pass), max(scores.Marginal, spec.Kayenta.Marginal)
		}
		spec.Kayenta = &scores
	}
	timing := templateBuilder{object: b.object, minDuration: delay + b.measuringTime(metric)}
	timing.setDurations(spec)
	metric.Skip()
	b.borrowed, b.lostCheck = append(b.borrowed, useOf(config.template)), b.lostCheck || config.lostCheck
	b.note(Changed, metric, "runs a Kayenta config, so a Canary uses the template %s, with these scores and this length of time, and chooses the pods itself", config.template.Name)
}
