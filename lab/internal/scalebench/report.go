package scalebench

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"
)

// The targets, with memory in MiB.
const (
	smallFleet, largeFleet  = 200, 1000
	mostAnonymous, mostPeak = 25, 82
	mostForBystanders       = 2
	mostJudgedWrites        = 30
	// These are ratios: of CPU to the earlier build's, and of a shard's memory for the apps to one process's.
	mostBurstCPU, mostJudgedCPU, mostForShard = 1, 0.5, 0.6
)

func mostResident(apps int) float64 {
	switch {
	case apps <= smallFleet:
		return 75
	case apps <= largeFleet:
		return 115
	}
	return 250
}

// What may differ between two looks at a daemon that keeps nothing: a status code that is first seen late, open connections, and MiB of garbage.
const rareSeries, idleGoroutines, heapSwing = 3, 20, 3

// Report is all that was measured.
type Report struct {
	// Earlier is nil where no earlier build was given.
	Earlier *Compared
	This    Compared
	// Empty has no apps. Shards are two halves of the largest fleet.
	Empty          Idle
	Larger, Shards []Idle
	// Kept is empty, or has the early and the late look at a fleet that releases again and again.
	Kept       []Kept
	Bystanders Growth
}

// Compared is what is measured of both builds.
type Compared struct {
	Idle          Idle
	Burst, Judged Burst
	// Webhook is the hold's 99th percentile at rest, and ToCanary runs from an apply to the canary's creation.
	Webhook, ToCanary time.Duration
}

// Idle is the daemon at rest. Requests leaves the lease out.
type Idle struct {
	Apps, Requests      int
	Resident, Anonymous float64
}

// Growth is what something has cost the daemon.
type Growth struct {
	CPU    time.Duration
	Memory float64
}

// Kept is what there is after so many rollouts.
type Kept struct {
	After, Objects, Series, Goroutines int
	Anonymous                          float64
}

// Burst is some of the apps released at once, until all are promoted.
type Burst struct {
	Released, Writes              int
	Took, CPU, OthersCPU, Webhook time.Duration
	Peak                          float64
}

func (b Burst) writesEach() float64 { return float64(b.Writes) / float64(max(b.Released, 1)) }

// printer writes tables, and keeps the targets that were missed.
type printer struct {
	out    *tabwriter.Writer
	missed []string
}

func (p *printer) line(format string, args ...any) { _, _ = fmt.Fprintf(p.out, format+"\n", args...) }

func (p *printer) miss(failed bool, format string, args ...any) {
	if failed {
		p.missed = append(p.missed, fmt.Sprintf(format, args...))
	}
}

// Print writes the figures, and returns the targets that were missed.
func (r Report) Print(out io.Writer) (missed []string) {
	p := &printer{out: tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)}
	r.printRest(p)
	r.printKept(p)
	r.printComparison(p)
	_ = p.out.Flush() // the exit code carries the verdict
	return p.missed
}

func (r Report) printRest(p *printer) {
	p.line("AT REST\tRESIDENT\tANONYMOUS\tREQUESTS BESIDE THE LEASE")
	row := func(what string, idle Idle) {
		p.line("%s\t%.1f MiB\t%.1f MiB\t%d in %s", what, idle.Resident, idle.Anonymous, idle.Requests, idleWindow)
		p.miss(idle.Requests > 0, "%d requests at rest with %s", idle.Requests, what)
	}
	var whole Idle
	for _, whole = range append([]Idle{r.Empty, r.This.Idle}, r.Larger...) {
		row(fmt.Sprint(whole.Apps, " apps"), whole)
		p.miss(whole.Resident >= mostResident(whole.Apps), "%.1f MiB at rest with %d apps", whole.Resident, whole.Apps)
		p.miss(whole.Apps <= smallFleet && whole.Anonymous >= mostAnonymous, "%.1f MiB anonymous with %d apps", whole.Anonymous, whole.Apps)
	}
	var share float64
	for _, shard := range r.Shards {
		row(fmt.Sprintf("a shard with half of %d apps", shard.Apps), shard)
		share = max(share, (shard.Resident-r.Empty.Resident)/(whole.Resident-r.Empty.Resident))
	}
	p.line("\nthe larger of two shards needs %.0f%% of the memory that the apps cost one process", 100*share)
	p.miss(share > mostForShard, "a shard with %.0f%% of the apps' memory", 100*share)
	p.line("%d more pods: %+.1f MiB, %.2f s of CPU", bystanders, r.Bystanders.Memory, r.Bystanders.CPU.Seconds())
	p.miss(r.Bystanders.Memory >= mostForBystanders, "%.1f MiB for pods that are not managed", r.Bystanders.Memory)
}

func (r Report) printKept(p *printer) {
	if len(r.Kept) > 0 {
		p.line("\nAFTER\tSTORED OBJECTS\tMETRIC SERIES\tGOROUTINES\tANONYMOUS")
	}
	for _, k := range r.Kept {
		p.line("%d rollouts\t%d\t%d\t%d\t%.1f MiB", k.After, k.Objects, k.Series, k.Goroutines, k.Anonymous)
		early := r.Kept[0]
		p.miss(k.Objects > early.Objects || k.Series > early.Series+rareSeries || k.Goroutines > early.Goroutines+idleGoroutines || k.Anonymous > early.Anonymous+heapSwing,
			"more is kept after %d rollouts than after %d", k.After, early.After)
	}
}

func (r Report) printComparison(p *printer) {
	p.line("\nWITH %d APPS\tEARLIER BUILD\tTHIS BUILD\tRATIO", r.This.Idle.Apps)
	row := func(what, format string, figure func(Compared) float64) (ratio float64) {
		this := figure(r.This)
		if r.Earlier == nil {
			p.line("%s\t\t"+format+"\t", what, this)
			return 0
		}
		earlier := figure(*r.Earlier)
		p.line("%s\t"+format+"\t"+format+"\t%.2f", what, earlier, this, this/earlier)
		return this / earlier
	}
	burst := func(how string, of func(Compared) Burst, mostCPU float64) {
		released := of(r.This).Released
		row(fmt.Sprintf("%d released at once, %s: until all are promoted", released, how), "%.0f s", func(c Compared) float64 { return of(c).Took.Seconds() })
		cpu := row("  the daemon's CPU", "%.1f s", func(c Compared) float64 { return of(c).CPU.Seconds() })
		row("  all other CPU", "%.0f s", func(c Compared) float64 { return of(c).OthersCPU.Seconds() })
		row("  peak memory", "%.1f MiB", func(c Compared) float64 { return of(c).Peak })
		row("  writes a rollout", "%.1f", func(c Compared) float64 { return of(c).writesEach() })
		row("  the hold's webhooks, 99th percentile", "under %.0f ms", func(c Compared) float64 { return 1000 * of(c).Webhook.Seconds() })
		p.miss(cpu > mostCPU, "%.2f times the earlier build's CPU for %d rollouts %s, against %.1f", cpu, released, how, mostCPU)
	}
	row("memory at rest", "%.1f MiB", func(c Compared) float64 { return c.Idle.Resident })
	row("the hold's webhooks at rest, 99th percentile", "under %.0f ms", func(c Compared) float64 { return 1000 * c.Webhook.Seconds() })
	row("from an apply to the canary's creation", "%.2f s", func(c Compared) float64 { return c.ToCanary.Seconds() })
	burst("with a trivial query", func(c Compared) Burst { return c.Burst }, mostBurstCPU)
	p.miss(r.This.Idle.Apps <= smallFleet && r.This.Burst.Peak >= mostPeak, "a peak of %.1f MiB with %d apps", r.This.Burst.Peak, r.This.Idle.Apps)
	if judged := r.This.Judged; judged.Released > 0 {
		burst("under the real judge", func(c Compared) Burst { return c.Judged }, mostJudgedCPU)
		p.miss(judged.writesEach() > mostJudgedWrites, "%.1f writes for a rollout under the real judge, against %d", judged.writesEach(), mostJudgedWrites)
	}
}
