package configs

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// daemon is the controller's reads and writes.
type daemon struct {
	*world
	judged bool
	step   func(podconfig.Observed, time.Time) podconfig.Decision
	// cached is the config as its watch last delivered it.
	cached map[podconfig.Ref]object
	// editing is the config whose edit or deletion admission has announced, and replaced what it was. letIn says that the edit may be stored.
	editing  []podconfig.Ref
	replaced object
	letIn    bool
	// write makes one, unless the daemon has died.
	write func(what any, do func()) (ok bool)
}

// reconcile keeps the controller's order, and reports whether it had anything to write.
func (d *daemon) reconcile() (busy bool) {
	if len(d.editing) > 0 && d.cached[d.editing[0]] != d.replaced {
		d.editing = nil
	}
	if d.canary && d.deployment.Adoptable() {
		d.write("adopt", func() { d.change(d.deployment.Adopt(d.deployment.Template, nil)) })
		return true
	}
	decision := d.step(d.observeConfig(), d.now)
	for _, action := range decision.Actions {
		if !d.performConfig(action) {
			return true
		}
	}
	if decision.Ledger != nil {
		d.write(*decision.Ledger, func() { d.change(d.deployment.KeepConfig(*decision.Ledger)) })
	}
	if decision.Ledger != nil || len(decision.Actions) > 0 || decision.Exposed {
		return decision.Ledger != nil || len(decision.Actions) > 0
	}
	if d.heal(decision.Copies) {
		return true
	}
	if len(d.editing) > 0 && !d.letIn && !decision.EditsWait {
		d.write("let the edit in", func() { d.letIn = true })
		return true
	}
	return d.stepRollout(decision)
}

// heal stands in for hold.Deployment.Heal, which finishes a rolling update that a hold has paused.
func (d *daemon) heal(copies podconfig.Names) (busy bool) {
	approval, adopted := d.deployment.Approval()
	isApproved := func(set *replicaSet) bool { return d.parse(set.made).hash == approval.Hash }
	old := slices.IndexFunc(d.sets, func(set *replicaSet) bool { return !isApproved(set) && set.desired > 0 })
	if !adopted || old < 0 || (!approval.Config.Pinned && d.parse(d.deployment.Template).hash == approval.Hash) {
		return false
	}
	d.write("move a pod to the approved ReplicaSet", func() {
		if !slices.ContainsFunc(d.sets, isApproved) {
			d.made++
			template := approval.Inline()
			d.sets = append(d.sets, &replicaSet{name: fmt.Sprint("set-", d.made), made: template, template: podconfig.Renamed(template, copies), copies: copies})
		}
		approved := d.sets[slices.IndexFunc(d.sets, isApproved)]
		d.sets[old].desired, approved.desired = d.sets[old].desired-1, min(d.size.Replicas, approved.desired+1)
	})
	return true
}

func (d *daemon) observeConfig() podconfig.Observed {
	approval, adopted := d.deployment.Approval()
	applied, approved := d.parse(d.deployment.Template), d.parse(approval.Inline())
	seen := podconfig.Observed{
		Deployment: "shop", Managed: adopted, Ledger: approval.Config, Approved: approved.Uses, Applied: applied.Uses, Judged: d.judged && d.canary,
		Config: map[podconfig.Ref]podconfig.Object{}, Records: slices.Sorted(maps.Keys(d.records)), Paused: d.deployment.Paused, Lagging: d.lagging,
		Editing: d.editing,
		Groups:  d.groups[rollout.Control].Exists, Attempt: podconfig.AttemptOf(d.state), Revisions: podconfig.RevisionsOf(d.state, history(approval)),
	}
	if applied.hash != approved.hash {
		seen.Template = podconfig.Changed
	}
	for ref, config := range d.cached {
		seen.Config[ref] = podconfig.Object{Digest: config.content, Written: config.written, Created: config.created, Kept: config.kept}
	}
	for _, set := range d.sets {
		made := d.parse(set.made)
		seen.ReplicaSets = append(seen.ReplicaSets, podconfig.ReplicaSet{
			Name: set.name, Revision: made.Name, Approved: made.hash == approval.Hash, Applied: made.hash == applied.hash, Idle: d.idle(set),
			Current: set.template == d.deployment.Template, Uses: d.parse(set.template).All, Copies: set.copies,
		})
	}
	for _, p := range d.pods {
		seen.Pods = append(seen.Pods, podconfig.Pod{
			Name: p.name, ReplicaSet: p.set.name, Uses: d.parse(p.template).All, Started: p.started, Waiting: p.read == "", Ready: p.read != "",
		})
	}
	return seen
}

func (d *daemon) idle(set *replicaSet) bool { return set.desired+len(d.podsOf(set)) == 0 }

func history(approval hold.Approval) (revisions []rollout.Revision) {
	for _, entry := range approval.History {
		revisions = append(revisions, rollout.Revision(entry))
	}
	return revisions
}

func (d *daemon) setNamed(name string) *replicaSet {
	return d.sets[slices.IndexFunc(d.sets, func(set *replicaSet) bool { return set.name == name })]
}

func configMap(name string) podconfig.Ref {
	return podconfig.Ref{Kind: podconfig.ConfigMap, Name: name}
}

func (d *daemon) performConfig(action podconfig.Action) (ok bool) {
	// The controller takes no step until its cache has seen its own writes.
	toConfig := func(do func()) bool { return d.write(action, func() { do(); d.cached = d.config }) }
	switch a := action.(type) {
	case podconfig.Record:
		return d.config[configMap(a.From)].content == a.Digest && d.write(a, func() { d.records[a.Name] = a.Digest })
	case podconfig.Copy:
		return toConfig(func() { d.put(configMap(a.Name), d.records[a.Name], podconfig.Copied) })
	case podconfig.WriteBack:
		_, exists := d.config[configMap(a.Name)]
		return exists && toConfig(func() { d.put(configMap(a.Name), d.records[a.Record], "") })
	case podconfig.DeleteCopy:
		return toConfig(func() { d.remove(a.Ref) })
	case podconfig.DeleteRecord:
		return d.write(a, func() { delete(d.records, a.Name) })
	case podconfig.Point:
		set := d.setNamed(a.ReplicaSet)
		return d.write(a, func() { set.template, set.copies = podconfig.Renamed(set.made, a.Copies), a.Copies })
	case podconfig.Retire:
		set := d.setNamed(a.ReplicaSet)
		return d.write(a, func() { set.made, set.copies = set.template, nil })
	case podconfig.DeleteReplicaSet:
		return d.write(a, func() { d.sets = slices.DeleteFunc(d.sets, func(set *replicaSet) bool { return set.name == a.Name }) })
	}
	panic("nothing here makes what the first release put back")
}

func (d *daemon) observe(config podconfig.Decision) rollout.Observed {
	approval, adopted := d.deployment.Approval()
	marks := d.deployment.Annotations
	seen := rollout.Observed{Size: d.size, Canary: d.groups[rollout.Canary], Control: d.groups[rollout.Control], Command: d.command}
	switch {
	case !adopted:
		seen.Management = rollout.Unmanaged
	case !d.canary:
		seen.Management = rollout.Removed
	}
	main := &seen.Main
	main.Record = rollout.Record{
		Replicas: d.size.Replicas, Paused: d.deployment.Paused, History: history(approval), Health: rollout.Health(marks[hold.State]), Message: marks[hold.Message],
	}
	applied := d.parse(d.deployment.Template)
	seen.Template, main.Approved = applied.Revision, rollout.Revision{Name: marks[hold.Approved], HashWithoutRestarts: d.parse(approval.Inline()).HashWithoutRestarts}
	if applied.hash == approval.Hash {
		seen.Template = main.Approved
	}
	seen.Template, main.Approved = approval.Config.Revisions(seen.Template, main.Approved, config.Wanted)
	main.Pinned, main.OnCopies, main.LastRewrite = approval.Config.Pinned, config.OnCopies, approval.LastRewrite
	d.observePods(main, approval, config.Stale)
	return seen
}

func (d *daemon) observePods(main *rollout.Main, approval hold.Approval, stale []string) {
	versions, others, approvedReady := 0, 0, 0
	for _, set := range d.sets {
		switch {
		case d.idle(set):
			continue
		case d.parse(set.made).hash == approval.Hash:
			approvedReady += ready(d.podsOf(set))
		default:
			others++
		}
		versions++
	}
	main.Available, main.Running = ready(d.pods), len(d.pods)
	main.Settled, main.ApprovedDown, main.OneVersion = others == 0 && approvedReady >= d.size.Replicas, approvedReady == 0, versions == 1
	for _, earlier := range main.History {
		if d.templateOf(earlier.Name) != "" {
			main.Retained = append(main.Retained, earlier.Name)
		}
	}
	for _, p := range d.pods {
		main.Pods = append(main.Pods, rollout.Pod{Name: p.name, Created: p.created, Ready: p.read != "", Stale: slices.Contains(stale, p.name)})
	}
}

func (d *daemon) templateOf(revision string) workload.Template {
	approval, _ := d.deployment.Approval()
	templates := []workload.Template{approval.Inline()}
	for _, set := range d.sets {
		templates = append(templates, set.made)
	}
	for _, template := range templates {
		if d.parse(template).Name == rollout.TemplateName(revision) {
			return template
		}
	}
	return ""
}

func (d *daemon) stepRollout(config podconfig.Decision) (busy bool) {
	const week = 7 * 24 * time.Hour
	policy := rollout.Policy{
		Overprovision: true, Percentages: []rollout.Percent{20_00}, ControlUpTo: 25_00, Rules: []rollout.Rules{{Manual: true}, {}},
		Deadlines: rollout.Deadlines{Progress: 10 * time.Minute, Gate: week},
	}
	decision := rollout.Step(policy, d.state, d.observe(config), d.now)
	if busy = summary(decision.State) != summary(d.state); !busy {
		d.state = decision.State
	} else if !d.write(summary(decision.State), func() { d.save(decision.State) }) {
		return true
	}
	held := d.deployment
	held.Content, held.Replicas = config.Wanted, d.size.Replicas
	for _, action := range decision.Actions {
		busy = d.perform(action, held) || busy
	}
	return busy
}

// outline is what tells one saved state from the next.
type outline struct {
	Number, Receipts int
	Revision         string
	Stage            rollout.Stage
	Substage         rollout.Substage
	Restarting       bool
}

func summary(s rollout.State) outline {
	return outline{s.Number, len(s.Commands), s.Revision.Name, s.Stage, s.Substage, !s.Restart.Before.IsZero()}
}

func (d *daemon) save(state rollout.State) {
	d.state = state
	if slices.ContainsFunc(state.Commands, func(r rollout.Receipt) bool { return r.ID == d.command.ID }) {
		d.command = rollout.Command{}
	}
}

func (d *daemon) perform(action rollout.Action, held hold.Deployment) (busy bool) {
	// A second write in one step meets a conflict.
	toMain := func(change hold.Change) {
		if maps.Equal(held.Annotations, d.deployment.Annotations) {
			d.write(action, func() { d.change(change) })
		}
	}
	switch a := action.(type) {
	case rollout.UpdateMain:
		if change := held.Update(a.Record); change.Approves == "" || len(d.editing) == 0 {
			toMain(change)
		}
	case rollout.Rewrite:
		toMain(held.Rewrite(d.templateOf(a.Revision), a.Revision, a.Command))
	case rollout.Unmanage:
		if held.Unmanage().IsZero() {
			return false
		}
		toMain(held.Unmanage())
	case rollout.ScaleGroup:
		group := rollout.Group{Exists: true, Attempt: d.state.Number, Desired: a.Replicas, Available: a.Replicas, Running: a.Replicas, ReplicaSet: "group"}
		d.write(a, func() {
			if d.groups[a.Role] = group; a.Replicas == 0 {
				delete(d.groups, a.Role)
			}
		})
	case rollout.EvictPod:
		d.write(a, func() { d.delete(d.pods[slices.IndexFunc(d.pods, func(p *pod) bool { return p.name == a.Name })]) })
	}
	return true
}
