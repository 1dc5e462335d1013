package releasebench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/lab/simulation"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/record"
)

const (
	replicas = 4
	// podStart is how long a group's new pods take to become ready.
	podStart = 15 * time.Second
	// history is how long the app has been scraped before the release.
	history = 10 * time.Minute
	mainSet = "main"
)

func size() rollout.Size { return rollout.Size{Replicas: replicas, MaxSurge: 1, MaxUnavailable: 1} }

// defaults is a Canary with a router, the built-in http, and nothing else set.
func defaults() (policy.Resolved, error) {
	canary := &v1alpha1.Canary{Spec: v1alpha1.CanarySpec{
		Deployment: "shop", Percentages: []v1alpha1.Number{"5", "25", "50"},
		Analysis: &v1alpha1.Analysis{Templates: []string{"http"}},
		Traffic:  &v1alpha1.Traffic{GatewayAPI: &v1alpha1.GatewayAPI{HTTPRoute: "shop"}},
	}}
	settings, faults := policy.ReadCanary(canary)
	if len(faults) > 0 {
		return policy.Resolved{}, faults.ToAggregate()
	}
	resolved := policy.Resolve(canary, settings, &appsv1.DeploymentSpec{})
	if !resolved.Problem.IsZero() {
		return resolved, errors.New(resolved.Problem.Message)
	}
	return resolved, nil
}

// outcome is how one release went.
type outcome struct {
	ending rollout.Ending
	// took is the time from the apply to the approval, or to the rejected canary's last request.
	took   time.Duration
	harmed int
}

// release is one attempt in a simulated cluster, a second at a time.
type release struct {
	*simulation.World
	service *service
	rate    float64
	fault   fault
	// readyAt is when each group's new pods will be ready.
	readyAt map[rollout.Role]time.Time

	stored  v1alpha1.Rollout
	subject string
	run     *analysis.Run
	// lookAt is when the analysis is next advanced.
	lookAt time.Time
}

func play(ctx context.Context, resolved policy.Resolved, rate float64, f fault, random *rand.Rand) (outcome, error) {
	r := &release{
		World: simulation.NewWorld(&simulation.Catalog{}, resolved.Policy, size()), rate: rate, fault: f,
		service: newService(random, scrapeInterval),
		readyAt: map[rollout.Role]time.Time{},
	}
	r.stored.Spec.Templates, r.Given.Main.ReplicaSets = resolved.Templates, []string{mainSet}
	r.Given.Service.Name = "shop"
	r.CreateCanary()
	r.settle()
	r.service.ready(mainSet, replicas, fault{}, r.Now)
	for _, p := range r.service.pods[mainSet] {
		p.started = r.Now.Add(-24 * time.Hour)
	}
	for range history / time.Second {
		r.tick()
	}
	r.Apply("v2")
	for began, wake := r.Now, r.Now; ; r.tick() {
		if started, judged := r.startPods(), r.judge(ctx); !started && !judged && (wake.IsZero() || r.Now.Before(wake)) {
			continue
		}
		wake = r.settle()
		if err := r.steerAnalysis(); err != nil {
			return outcome{}, err
		}
		if ending := r.State().Ending; ending == rollout.Accepted || (ending != "" && !r.Served().Canary) {
			return outcome{ending, r.Now.Sub(began), r.service.harmed}, nil
		}
	}
}

// settle runs the daemon, and holds up each pod that it asks for until that has had time to start.
func (r *release) settle() (wake time.Time) {
	wake, _ = r.Settle(simulation.RealSteps(), func(write simulation.Write) bool {
		if scale, scales := write.What.(rollout.ScaleGroup); scales {
			r.Sick[string(scale.Role)], r.readyAt[scale.Role] = true, r.Now.Add(podStart)
		}
		return simulation.Reliable(write)
	})
	return wake
}

func (r *release) startPods() (started bool) {
	for role, at := range r.readyAt {
		if !r.Now.Before(at) {
			delete(r.readyAt, role)
			delete(r.Sick, string(role))
			started = true
		}
	}
	return started
}

// tick serves one second's requests by the router's weights.
func (r *release) tick() {
	r.Now = r.Now.Add(time.Second)
	serve := func(pods []*pod, weight rollout.Percent) {
		r.service.serve(pods, r.rate*weight.Float()/100)
		r.service.scrape(pods, r.Now)
	}
	main, canary, control := r.Served().Weights()
	serve(r.service.pods[mainSet], main)
	if group := r.Groups[rollout.Canary]; group != nil {
		serve(r.service.ready(group.Revision.Name, group.Ready, r.fault, r.Now), canary)
	}
	if group := r.Groups[rollout.Control]; group != nil {
		serve(r.service.ready(group.Revision.Name, group.Ready, fault{}, r.Now), control)
	}
}

// steerAnalysis keeps the analysis running that the stored Rollout calls for, as the controller does.
func (r *release) steerAnalysis() (err error) {
	phase, judged := r.State().Judged()
	if !judged {
		r.run, r.subject = nil, ""
		return nil
	}
	record.Store(*r.State(), &r.stored)
	request := record.Request(&r.stored, phase)
	subject := fmt.Sprint(request.Start, request.PhaseStart, request.MaxDuration, request.Control)
	if subject == r.subject {
		r.run.Amend(request.Shares, request.Zones)
		return nil
	}
	request.DiscardRecording = true
	r.subject, r.lookAt = subject, r.Now
	r.run, err = analysis.New(r.service, request)
	return err
}

func (r *release) judge(ctx context.Context) (judged bool) {
	if r.run == nil || r.Now.Before(r.lookAt) {
		return false
	}
	report := r.run.Advance(ctx, r.Now)
	r.lookAt = report.Next
	r.Judge(record.Analysis(&report))
	return true
}
