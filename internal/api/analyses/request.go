package analyses

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/analysis/selection"
	"github.com/haldane-dev/haldane/analysis/template"
	"github.com/haldane-dev/haldane/config"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/judge"
)

// Limits on a request.
const (
	MaxWindow      = 7 * 24 * time.Hour
	maxNameBytes   = 512
	maxTemplates   = 10
	maxReplicaSets = 20
	maxPhases      = 100
)

const defaultNoDataDeadline = "10m"

// Request is what a caller asks to have analysed.
type Request struct {
	Name           string                     `json:"name"`
	Templates      []string                   `json:"templates"`
	Template       *v1alpha1.AnalysisTemplate `json:"template"`
	Args           wire.Values                `json:"args"`
	Provider       string                     `json:"provider"`
	Namespace      string                     `json:"namespace"`
	Canary         Group                      `json:"canary"`
	Control        Group                      `json:"control"`
	Main           Group                      `json:"main"`
	Shares         selection.Weights          `json:"shares,omitzero"`
	From           wire.Time                  `json:"from"`
	To             wire.Time                  `json:"to"`
	Phases         int                        `json:"phases"`
	NoDataDeadline v1alpha1.Duration          `json:"noDataDeadline"`
}

// Group says how to find one group's pods. In JSON, a string stands for its matchers.
type Group struct {
	Matchers    string   `json:"matchers,omitempty"`
	ReplicaSets []string `json:"replicaSets,omitempty"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (g *Group) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, &g.Matchers)
	}
	type plain Group
	fields := json.NewDecoder(bytes.NewReader(data))
	fields.DisallowUnknownFields()
	return fields.Decode((*plain)(g))
}

func (g Group) in(namespace string) (group analysis.Group, err error) {
	group = analysis.Group{Namespace: namespace, ReplicaSets: g.ReplicaSets}
	if len(g.ReplicaSets) > maxReplicaSets {
		return group, fmt.Errorf("%d replicaSets are too many: list at most %d", len(g.ReplicaSets), maxReplicaSets)
	}
	for _, name := range g.ReplicaSets {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return group, fmt.Errorf("%.80q is not the name of a ReplicaSet: write one such as shop-7d9f8b6c5", name)
		}
	}
	if g.Matchers != "" {
		group.Matchers, err = selection.ParseMatchers(g.Matchers)
	}
	return group, err
}

// Spec is a request that has been checked, with its templates filled in. Later changes to them do not reach it.
type Spec struct {
	Name           string                      `json:"name,omitempty"`
	Templates      []v1alpha1.AnalysisTemplate `json:"templates"`
	Provider       string                      `json:"provider,omitempty"`
	Namespace      string                      `json:"namespace,omitempty"`
	Canary         Group                       `json:"canary"`
	Control        Group                       `json:"control,omitzero"`
	Main           Group                       `json:"main,omitzero"`
	Shares         selection.Weights           `json:"shares,omitempty"`
	From           time.Time                   `json:"from"`
	To             time.Time                   `json:"to,omitzero"`
	Phases         int                         `json:"phases,omitempty"`
	MaxDuration    judge.Duration              `json:"maxDuration"`
	NoDataDeadline judge.Duration              `json:"noDataDeadline"`
	// Tenant is the namespace whose token asked, and binds every template. Confined names those that the namespace
	// stores, which are bound to it whoever asks.
	Tenant   string   `json:"tenant,omitempty"`
	Confined []string `json:"confined,omitempty"`
	// Held marks an analysis behind a gate. It goes on after any verdict but a fail, for as long as it is asked about.
	Held bool `json:"held,omitempty"`
}

// Check turns a request into a Spec. It sends no query.
func (s *Service) Check(ctx context.Context, request Request) (_ Spec, err error) {
	if request.Namespace, err = namespaceFor(ctx, request.Namespace); err != nil {
		return Spec{}, err
	}
	spec := Spec{
		Name: request.Name, Provider: request.Provider, Namespace: request.Namespace, Phases: request.Phases,
		Canary: request.Canary, Control: request.Control, Main: request.Main, Shares: request.Shares, Tenant: wire.TenantOf(ctx),
		From: cmp.Or(request.From.Time, s.store.Now()).UTC().Truncate(time.Second), To: request.To.UTC(),
	}
	deadline, err := config.ParseDuration(cmp.Or(request.NoDataDeadline, defaultNoDataDeadline))
	switch {
	case err != nil || deadline < time.Second:
		return Spec{}, wire.Invalid("noDataDeadline: must be a duration of at least 1s, such as %s", defaultNoDataDeadline)
	case len(spec.Name) > maxNameBytes:
		return Spec{}, wire.Invalid("name: is over %d bytes long", maxNameBytes)
	case spec.Namespace != "" && len(validation.IsDNS1123Label(spec.Namespace)) > 0:
		return Spec{}, wire.Invalid("namespace: %.80q is not a valid namespace name", spec.Namespace)
	case spec.Phases < 0 || spec.Phases > maxPhases:
		return Spec{}, wire.Invalid("phases: must be from 1 to %d", maxPhases)
	}
	if spec.Templates, err = s.resolve(ctx, request); err != nil {
		return Spec{}, err
	}
	for i, template := range spec.Templates {
		if template.UID != "" && template.Namespace != "" {
			spec.Confined = append(spec.Confined, template.Name)
		}
		spec.Templates[i] = v1alpha1.AnalysisTemplate{Spec: template.Spec}
		spec.Templates[i].Name = template.Name
	}
	longest, err := analysis.MaxDuration(spec.Templates)
	if err != nil {
		return Spec{}, wire.Invalid("%w", err)
	}
	spec.MaxDuration, spec.NoDataDeadline = judge.Duration(longest), judge.Duration(deadline)
	if err := spec.checkWindow(s.store.Now()); err != nil {
		return Spec{}, err
	}
	_, err = s.newRun(spec, false)
	return spec, err
}

func (spec Spec) checkWindow(now time.Time) error {
	switch {
	case spec.From.Sub(now) > time.Hour:
		return wire.Invalid("from: %s is over an hour in the future: check its time zone", spec.From.Format(time.RFC3339))
	case !spec.To.IsZero() && !spec.To.After(spec.From):
		return wire.Invalid("to: must be after from, which is %s", spec.From.Format(time.RFC3339))
	case cmp.Or(spec.To, spec.From.Add(time.Duration(spec.MaxDuration))).Sub(spec.From) > MaxWindow:
		return wire.Invalid("the analysis could last longer than the limit of 7 days: shorten the time between from and to, or lower maxDuration")
	}
	return nil
}

func (s *Service) resolve(ctx context.Context, request Request) ([]v1alpha1.AnalysisTemplate, error) {
	names, found := slices.Clone(request.Templates), map[string]*v1alpha1.AnalysisTemplate{}
	if len(names) > maxTemplates {
		return nil, wire.Invalid("templates: %d are too many: use at most %d", len(names), maxTemplates)
	}
	for _, name := range names {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return nil, wire.Invalid("templates: %.80q is not the name of a template", name)
		}
		var err error
		if found[name], err = s.templates(ctx, request.Namespace, name); err != nil {
			return nil, fmt.Errorf("looking for the template %q: %w", name, err)
		}
	}
	if request.Template != nil {
		inline := *request.Template
		inline.Name = cmp.Or(inline.Name, "inline")
		names, found[inline.Name] = append(names, inline.Name), &inline
	}
	if len(names) == 0 {
		return nil, wire.Invalid("templates: name at least one, such as %s", strings.Join(template.BuiltInNames(), ", "))
	}
	args := template.Arguments{Given: request.Args}
	if request.Namespace != "" {
		args.Ambient = map[string]string{"namespace": request.Namespace}
	}
	bound, err := template.Resolve(names, args, func(name string) *v1alpha1.AnalysisTemplate { return found[name] })
	if err != nil {
		return nil, wire.Invalid("%w", err)
	}
	return bound, nil
}

// newRun acts for a namespace only with its token. Any other caller only claims one, and a provider that is kept to some refuses it.
func (s *Service) newRun(spec Spec, record bool) (*analysis.Run, error) {
	if len(s.providers.Names()) == 0 {
		return nil, wire.Invalid("the server has no metrics store: start it with --prometheus URL or --providers FILE")
	}
	set := s.providers
	if len(spec.Confined) > 0 {
		set = set.Claiming(spec.Namespace)
	}
	provider, err := set.WithDefault(spec.Provider)
	if err != nil {
		return nil, wire.Invalid("provider: %w", err)
	}
	request := analysis.Request{Templates: spec.Templates, Namespace: spec.Tenant, Start: spec.From, End: spec.To, Phases: spec.Phases, DiscardRecording: !record}
	for _, template := range spec.Templates {
		if spec.Tenant == "" && !slices.Contains(spec.Confined, template.Name) {
			request.Trusted = append(request.Trusted, template.Name)
		}
	}
	if request.Canary, err = spec.Canary.in(spec.Namespace); err != nil {
		return nil, wire.Invalid("canary: %w", err)
	}
	if request.Control, err = spec.Control.in(spec.Namespace); err != nil {
		return nil, wire.Invalid("control: %w", err)
	}
	if request.Main, err = spec.Main.in(spec.Namespace); err != nil {
		return nil, wire.Invalid("main: %w", err)
	}
	if request.Shares, err = spec.Shares.Shares(request); err != nil {
		return nil, wire.Invalid("shares: %w", err)
	}
	run, err := analysis.New(provider, request)
	if err != nil {
		return nil, wire.Invalid("%w", err)
	}
	return run, nil
}
