// Package migrate takes a live app over from Argo Rollouts or Flagger.
//
// [NewPlan] is a pure function from what the cluster holds to the steps that remain. [Mover] reads the cluster, takes the
// first step, and plans again. So a move that is run again after an interruption is no special case.
package migrate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/controller/jobcall"
)

// Options say which app to move, and how.
type Options struct {
	Namespace string
	// Name is that of Argo's Rollout or Flagger's Canary.
	Name string
	// DrainDelay is how long proxies may take to act on a change to a Service or a route.
	DrainDelay time.Duration
	// GitOpsSuspended is the user's word that no GitOps tool will sync the app during the move.
	GitOpsSuspended bool
	// JobURLs says which webhooks the daemon may call. It is nil where that is not known.
	JobURLs *jobcall.Caller
}

// Plan is what remains of one app's move.
type Plan struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// From is Argo Rollouts or Flagger. It is empty, as the steps are, for an app that Haldane has already.
	From       string `json:"from,omitempty"`
	Deployment string `json:"deployment,omitempty"`
	// Begun is set where an earlier run took some steps.
	Begun bool `json:"begun"`
	// Refusals say why no step may be taken.
	Refusals []Refusal `json:"refusals,omitempty"`
	Steps    []Step    `json:"steps,omitempty"`
	Notes    []Note    `json:"notes,omitempty"`
	// Git lists what the user must change in the app's files, and Manifests holds the objects that it names.
	Git       []string `json:"git,omitempty"`
	Manifests []fields `json:"manifests,omitempty"`
}

// Refusal is one thing that makes the move unsafe.
type Refusal struct {
	Problem string `json:"problem"`
	Cure    string `json:"cure"`
}

// Note is one way in which the app will work differently. Its level is one of convert's.
type Note struct {
	Level   string `json:"level"`
	Object  string `json:"object"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

// planner plays the move on a copy of the objects, so that each step sees what the earlier ones leave.
type planner struct {
	Observed
	Options
	record
	// peer is nil once the other tool's object is gone.
	peer *object
	// converted holds the Canary, its templates and any Deployment, until they have been created.
	converted []*object
	refusals  []Refusal
	steps     []Step
}

// NewPlan lists the steps that remain, or the reasons not to take them. It fails where there is nothing of that name to move.
func NewPlan(seen Observed, options Options) (Plan, error) {
	p := &planner{Observed: seen.clone(), Options: options}
	plan := Plan{Namespace: options.Namespace, Name: options.Name}
	stored := p.get(kindConfigMap, recordName(p.Name))
	if stored != nil {
		var err error
		if p.record, err = readRecord(stored); err != nil {
			return plan, err
		}
		p.peer = p.find(p.Peer)
	} else if err := p.findPeer(); err != nil || p.peer == nil {
		return plan, err
	}
	// Until the other tool is stopped it may release a new version, so what an earlier run found does not count.
	plan.Begun = stored != nil && (p.peer == nil || p.stopped() || p.canary() != nil)
	if !plan.Begun {
		p.survey()
	} else if p.peer != nil {
		p.checkAtRest()
		if p.canary() == nil || p.deployment() == nil {
			p.convert()
		}
	}
	if len(p.refusals) == 0 {
		p.checkVersion()
	}
	if len(p.refusals) == 0 {
		p.play(plan.Begun)
		p.checkGitOps()
	}
	plan.From = map[kind]string{kindRollout: "Argo Rollouts", kindFlagger: "Flagger"}[p.Peer.Kind]
	plan.Deployment, plan.Refusals, plan.Steps, plan.Notes, plan.Git = p.Deployment, p.refusals, p.steps, p.Notes, p.Git
	for _, kept := range p.Kept {
		if o := p.find(kept); o != nil {
			plan.Manifests = append(plan.Manifests, asWritten(o).Object)
		}
	}
	return plan, nil
}

// findPeer leaves no peer, and no error, for an app that Haldane has already.
func (p *planner) findPeer() error {
	rollout, flagger := p.get(kindRollout, p.Name), p.get(kindFlagger, p.Name)
	if p.peer = rollout; p.peer == nil {
		p.peer = flagger
	}
	switch {
	case rollout != nil && flagger != nil:
		return fmt.Errorf("both Argo Rollouts and Flagger have an app named %s in namespace %s; delete or rename one of the two first", p.Name, p.namespace)
	case p.peer != nil:
		return nil
	case slices.Contains(p.unread, kindRollout) || slices.Contains(p.unread, kindFlagger):
		return fmt.Errorf("you do not have permission to list Argo's Rollouts or Flagger's Canaries in namespace %s; ask for that permission", p.namespace)
	case p.get(kindCanary, p.Name) != nil && !p.isPeersDeployment(text(p.get(kindCanary, p.Name), "spec.deployment")):
		return nil
	}
	var names []string
	for _, o := range p.all(kindRollout, kindFlagger) {
		names = append(names, o.GetName())
	}
	message := fmt.Sprintf("namespace %s has no Argo Rollout and no Flagger Canary named %s", p.namespace, p.Name)
	if len(names) > 0 {
		message += "; it has " + strings.Join(names, ", ")
	}
	return errors.New(message)
}

func (p *planner) isPeersDeployment(name string) bool {
	return slices.ContainsFunc(p.all(kindRollout, kindFlagger), func(o *object) bool {
		return text(o, "spec.targetRef.name") == name || text(o, "spec.workloadRef.name") == name
	})
}

func (p *planner) stopped() bool {
	return p.peer.GetAnnotations()[marker] != "" && (p.Peer.Kind == kindFlagger || p.peer.GetLabels()[argoInstanceLabel] == noArgoInstance)
}

// canary is Haldane's for the Deployment, or nil while that has none but one that the move replaces.
func (p *planner) canary() *object {
	return first(p.all(kindCanary), func(o *object) bool { return text(o, "spec.deployment") == p.Deployment && !p.replaces(o) })
}

// replaces tells a Canary that only observes the app, or that has no fields of its own, as when a ClusterCanaryPolicy has made it.
func (p *planner) replaces(canary *object) bool {
	observes := text(canary, "spec.mode") == string(v1alpha1.ModeObserve) && canary.GetName() == p.Name
	return text(canary, "spec.deployment") == p.Deployment && (observes || len(at[fields](canary.Object, "spec")) == 1)
}

func (p *planner) deployment() *object { return p.get(kindDeployment, p.Deployment) }

// old is nil once the workload that served the app has been deleted.
func (p *planner) old() *object {
	if o := p.find(p.Old); o != nil && o.GetDeletionTimestamp() == nil {
		return o
	}
	return nil
}

func (p *planner) refuse(cure, problem string, args ...any) {
	if refusal := (Refusal{fmt.Sprintf(problem, args...), cure}); !slices.Contains(p.refusals, refusal) {
		p.refusals = append(p.refusals, refusal)
	}
}

func (p *planner) note(about ref, message string, args ...any) {
	p.Notes = append(p.Notes, Note{Level: "check", Object: about.String(), Message: fmt.Sprintf(message, args...)})
}

// kubectl writes a command for the app's namespace.
func (p *planner) kubectl(command string, args ...any) string {
	return fmt.Sprintf("`kubectl -n %s %s`", p.namespace, fmt.Sprintf(command, args...))
}
