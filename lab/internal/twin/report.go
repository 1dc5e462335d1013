package twin

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
)

// Report is what came of a run.
type Report struct {
	Results []*Result
	Took    time.Duration
}

// Result is what came of one sequence.
type Result struct {
	Name string
	// Story has the app's style, and each operation with its time.
	Story                []string
	Operations, Requests int
	// Starts counts the containers started in main and the control. Early read an edit in place that came after their pod was created.
	Starts, Early int
	// Conflicts counts the server-side applies that met a field which Haldane had only just written.
	Conflicts int
	failures  map[exposure]Failures

	// Excess, Unapproved and Different are what the three checks found.
	Excess, Unapproved, Different []string
	// Err says which operation was refused, or which wait never ended.
	Err error
}

// Passed reports whether the sequence ran to its end, and no check found anything.
func (r *Result) Passed() bool { return len(r.findings()) == 0 }

func (r *Result) findings() (lines []string) {
	list := func(kind string, items []string) {
		for _, item := range items[:min(4, len(items))] {
			lines = append(lines, kind+": "+item)
		}
	}
	list("failed", r.Excess)
	list("unapproved", r.Unapproved)
	list("not as applied", r.Different)
	if r.Err != nil {
		list("stuck", []string{r.Err.Error()})
	}
	return lines
}

// String tells the whole story of a sequence that failed.
func (r *Result) String() string {
	if r.Passed() {
		return r.Name + " passed"
	}
	return fmt.Sprintf("%s FAILED: %s\n  %s", r.Name, strings.Join(r.Story, "\n    "), strings.Join(r.findings(), "\n  "))
}

// Print writes the sequences that failed, the failed requests, and then the figures. It returns the targets that were missed.
func (report Report) Print(out io.Writer, leastSequences int) (missed []string) {
	total, passed, stuck := Result{failures: map[exposure]Failures{}}, 0, 0
	for _, r := range report.Results {
		total.add(r)
		if r.Err != nil {
			stuck++
		}
		if r.Passed() {
			passed++
		} else {
			_, _ = fmt.Fprintf(out, "\n%s\n  to run it alone: lab/isolate.sh bin/lab bench-faults --only '^%s$'\n", r, r.Name)
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	row := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format+"\n", args...) }
	row("\n%d twin sequences of %d operations, in %s", len(report.Results), total.Operations, report.Took.Round(time.Second))
	row("%d pods of main were created before an edit of their ConfigMap, and started after it", total.Early)
	row("%d server-side applies met a conflict with Haldane, and were tried again", total.Conflicts)
	row("\nfailed requests, after\tmanaged\ttwin")
	for _, e := range []exposure{ordinary, shared, groupsOnly, lost, unmended} {
		row("%s\t%d\t%d", e, total.failures[e].Managed, total.failures[e].Twin)
	}
	row("\n\ttarget\t")
	figure := func(name, target string, value int, met bool) {
		mark := ""
		if !met {
			mark, missed = " MISSED", append(missed, name)
		}
		row("%s\t%s\t%d%s", name, target, value, mark)
	}
	none := func(name string, value int) { figure(name, "0", value, value == 0) }
	figure("twin sequences passed", fmt.Sprint(">= ", leastSequences), passed, passed >= leastSequences)
	figure("requests to the managed apps", "> 0", total.Requests, total.Requests > 0)
	none("operations that failed too many", len(total.Excess))
	figure("starts in main and the control", "> 0", total.Starts, total.Starts > 0)
	none("starts of what was not approved", len(total.Unapproved))
	none("objects that did not end as applied", len(total.Different))
	none("sequences stuck", stuck)
	_ = table.Flush()
	return missed
}

func (r *Result) add(other *Result) {
	r.Operations, r.Requests, r.Starts, r.Early = r.Operations+other.Operations, r.Requests+other.Requests, r.Starts+other.Starts, r.Early+other.Early
	r.Excess, r.Unapproved, r.Different = append(r.Excess, other.Excess...), append(r.Unapproved, other.Unapproved...), append(r.Different, other.Different...)
	r.Conflicts += other.Conflicts
	for e, f := range other.failures {
		r.failures[e] = Failures{r.failures[e].Managed + f.Managed, r.failures[e].Twin + f.Twin}
	}
}
