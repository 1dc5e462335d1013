package page

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/console/chart"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/status"
)

// phaseNode is one phase in the graph.
type phaseNode struct {
	Name, Share string
	Mark
	// Checks are what the phase has to get through, in order.
	Checks []Mark
	// AtZero says which requests reach a canary that has no share.
	AtZero string
	// Through says that the rollout went on from it.
	Through bool
	// URL shows its evidence, and Shown says that this page does.
	URL           string
	Shown, judged bool
}

func phaseNodes(r *v1alpha1.Rollout) (nodes []phaseNode) {
	for _, phase := range r.Status.Phases {
		node := phaseNode{Name: phase.Name, Share: status.Percentage(phase.Percent), Mark: markOf(phase.Outcome)}
		node.Checks = checksOf(phase, r.Status.Phase)
		if phase.Name == rollout.StablePhase && node.Tone == Good {
			node.Label = "Done"
		}
		if wait := r.Status.Wait; wait != nil && node.Tone == Busy {
			node.Mark = waitMark(rollout.Reason(wait.Reason))
		}
		if phase.Outcome == string(rollout.Pending) && r.Status.Result != nil && rollout.Stage(r.Status.Stage) != rollout.Promoting {
			node.Label = "Not reached"
		}
		if length := took(phase.StartedAt.Time, phase.EndedAt.Time); length != "" {
			node.Label += " after " + length
		}
		node.Through = wentThrough(phase)
		_, node.judged = status.ResultOf(phase)
		nodes = append(nodes, node)
	}
	return nodes
}

func wentThrough(phase v1alpha1.PhaseStatus) bool {
	return slices.Contains([]rollout.Outcome{rollout.Passed, rollout.Advanced, rollout.Unproven}, rollout.Outcome(phase.Outcome))
}

func (n *phaseNode) link(base string, r *v1alpha1.Rollout, latest bool) {
	query := url.Values{"phase": {n.Name}}
	if !latest {
		query.Set("rollout", r.Name)
	}
	if n.judged {
		n.URL = base + "?" + query.Encode()
	}
}

func checksOf(phase v1alpha1.PhaseStatus, present string) (checks []Mark) {
	jobs := func(hook string, names []string) {
		for _, name := range names {
			check := Mark{Idle, name + ": " + hook}
			for _, run := range phase.Jobs {
				if run.Job == name && run.Hook == hook {
					check = Mark{markOf(run.Outcome).Tone, name + ": " + strings.ToLower(run.Outcome)}
				}
			}
			checks = append(checks, check)
		}
	}
	jobs("predeploy", phase.Rules.Predeploy)
	jobs("verify", phase.Rules.Verify)
	if result, judged := status.ResultOf(phase); judged {
		mark := verdictMark(result.Verdict)
		if !phase.EndedAt.IsZero() {
			mark = mark.stopped()
		}
		if status.Cleared(phase) != "" {
			mark = clearedMark()
		}
		checks = append(checks, Mark{mark.Tone, "analysis: " + strings.ToLower(mark.Label)})
	} else if phase.Rules.Analysis != "" {
		checks = append(checks, Mark{Idle, "analysis"})
	}
	jobs("postdeploy", phase.Rules.Postdeploy)
	gate := Mark{Idle, "manual gate"}
	if wait := phase.Rules.Wait.Duration; wait > 0 {
		gate.Label = "wait " + status.Span(wait)
	}
	switch {
	case phase.AdvancedBy != "":
		return append(checks, Mark{Good, "advanced by " + phase.AdvancedBy})
	case phase.Name == rollout.StablePhase || !phase.Rules.Manual && phase.Rules.Wait.Duration == 0:
		return checks
	case wentThrough(phase):
		gate.Tone = Good
	case phase.Name == present && !phase.ProvenAt.IsZero() && phase.EndedAt.IsZero():
		gate.Tone = Waiting
	}
	return append(checks, gate)
}

func clearedMark() Mark { return Mark{Good, "Not much worse"} }

// traffic is how requests are, or were, shared.
type traffic struct {
	Title, Note string
	Shares      []share
}

type share struct {
	Group     string
	At, Width chart.Percent
}

func shared(title, note string, canary, control rollout.Percent) *traffic {
	t := &traffic{Title: title, Note: note}
	var at chart.Percent
	for i, part := range []rollout.Percent{canary, control, rollout.Whole - canary - control} {
		if width := chart.Percent(part) / 100; width > 0 {
			t.Shares, at = append(t.Shares, share{[]string{"canary", "control", "main"}[i], at, width}), at+width
		}
	}
	return t
}

// trafficOf shows the split in force while an attempt runs, and afterwards its last one. It is nil if no canary served.
func trafficOf(r *v1alpha1.Rollout) *traffic {
	state := record.Load(r)
	for i, phase := range slices.Backward(state.Phases) {
		if phase.ServingAt.IsZero() || phase.Name == rollout.StablePhase || phase.Pods.Canary == 0 {
			continue
		}
		title := "Traffic in " + called(phase.Name)
		if !phase.EndedAt.IsZero() {
			title = "Traffic as it was in " + called(phase.Name)
		}
		if _, canary, control := state.Traffic.Split.Weights(); state.Stage.Active() && state.Traffic.Split.Canary {
			note := fmt.Sprintf("These are the route's weights. In %s: %s.", called(phase.Name), status.Shares(r.Status.Phases[i]))
			return shared("Traffic now", note, canary, control)
		}
		var control rollout.Percent
		if phase.Pods.Control > 0 {
			control = phase.Achieved
		}
		return shared(title, fmt.Sprintf("The bar shows what is expected. The canary: %s. Pods: %d canary, %d control, %d main.",
			status.Shares(r.Status.Phases[i]), phase.Pods.Canary, phase.Pods.Control, phase.Pods.Main), phase.Achieved, control)
	}
	return nil
}

func pipedTraffic(piped *v1alpha1.PipelineStatus) *traffic {
	if piped == nil {
		return nil
	}
	percent, _ := policy.ParsePercent(string(piped.Percent)) // the daemon wrote it
	_, canary, control := rollout.Split{Canary: true, Control: piped.Control, Percent: percent}.Weights()
	note := fmt.Sprintf("%s asked, %s expected. A pipeline runs the groups.", percent, status.Percentage(piped.Achieved))
	return shared("Traffic now", note, canary, control)
}

// maxPods bounds the list of a group. Those in trouble come first.
const maxPods = 8

type podGroup struct {
	Name               string
	Ready, Total, More int
	Pods               []podRow
}

type podRow struct {
	status.Pod
	Mark
}

func podGroups(pods []status.Pod) (groups []podGroup) {
	for _, name := range []string{"canary", "control", "main"} {
		group := podGroup{Name: name}
		for _, pod := range pods {
			if pod.Group != name {
				continue
			}
			tone := cmp.Or(map[string]Tone{status.PodReady: Good, status.PodStarting: Busy, status.PodStopping: Idle}[pod.State], Warning)
			if group.Pods = append(group.Pods, podRow{pod, Mark{tone, pod.State}}); tone == Good {
				group.Ready++
			}
			if pod.State != status.PodStopping {
				group.Total++
			}
		}
		order := []Tone{Warning, Busy, Good, Idle}
		slices.SortStableFunc(group.Pods, func(a, b podRow) int { return slices.Index(order, a.Tone) - slices.Index(order, b.Tone) })
		if all := len(group.Pods); all > 0 {
			group.Pods, group.More = group.Pods[:min(maxPods, all)], max(0, all-maxPods)
			groups = append(groups, group)
		}
	}
	return groups
}
