package configs

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/podconfig"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// trial is an app of one kind, and what its owner does to it.
type trial struct {
	daemon
	*rand.Rand
	// use is how its pods read the ConfigMap. hashed gives each version's ConfigMap, Secret and ServiceAccount names of their own.
	use    string
	hashed bool
	// earned holds each image, with the content of its ConfigMap, that main may run.
	earned map[string]bool
	story  []string
	broken string
	dead   bool
	tally  tally
}

// tally shows that the events reach what they are meant to.
type tally struct{ promotions, evictions, rolls, undos int }

func newTrial(seed uint64, step func(podconfig.Observed, time.Time) podconfig.Decision, known map[workload.Template]parsed) *trial {
	tr := &trial{Rand: rand.New(rand.NewPCG(seed, 0)), earned: map[string]bool{"v1 c1": true}}
	tr.use, tr.hashed, tr.judged = []string{"env", "env", "optional", "folder"}[tr.IntN(4)], tr.IntN(4) == 0, tr.IntN(4) > 0
	tr.step, tr.write = step, tr.send
	tr.world = &world{
		now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), size: rollout.Size{Replicas: 1 + tr.IntN(4), MaxSurge: 1, MaxUnavailable: tr.IntN(2)},
		deployment: hold.Deployment{Name: "shop", UID: "shop", Template: tr.template(1)}, parsed: known,
		config: map[podconfig.Ref]object{}, records: map[string]string{}, groups: map[rollout.Role]rollout.Group{},
	}
	tr.created = tr.checkNewPod
	tr.say("> %+v, used as %s, hashed names %t, judged %t", tr.size, tr.use, tr.hashed, tr.judged)
	tr.applyConfig(1, "c1")
	for tr.kubernetes() {
	}
	tr.canary = true
	tr.settle()
	return tr
}

func (tr *trial) say(format string, args ...any) {
	if tr.broken == "" {
		tr.story = append(tr.story, fmt.Sprintf(format, args...))
	}
}

func (tr *trial) refute(broken bool, format string, args ...any) {
	if broken && tr.broken == "" {
		tr.broken = fmt.Sprintf(format, args...)
	}
}

func (tr *trial) refs(version int) (configMap, secret podconfig.Ref) {
	if !tr.hashed {
		version = 0
	}
	return podconfig.Ref{Kind: podconfig.ConfigMap, Name: fmt.Sprint("settings-", version)}, podconfig.Ref{Kind: podconfig.Secret, Name: fmt.Sprint("db-", version)}
}

// account has the name of the version's Secret.
func (tr *trial) account(version int) podconfig.Ref {
	_, secret := tr.refs(version)
	return podconfig.Ref{Kind: podconfig.ServiceAccount, Name: secret.Name}
}

func (tr *trial) template(version int) workload.Template {
	configMap, secret := tr.refs(version)
	form := map[string]string{
		"env":      `"envFrom": [{"configMapRef": {"name": %q}}, {"secretRef": {"name": %q}}]}]`,
		"optional": `"envFrom": [{"configMapRef": {"name": %q, "optional": true}}, {"secretRef": {"name": %q}}]}]`,
		"folder":   `"volumeMounts": [{"name": "a"}]}], "volumes": [{"name": "a", "configMap": {"name": %q}}, {"name": "b", "secret": {"secretName": %q}}]`,
	}[tr.use]
	return workload.ParseTemplate(fmt.Appendf(nil, `{"spec": {"serviceAccountName": %q, "containers": [{"image": "v%d", `+form+`}}`,
		tr.account(version).Name, version, configMap.Name, secret.Name))
}

func (tr *trial) applyConfig(version int, content string) {
	configMap, secret := tr.refs(version)
	tr.say("> apply %s with %s", configMap, content)
	if tr.canary && tr.config[configMap].content != content {
		tr.announce(configMap)
	}
	tr.put(configMap, content, "")
	tr.put(secret, "", "")
	tr.put(tr.account(version), "", "")
}

// prune deletes the user's object. Admission first sets a Secret or a ServiceAccount aside that the approved version uses.
func (tr *trial) prune(ref podconfig.Ref) {
	approval, adopted := tr.deployment.Approval()
	if _, exists := tr.config[ref]; exists && adopted && slices.Contains(tr.parse(approval.Inline()).All, ref) {
		if aside := (podconfig.Ref{Kind: ref.Kind, Name: podconfig.AsideName(ref.Name)}); ref.Kind != podconfig.ConfigMap {
			tr.remove(aside)
			tr.put(aside, "", podconfig.Aside)
		}
		tr.announce(ref)
	}
	tr.remove(ref)
}

// announce is admission, which holds an edit back until the daemon lets it in.
func (tr *trial) announce(edited podconfig.Ref) {
	tr.cached = tr.config
	tr.editing, tr.replaced, tr.letIn = []podconfig.Ref{edited}, tr.config[edited], false
	for i := 0; !tr.letIn && tr.broken == ""; i++ {
		tr.refute(i > 200, "the edit is never let in")
		tr.proceed(1)
	}
	tr.proceed(tr.IntN(3))
}

// holdsEditsAlone says that a ConfigMap which is changed alone gets a canary. The other apps change theirs only with the template.
func (tr *trial) holdsEditsAlone() bool { return tr.judged && tr.use != "folder" }

func (tr *trial) version(template workload.Template) int {
	return int(tr.parse(template).image[1] - '0')
}

func (tr *trial) happen() {
	events := []func(){tr.release, tr.release, tr.edit, tr.revert, tr.promote, tr.promote, tr.abort, tr.undo, tr.losePod, tr.restartContainer, tr.wait}
	events[tr.IntN(len(events))]()
	tr.proceed(tr.IntN(12))
	if tr.IntN(3) == 0 {
		tr.settle()
	}
}

func (tr *trial) release() {
	version := 1 + tr.IntN(4)
	tr.apply(version, fmt.Sprint("c", version))
}

func (tr *trial) revert() {
	approval, _ := tr.deployment.Approval()
	version := tr.version(approval.Inline())
	configMap, _ := tr.refs(version)
	if content := approval.Config.Approved[configMap.Name]; content != podconfig.Absent {
		tr.apply(version, content)
	}
}

// apply makes a release's writes in any order, with the daemon, Kubernetes and bad luck at work between them.
func (tr *trial) apply(version int, content string) {
	last := tr.version(tr.deployment.Template)
	writes := []func(){
		func() { tr.applyConfig(version, content) },
		func() { tr.say("> apply v%d", version); tr.applyTemplate(tr.template(version)) },
	}
	if tr.hashed && last != version {
		writes = append(writes, func() {
			configMap, secret := tr.refs(last)
			tr.say("> prune %s and %s", configMap, secret)
			tr.prune(configMap)
			tr.prune(secret)
			tr.prune(tr.account(last))
		})
	}
	for _, i := range tr.Perm(len(writes)) {
		writes[i]()
		if tr.IntN(3) == 0 {
			tr.losePod()
		}
		tr.proceed(tr.IntN(4))
	}
}

func (tr *trial) edit() {
	version := tr.version(tr.deployment.Template)
	switch configMap, _ := tr.refs(version); {
	case !tr.holdsEditsAlone():
	case tr.use == "optional" && tr.IntN(3) == 0:
		tr.say("> delete %s", configMap)
		tr.prune(configMap)
	default:
		tr.applyConfig(version, fmt.Sprint("c", 1+tr.IntN(4)))
	}
}

func (tr *trial) give(verb rollout.Verb) {
	if tr.command.ID == "" {
		tr.say("> haldane %s", verb)
		tr.made++
		tr.command = rollout.Command{ID: fmt.Sprint(tr.made), Verb: verb, At: tr.now, Attempt: tr.state.Number}
	}
}

// promote is a person's word on what they see the canary run.
func (tr *trial) promote() {
	tr.settle()
	if read := tr.readBy(tr.deployment.Template); tr.state.Stage == rollout.Verifying && read != "" {
		tr.earned[tr.parse(tr.deployment.Template).image+" "+read] = true
		tr.tally.promotions++
		tr.give(rollout.VerbPromote)
	}
}

func (tr *trial) abort() { tr.give(rollout.VerbAbort) }

func (tr *trial) undo() {
	// With hashed names the earlier config is gone, and the controller refuses.
	if tr.settle(); !tr.hashed {
		tr.give(rollout.VerbUndo)
		tr.settle()
	}
}

func (tr *trial) losePod() {
	if len(tr.pods) > 0 {
		lost := tr.pods[tr.IntN(len(tr.pods))]
		tr.say("> %s is lost", lost.name)
		tr.delete(lost)
	}
}

func (tr *trial) restartContainer() {
	if len(tr.pods) > 0 {
		crashed := tr.pods[tr.IntN(len(tr.pods))]
		tr.say("> the container of %s restarts", crashed.name)
		crashed.read = ""
	}
}

func (tr *trial) wait() {
	tr.settle()
	tr.say("> after 3m")
	tr.now = tr.now.Add(3 * time.Minute)
}

// proceed lets the cache lag, and the daemon die.
func (tr *trial) proceed(steps int) {
	for range steps {
		if tr.IntN(4) > 0 {
			tr.cached = tr.config
		}
		tr.write = func(what any, do func()) bool {
			tr.dead = tr.dead || tr.IntN(8) == 0
			return !tr.dead && tr.send(what, do)
		}
		tr.reconcile()
		tr.write, tr.dead = tr.send, false
		for range tr.IntN(3) {
			tr.kubernetes()
		}
	}
}

func (tr *trial) send(what any, do func()) bool {
	tr.say("  %T%+v", what, what)
	before := ready(tr.pods)
	do()
	switch what.(type) {
	case rollout.EvictPod:
		tr.tally.evictions++
		serving := ready(tr.pods) + tr.groups[rollout.Control].Available
		tr.refute(ready(tr.pods) < before && serving < tr.size.Fewest(), "an eviction went over maxUnavailable")
	case podconfig.Retire:
		tr.tally.rolls++
	case podconfig.WriteBack:
		tr.tally.undos++
	}
	return true
}

// settle runs a daemon that meets no faults until all is quiet, and then checks the promises.
func (tr *trial) settle() {
	for range 500 {
		tr.cached = tr.config
		if tr.broken != "" {
			return
		}
		if busy := tr.reconcile(); !tr.kubernetes() && !busy {
			tr.check()
			tr.now = tr.now.Add(5 * time.Second)
			return
		}
	}
	tr.refute(true, "the writes never end")
}

// checkNewPod holds at every moment, since no edit is stored while main would make a pod that reads it.
func (tr *trial) checkNewPod(p *pod) {
	runs := tr.parse(p.template).image + " " + tr.readBy(p.template)
	tr.refute(tr.readBy(p.template) != "" && !tr.earned[runs], "main creates %s to run %s, which was never approved", p.name, runs)
}

// check is the first promise for config, and the sixth.
func (tr *trial) check() {
	stable := tr.deployment.Annotations[hold.State] == string(rollout.HealthStable)
	for _, p := range tr.pods {
		uses := tr.parse(p.template)
		runs := uses.image + " " + p.read
		tr.refute(p.read == "", "%s cannot start", p.name)
		tr.refute(!tr.earned[runs], "main runs %s in %s, which was never approved", runs, p.name)
		tr.refute(stable && slices.ContainsFunc(uses.All, podconfig.IsCopy), "it is Stable, and %s names a copy", p.name)
		tr.refute(stable && p.read != tr.readBy(tr.deployment.Template), "it is Stable, and %s does not run what was applied", p.name)
	}
}

// comeToRest takes back what is held, removes the Canary, and finds nothing left.
func (tr *trial) comeToRest() {
	tr.settle()
	approval, _ := tr.deployment.Approval()
	version := tr.version(approval.Inline())
	configMap, _ := tr.refs(version)
	tr.say("> the approved files are applied")
	tr.applyConfig(version, cmp.Or(approval.Config.Approved[configMap.Name], "none is on record"))
	if approval.Config.Approved[configMap.Name] == podconfig.Absent {
		tr.prune(configMap)
	}
	tr.applyTemplate(tr.template(version))
	tr.wait()
	tr.settle()
	tr.refute(tr.deployment.Paused || tr.deployment.Annotations[hold.State] != string(rollout.HealthStable), "it does not come to rest")
	for ref, config := range tr.config {
		tr.refute(config.kept != "", "leaked: %s", ref)
	}
	for _, set := range tr.sets {
		tr.refute(slices.ContainsFunc(tr.parse(set.template).All, podconfig.IsCopy), "leaked: %s, which names a copy", set.name)
	}
	tr.say("> delete the Canary")
	tr.canary = false
	tr.settle()
	tr.refute(len(tr.records) > 0, "leaked: the records %v", tr.records)
}
