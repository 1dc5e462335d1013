package backtest

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/judge"
)

// replicaSetPattern finds the ReplicaSet in the name of a Deployment's pod. Its alphabet is the one Kubernetes draws from.
var replicaSetPattern = regexp.MustCompile(`^(.+-[bcdfghjklmnpqrstvwxz2456789]{5,10})-[a-z0-9]{5}$`)

// History is what a service's pods did, step by step.
type History struct {
	Start    time.Time
	Settings judge.Settings
	Warnings []string

	steps int
	pods  []*pod // in the order of their names
	// gaps says, for each metric, why it has no data at all in a step.
	gaps []map[int]judge.Gap
	// global holds the samples of the metrics that belong to no pod.
	global pod
}

// pod is one pod's past. It has data in the steps from and to, and maybe between.
type pod struct {
	name     string
	from, to int
	samples  [][][]judge.Sample // by metric, then by step, counted from the first, and then by stratum
}

// newHistory reads the pods that a recording has as main.
func newHistory(start time.Time, recording *judge.Recording) *History {
	h := &History{Start: start, Settings: recording.Settings(), steps: recording.Len()}
	h.Settings.Policy = h.Settings.WithDefaults()
	for _, metric := range recording.Metrics {
		h.gaps = append(h.gaps, metric.Gaps)
	}
	h.global.samples = make([][][]judge.Sample, len(recording.Metrics))
	pods := map[string]*pod{}
	for at, step := range recording.Steps() {
		for metric, observation := range step {
			for _, sample := range observation.Canary {
				h.global.record(metric, at, sample, true)
			}
			for _, sample := range observation.Main {
				usable, p := sample.Unusable(h.Settings.Metrics[metric].Kind) == "", pods[sample.Pod]
				if p == nil && usable {
					p = &pod{name: sample.Pod, from: at, samples: make([][][]judge.Sample, len(step))}
					pods[p.name] = p
				}
				if p != nil {
					p.record(metric, at, sample, usable)
				}
			}
		}
	}
	h.pods = slices.SortedFunc(maps.Values(pods), func(a, b *pod) int { return cmp.Compare(a.name, b.name) })
	return h
}

func (p *pod) record(metric, at int, sample judge.Sample, usable bool) {
	steps := p.samples[metric]
	for len(steps) <= at-p.from {
		steps = append(steps, nil)
	}
	steps[at-p.from] = append(steps[at-p.from], sample)
	if p.samples[metric] = steps; usable {
		p.to = at
	}
}

// at returns the pod's samples of one metric in one step.
func (p *pod) at(metric, step int) []judge.Sample {
	if i := step - p.from; i >= 0 && i < len(p.samples[metric]) && len(p.samples[metric][i]) > 0 {
		return p.samples[metric][i]
	}
	return []judge.Sample{{Pod: cmp.Or(p.name, "all"), Gap: judge.Missing}}
}

func (h *History) step() time.Duration { return time.Duration(h.Settings.Step) }

func (h *History) timeOf(step int) time.Time { return h.Start.Add(time.Duration(step) * h.step()) }

// length is the most steps that a trial takes.
func (h *History) length() int { return h.Settings.StepsIn(h.Settings.MaxDuration) }

// cohort returns the pods that can be compared in a trial from this step: those that last all through it, of the
// largest ReplicaSet. Pods of two ReplicaSets may run two versions, which could differ for a reason.
func (h *History) cohort(from int) (largest []*pod) {
	sets := map[string][]*pod{}
	for _, p := range h.pods {
		if p.from > from || p.to < from+h.length()-1 {
			continue
		}
		var set string
		if parts := replicaSetPattern.FindStringSubmatch(p.name); parts != nil {
			set = parts[1]
		}
		if sets[set] = append(sets[set], p); len(sets[set]) > len(largest) {
			largest = sets[set]
		}
	}
	return largest
}

// starts lists the steps at which a trial can start.
func (h *History) starts() (steps []int) {
	for from := 0; from+h.length() <= h.steps; from++ {
		if len(h.cohort(from)) >= 2 {
			steps = append(steps, from)
		}
	}
	return steps
}
