package rollout_test

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/lab/simulation"
	"github.com/haldane-dev/haldane/rollout"
)

var update = flag.Bool("update", false, "rewrite the transcripts, to be reviewed as a diff")

// A transcript's lines that start with > say what happens, and the indented ones what Haldane then does.
func TestTranscripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			require.NoError(t, err)
			p := &player{T: t}
			for line := range strings.Lines(string(want)) {
				if !strings.HasPrefix(line, "  ") {
					p.out.WriteString(line)
				}
				if events, found := strings.CutPrefix(line, ">"); found {
					p.play(events)
				}
			}
			if *update {
				require.NoError(t, os.WriteFile(path, []byte(p.out.String()), 0o644))
				return
			}
			assert.Equal(t, string(want), p.out.String(), "after a wanted change, run: go test ./rollout -update")
		})
	}
}

type player struct {
	*testing.T
	*simulation.World
	catalog simulation.Catalog
	out     strings.Builder
}

func (p *player) say(format string, args ...any) {
	fmt.Fprintf(&p.out, "  %s\n", p.catalog.Labelled(fmt.Sprintf(format, args...)))
}

// play lets the events, which semicolons part, happen at once.
func (p *player) play(events string) {
	for event := range strings.SplitSeq(events, ";") {
		words := strings.Fields(event)
		p.happen(words[0], words[1:])
	}
	steps := simulation.RealSteps()
	steps.Rollout = p.step
	_, settled := p.Settle(steps, func(write simulation.Write) bool {
		if action, acts := write.What.(rollout.Action); acts && !write.Conflicts {
			p.describe(action)
		}
		return simulation.Reliable(write)
	})
	require.True(p, settled, "no rest after %s", events)
	if strings.HasSuffix(strings.TrimSpace(events), "show") {
		p.show()
	}
	p.say("= %s | %s", p.summary(), cmp.Or(p.DescribePods(), "no pods"))
}

func (p *player) step(policy rollout.Policy, state rollout.State, seen rollout.Observed, now time.Time) rollout.Decision {
	before := fmt.Sprint(state, seen)
	require.Equal(p, before, fmt.Sprint(rollout.AfterQuestions(policy, state, seen, now)), "a question changed the facts")
	decision := rollout.Step(policy, state, seen, now)
	require.Equal(p, before, fmt.Sprint(state, seen), "Step changed its argument")
	for _, notice := range decision.Notices {
		p.say("%s %s: %s", map[bool]string{false: "event", true: "alert"}[notice.Warning], notice.Reason, notice.Message)
	}
	return decision
}

// show tells what the analysis goes by, with times from the start of the attempt, and what the attempt waits for.
func (p *player) show() {
	state := p.State()
	at := func(t time.Time) string { return rollout.Brief(t.Sub(state.StartedAt)) }
	text := "evidence from " + at(state.Phases[state.Phase].AnalysisStart()) + "; shares"
	for _, share := range state.Shares {
		text += fmt.Sprintf(" %s:%d/%d/%d", at(share.From), share.Weights.Main, share.Weights.Canary, share.Weights.Control)
	}
	p.say("%s", strings.ReplaceAll(text, "0/0/0", "unknown"))
	p.say("status: %s", state.Wait.Message)
}

func (p *player) summary() string {
	state := p.State()
	switch {
	case state.Number == 0:
		return "no Rollout"
	case state.Wait.Deadline.IsZero():
		return fmt.Sprintf("#%d %s", state.Number, state.Stage)
	}
	return fmt.Sprintf("#%d %s at %s, for up to %s: %s",
		state.Number, state.Stage, state.Phases[state.Phase].Name, rollout.Brief(state.Wait.Deadline.Sub(p.Now)), state.Wait.Reason)
}

func (p *player) describe(action rollout.Action) {
	switch action := action.(type) {
	case rollout.UpdateMain:
		before := p.Record()
		if action.Replicas != before.Replicas {
			p.say("scale main to %d", action.Replicas)
		}
		if action.Approved != before.Approved {
			p.say("approve %s", action.Approved.Name)
		}
		if action.Paused != before.Paused {
			p.say("%s", map[bool]string{false: "unpause", true: "pause"}[action.Paused])
		}
		if action.Health != before.Health && before.Health != "" {
			p.say("mark %s", action.Health)
		}
	case rollout.ScaleGroup:
		p.say("scale %s to %d", action.Role, action.Replicas)
	case rollout.WriteRoutes:
		p.say("route to %s", describeSplit(action.Split))
	case rollout.StartJob:
		p.say("start run %s", action.ID)
	case rollout.StopJob:
		p.say("stop run %s", action.ID)
	case rollout.Restore:
		p.say("approve %s, and restore its template", action.Name)
	case rollout.Rewrite:
		p.say("rewrite the template to %s", cmp.Or(action.Revision, "a restart"))
	default:
		p.say("%s", strings.NewReplacer("rollout.", "", "{}", "").Replace(fmt.Sprintf("%T%v", action, action)))
	}
}

func describeSplit(split rollout.Split) string {
	main, canary, control := split.Weights()
	text := map[bool]string{false: "the user's Service ", true: "main "}[split.Pinned] + main.String()
	if split.Canary {
		text += ", canary " + canary.String()
	}
	if split.Control {
		text += ", control " + control.String()
	}
	return text
}

func (p *player) happen(event string, words []string) {
	text := strings.Join(words, " ")
	switch event {
	case "app":
		p.World = p.newApp(words)
		p.CreateCanary()
		if !slices.Contains(words, "unadopted") {
			p.Settle(simulation.RealSteps(), simulation.Reliable)
		}
	case "show":
	case "apply":
		p.Apply(text)
	case "release":
		created := p.CreateRelease(text)
		require.NotNil(p, created)
		p.CreateCopies(created)
	case "delete-release":
		p.DeleteReleases()
	case "config-changed":
		p.Given.Release.Fault = rollout.Cause{Reason: "ConfigChanged", Message: "so the controller says"}
	case "config-shared":
		p.Given.Release.Shared = "another app uses it"
	case "hotfix":
		p.MarkHotfix(text)
	case "scale":
		p.Scale(p.number(text))
	case "after":
		p.Now = p.Now.Add(p.duration(text))
	case "judge":
		p.judge(words)
	case "haldane":
		p.Command(rollout.Verb(words[0]))
		p.Given.Command.Repeated = slices.Contains(words, "again")
		if slices.Contains(words, "--to") {
			p.Given.Command.Revision = p.catalog.Name(words[len(words)-1])
		}
	case "delete-rollouts":
		p.DeleteRollouts()
	case "phases":
		p.Policy.Percentages = p.percentages(text)
		p.Policy.Fingerprint, p.Policy.Rules = text, simulation.PlainRules(len(p.Policy.Percentages), false)
	case "delete-canary":
		p.DeleteCanary()
	case "bypass":
		p.Bypass()
	case "owner-pause":
		p.SetPaused(true)
	case "owner-resume":
		p.SetPaused(false)
	default:
		p.trouble(event, words)
	}
}

func (p *player) trouble(event string, words []string) {
	text := strings.Join(words, " ")
	switch event {
	case "never-ready":
		p.Sick[text] = true
	case "main-down":
		p.Sick["main "+p.Main[0].Revision.Label], p.Main[0].Ready = true, 0
	case "main-loses-pod":
		newest := p.Main[len(p.Main)-1]
		p.Sick["main "+newest.Revision.Label], newest.Ready = true, newest.Ready-1
	case "pods-linger":
		p.Lingering = true
	case "heal":
		clear(p.Sick)
		p.Given.Obstacle = rollout.Cause{}
	case "fault":
		group := p.Groups[rollout.Role(words[0])]
		group.Fault, group.Ready = rollout.Fault{Kind: rollout.FaultKind(words[1]), Message: "so the kubelet says", Object: words[0]}, 0
		group.Fault.Passing = slices.Contains(words, "passing")
	case "fault-passes":
		p.Groups[rollout.Role(text)].Fault = rollout.Fault{}
	case "room":
		p.setRoom(words)
	case "obstacle":
		p.Given.Obstacle = rollout.Cause{Reason: rollout.Reason(text), Message: "so the controller says"}
	case "service":
		p.Given.Service = rollout.Service{Name: "shop"}
		if text == "uneven" {
			p.Given.Service.Uneven = "Service shop keeps each client with one pod"
		}
		if text == "misses-new" {
			p.Given.Service.Obstacle = rollout.Because(rollout.ReasonServiceMissesCanary, "Service shop cannot reach both versions")
		}
	case "unwatched-for":
		p.Given.UnwatchedSince = p.Now.Add(-p.duration(text))
	case "job":
		p.EndJobs(map[string]rollout.Execution{
			"succeeds": {Outcome: rollout.JobSucceeded}, "fails": {Outcome: rollout.JobFailed, Message: "exit code 1"},
			"cannot-pull": {Outcome: rollout.JobRunning, Fault: rollout.Fault{Kind: rollout.ImagePull, Message: "it cannot pull its image"}},
		}[text])
	case "delete-jobs":
		p.DeleteJobs()
	case "closed-for":
		p.Given.Closure = rollout.Closure{Why: "it is the weekend", Until: p.Now.Add(p.duration(text))}
	case "queue-full", "queue-free":
		p.Given.Queued = event == "queue-full"
	case "open":
		p.Given.Closure = rollout.Closure{}
	case "reset-route":
		p.SetRoute(rollout.Split{})
	case "router-refuses":
		p.Given.Routes.Status = rollout.RouterStatus{Answer: rollout.RouterRefused, Message: "so the router says"}
	case "router-lag":
		p.RouterLag = p.duration(text)
	case "autoscaler":
		p.Given.Autoscaler = map[string]rollout.Autoscaler{"cpu": rollout.ByLoad, "memory": rollout.ByMemory}[text]
	case "stray":
		p.Given.Main.StrayReplicaSets = words
	case "pods":
		for _, name := range words {
			p.Given.Main.Pods = append(p.Given.Main.Pods, rollout.Pod{Name: name, Created: p.Now, Ready: true})
		}
	default:
		p.Fatalf("unknown event %q", event)
	}
}

// setRoom takes a number of pods, and what runs out beyond it.
func (p *player) setRoom(words []string) {
	shortages := map[string]rollout.Shortage{"quota": rollout.PodQuota, "nodes": rollout.FullNodes, "ports": rollout.OnePodANode, "volume": rollout.VolumeForOnePod}
	require.Contains(p, shortages, words[1])
	p.Room = simulation.Room{Pods: p.number(words[0]), Shortage: shortages[words[1]]}
}

func (p *player) judge(words []string) {
	verdicts := map[string]judge.Verdict{
		"pass": judge.Pass, "fail": judge.Fail, "undecided": judge.Undecided, "inconclusive": judge.Inconclusive, "no-data": judge.NoData,
	}
	require.Contains(p, verdicts, words[0])
	analysis := rollout.Analysis{
		Verdict: verdicts[words[0]], Summary: "the judge says " + words[0], Through: p.Now, Step: time.Minute, Expires: p.Now.Add(time.Minute),
	}
	if analysis.Verdict != judge.Pass {
		analysis.Unproven = []string{"errors"}
	}
	for _, word := range words[1:] {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "cleared":
			analysis.Cleared = "not grossly worse"
		case "unproven":
			analysis.Unproven = strings.Split(value, ",")
		case "needs":
			analysis.ToClear, analysis.ToProve = p.duration(value)/20, p.duration(value)
		case "served":
			counts := strings.Split(value, "/")
			analysis.Served = rollout.Served{Main: float64(p.number(counts[0])), Canary: float64(p.number(counts[1])), Control: float64(p.number(counts[2]))}
		default:
			analysis.HarmlessRequests = p.number(word)
		}
	}
	p.Judge(analysis)
}

func (p *player) newApp(words []string) *simulation.World {
	policy := rollout.Policy{ControlUpTo: 25_00, Overprovision: true, OnInconclusive: rollout.HoldInconclusive, MinRequests: 100}
	size := rollout.Size{MaxSurge: 1}
	for _, word := range words {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "replicas":
			size.Replicas = p.number(value)
		case "maxSurge":
			size.MaxSurge = p.number(value)
		case "maxUnavailable":
			size.MaxUnavailable = p.number(value)
		case "phases":
			policy.Percentages = p.percentages(value)
			policy.Rules = simulation.PlainRules(len(policy.Percentages), false)
		case "analysed":
			policy.Rules = simulation.PlainRules(len(policy.Percentages), true)
		case "as-one":
			policy.Judging = simulation.PlainJudging(policy.Rules)
		case "also-proves":
			policy.Judging[p.number(value)-1].ClearsOnly = false
		case "controlUpTo":
			policy.ControlUpTo = p.percentages(value)[0]
		case "drain":
			policy.Drain = p.duration(value)
		case "sticky":
			policy.Sticky = true
		case "predeploy", "verify", "postdeploy", "gate":
			phase, setting, _ := strings.Cut(value, ":")
			p.setRule(&policy.Rules[p.number(phase)-1], key, setting)
		case "router":
			policy.Routed, policy.Router, policy.DrainDelay = true, value, 15*time.Second
		case "unadopted":
		case "require-approval":
			policy.RequireApproval = true
		case "manifests-only":
			policy.ManifestsOnly = true
		case "switch":
			policy.Switch = true
		case "no-overprovision":
			policy.Overprovision = false
		case "onInconclusive":
			policy.OnInconclusive = rollout.OnInconclusive(value)
		default:
			p.Fatalf("unknown setting %q", word)
		}
	}
	w := simulation.NewWorld(&p.catalog, policy, size)
	if policy.Router == "silent" {
		w.Given.Routes.Status.Answer = rollout.RouterSilent
	}
	return w
}

func (p *player) setRule(rules *rollout.Rules, key, setting string) {
	jobs := map[string]*[]string{"predeploy": &rules.Predeploy, "verify": &rules.Verify, "postdeploy": &rules.Postdeploy}
	if key != "gate" {
		*jobs[key] = strings.Split(setting, ",")
	} else if rules.Manual = setting == "manual"; !rules.Manual {
		rules.Soak = p.duration(setting)
	}
}

func (p *player) duration(text string) time.Duration {
	duration, err := time.ParseDuration(text)
	require.NoError(p, err)
	return duration
}

func (p *player) number(text string) int {
	n, err := strconv.Atoi(text)
	require.NoError(p, err)
	return n
}

func (p *player) percentages(text string) (percentages []rollout.Percent) {
	for word := range strings.SplitSeq(text, ",") {
		percent, err := strconv.ParseFloat(word, 64)
		require.NoError(p, err)
		percentages = append(percentages, rollout.Percent(math.Round(100*percent)))
	}
	return percentages
}
