package trafficbench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/lab/internal/install"
	"github.com/haldane-dev/haldane/lab/internal/load"
	"github.com/haldane-dev/haldane/lab/internal/sample"
)

// settling is left out at the start of a phase: Traefik's throttle, and the second that a status rounds off.
const settling = throttle + time.Second

// measure fills in the result, once the load has stopped.
func (o *owner) measure(took time.Duration) error {
	r := o.result
	r.Rollouts, r.Requests, r.Rate = o.releases, len(o.requests), float64(len(o.requests))/took.Seconds()
	for _, request := range o.requests {
		r.SlowestAnswer = max(r.SlowestAnswer, request.Ended.Sub(request.Sent))
	}
	r.Failures = failures(o.shop.Namespace, o.requests)
	for _, phase := range o.passed {
		served, err := sharesIn(phase, o.requests)
		if err != nil {
			return err
		}
		r.Phases = append(r.Phases, served)
	}
	for _, rejected := range o.rejected {
		reaction, err := o.reaction(rejected)
		if err != nil {
			return fmt.Errorf("%s: %w", rejected.version, err)
		}
		r.Reactions, r.Harms = append(r.Reactions, reaction), append(r.Harms, harmOf(rejected.version, o.requests))
	}
	return nil
}

// failures describes every request that failed, but for those that a failing release answered.
func failures(namespace string, requests []load.Request) (found []string) {
	for _, r := range requests {
		switch at := r.Sent.Format("15:04:05.000 ") + namespace; {
		case r.Err != nil:
			found = append(found, fmt.Sprintf("%s: %v", at, r.Err))
		case r.Status != http.StatusOK && !strings.HasSuffix(r.Version, failing):
			found = append(found, fmt.Sprintf("%s: %d from %s", at, r.Status, r.Pod))
		}
	}
	return found
}

func sharesIn(phase v1alpha1.PhaseStatus, requests []load.Request) (Shares, error) {
	percent, err := strconv.ParseFloat(strings.TrimSuffix(string(phase.Percent), "%"), 64)
	shares := Shares{Percent: percent, Controlled: phase.Control > 0}
	for _, r := range requests {
		if r.Sent.Before(phase.ServingAt.Add(settling)) || !r.Sent.Before(phase.EndedAt.Time) {
			continue
		}
		shares.Requests++
		switch {
		case strings.HasPrefix(r.Pod, "shop-canary-"):
			shares.Canary++
		case strings.HasPrefix(r.Pod, "shop-control-"):
			shares.Control++
		}
	}
	return shares, err
}

func harmOf(version string, requests []load.Request) (harm Harm) {
	var first time.Time
	for _, r := range requests {
		if r.Version != version {
			continue
		}
		if harm.Requests++; first.IsZero() {
			first = r.Sent
		}
		harm.Lasted = r.Ended.Sub(first)
	}
	return harm
}

// reaction is the time from the judge's verdict until the API server has stored the write that takes the canary's traffic away.
func (o *owner) reaction(rejected rejection) (time.Duration, error) {
	verdict, err := o.failingVerdict(rejected.released)
	if err != nil {
		return 0, err
	}
	resource, name := strings.ToLower(string(o.shop.Router))+"s", "shop"
	switch o.shop.Router {
	case sample.Ingress:
		resource, name = "deployments", "shop-canary"
	case sample.Nginx:
		resource, name = "ingresses", "shop-canary.shop"
	}
	writes, err := o.lab.Writes(install.DaemonUser(), verdict)
	if err != nil {
		return 0, err
	}
	for _, w := range writes {
		if w.Namespace == o.shop.Namespace && w.Resource == resource && w.Name == name && w.Code < http.StatusMultipleChoices {
			return w.Done.Sub(verdict), nil
		}
	}
	return 0, fmt.Errorf("the audit log has no write to %s/%s after the verdict", resource, name)
}

// failingVerdict reads the daemon's log, since a Rollout has only whole seconds.
func (o *owner) failingVerdict(after time.Time) (time.Time, error) {
	log, err := os.ReadFile(o.lab.LogPath("haldane"))
	if err != nil {
		return time.Time{}, err
	}
	for line := range strings.Lines(string(log)) {
		var entry struct{ TS, Msg, Deployment, Verdict string }
		if json.Unmarshal([]byte(line), &entry) != nil || entry.Msg != "judged" || entry.Verdict != "fail" || entry.Deployment != o.shop.Namespace+"/shop" {
			continue
		}
		if at, err := time.Parse("2006-01-02T15:04:05.000Z0700", entry.TS); err != nil || at.After(after) {
			return at, err
		}
	}
	return time.Time{}, fmt.Errorf("the daemon's log has no failing verdict after %s", after.Format(time.TimeOnly))
}
