package verify

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"time"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/analysis/selection"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// longestWindow is that of a template's maxDuration.
const longestWindow = 30 * 24 * time.Hour

// task is what the flags ask for.
type task struct {
	request        analysis.Request
	maxDuration    time.Duration
	noDataDeadline time.Duration
	// firstAnswerWithin is zero where noDataDeadline also covers a store that has never answered.
	firstAnswerWithin time.Duration
	// beforeRelease compares with the time before releasedAt, which is zero where it has to be found.
	beforeRelease bool
	releasedAt    time.Time
	stablePhase   bool
}

func (o *options) read(stdin io.Reader, around surroundings) (t task, err error) {
	variables := cloudDeployVariables(around.environ())
	t.noDataDeadline, t.request.Namespace = o.noDataDeadline, o.namespace
	t.stablePhase = variables.inStablePhase()
	t.beforeRelease = o.releasedAt != "never" && (o.releasedAt != "" || t.stablePhase)
	if t.request.Templates, err = o.readTemplates(stdin, variables); err != nil {
		return t, err
	}
	if t.maxDuration, err = analysis.MaxDuration(t.request.Templates); err != nil {
		return t, err
	}
	if err := o.readGroups(&t, variables); err != nil {
		return t, err
	}
	if err := o.readShares(&t, variables); err != nil {
		return t, fmt.Errorf("--shares: %w", err)
	}
	err = o.readTimes(&t, around.Now())
	return t, err
}

func (o *options) readTemplates(stdin io.Reader, variables cloudDeploy) ([]v1alpha1.AnalysisTemplate, error) {
	templates := selection.Templates{Refs: o.templates.Refs, Ambient: maps.Clone(variables)}
	if o.namespace != "" {
		templates.Ambient["namespace"] = o.namespace
	}
	for _, pair := range o.templates.Args {
		templates.Args = append(templates.Args, variables.expand(pair))
	}
	return templates.Load(stdin)
}

func (o *options) readGroups(t *task, variables cloudDeploy) error {
	switch {
	case o.canary == "":
		return errors.New(`--canary is required: set it to matchers for the new version's series, such as 'group="canary"'`)
	case o.control == "" && o.main == "" && !t.beforeRelease:
		return errors.New(`--control is required: set it to matchers for the old version's series, such as 'group="control"'`)
	}
	for _, flag := range []struct {
		name, text string
		group      *analysis.Group
	}{{"canary", o.canary, &t.request.Canary}, {"control", o.control, &t.request.Control}, {"main", o.main, &t.request.Main}} {
		if flag.text == "" {
			continue
		}
		matchers, err := selection.ParseMatchers(variables.expandMatchers(flag.text))
		if err != nil {
			return fmt.Errorf("--%s: %w", flag.name, err)
		}
		*flag.group = analysis.Group{Namespace: o.namespace, Matchers: matchers}
	}
	return nil
}

func (o *options) readShares(t *task, variables cloudDeploy) error {
	switch {
	case o.shares == "" || t.beforeRelease && t.stablePhase: // one command serves all of Cloud Deploy's phases
		return nil
	case t.beforeRelease:
		return errors.New("cannot be used with --released-at, because the past had different requests: remove one of the two flags")
	}
	weights, err := selection.ParseWeights(variables.expand(o.shares))
	if err == nil {
		t.request.Shares, err = weights.Shares(t.request)
	}
	return err
}

func (o *options) readTimes(t *task, now time.Time) error {
	now = now.UTC().Truncate(time.Second)
	start, fromErr := selection.ParseTime("--from", o.from, now)
	end, toErr := selection.ParseTime("--to", o.to, now)
	var releaseErr error
	if o.releasedAt != "auto" && o.releasedAt != "never" {
		t.releasedAt, releaseErr = selection.ParseTime("--released-at", o.releasedAt, now)
	}
	if err := errors.Join(fromErr, toErr, releaseErr); err != nil {
		return err
	}
	if o.from == "" {
		start = now
	}
	last := now
	if o.to != "" {
		last = end
	}
	switch {
	case o.to != "" && !end.After(start):
		return fmt.Errorf("--to, %s, is not after --from, %s: use an earlier --from", rfc3339(end), rfc3339(start))
	case start.Sub(now) > time.Minute: // clocks differ a little
		return fmt.Errorf("--from, %s, is in the future (it is now %s): check its time zone", rfc3339(start), rfc3339(now))
	case last.Sub(start) > longestWindow:
		return errors.New("the window is longer than the limit of 30 days: use a later --from")
	case t.releasedAt.After(start):
		return fmt.Errorf("--released-at, %s, is after the start, %s, so the old version would be judged: use a later --from", rfc3339(t.releasedAt), rfc3339(start))
	}
	t.request.Start, t.request.End = start, end
	return nil
}

func rfc3339(t time.Time) string { return t.UTC().Format(time.RFC3339) }
