package controller

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/lab/fakeapi"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/routers"
)

func notInstalled(r fakeapi.Request) error {
	return apierrors.NewNotFound(r.Resource.GroupResource(), "")
}

// runFor calls Run, stops it after ten minutes, and says whether it came to lead.
func runFor(t *testing.T, intercept func(fakeapi.Request, func() error) error) (led bool, err error) {
	api, heard := fakeapi.New(chartRules(t, false)), &listener{leading: make(chan Fleet, 2)}
	api.Intercept = intercept
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	err = Run(ctx, optionsFor(t, api, heard))
	return len(heard.leading) > 0, err
}

func TestAKindThatCannotBeListedEndsTheRun(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		began := time.Now()
		led, err := runFor(t, func(r fakeapi.Request, serve func() error) error {
			if r.Kind == "Release" {
				return notInstalled(r)
			}
			return serve()
		})
		require.ErrorContains(t, err, `cannot list releases.haldane.dev (releases.haldane.dev "" not found); check that`)
		assert.Equal(t, 2*time.Minute, time.Since(began))
		assert.False(t, led)
	})
}

func TestOneFailedAccessReviewDoesNotEndTheRun(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var reviews atomic.Int32
		led, err := runFor(t, func(r fakeapi.Request, serve func() error) error {
			if r.Kind == "SelfSubjectAccessReview" && reviews.Add(1) == 1 {
				return apierrors.NewInternalError(errors.New("the authoriser is away"))
			}
			return serve()
		})
		require.NoError(t, err)
		assert.True(t, led)
		assert.EqualValues(t, 2, reviews.Load())
	})
}

func TestAMissingRouterIsProbedOnceIn15Seconds(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		w := newWorld(t, func(string, ...any) {}).(*world)
		var probes []time.Time
		var installed atomic.Bool
		w.api.Intercept = func(r fakeapi.Request, serve func() error) error {
			if r.Kind == "HTTPRoute" && !installed.Load() {
				probes = append(probes, time.Now())
				return notInstalled(r)
			}
			return serve()
		}
		canary := func() v1alpha1.CanaryStatus { return typed[v1alpha1.Canary](w.api.Get("Canary", "shop")).Status }
		w.createApp()
		w.Happen([]string{"route", "shop"})
		w.Happen([]string{"canary", "percentages: [20], traffic: {gatewayAPI: {httpRoute: shop}}"})
		for range 50 {
			w.pass("1s")
			w.Settle()
		}
		assert.EqualValues(t, rollout.ReasonRouterNotInstalled, canary().Reason)
		require.Len(t, probes, 4)
		for i, at := range probes[1:] {
			assert.GreaterOrEqual(t, at.Sub(probes[i]), 15*time.Second)
		}

		installed.Store(true)
		w.pass("16s")
		assert.Equal(t, v1alpha1.StateStable, canary().State)
	})
}

// This runs on the real clock, since a wait for a lock would stop the fake one.
func TestASlowProbeHoldsUpNoOtherKind(t *testing.T) {
	w := newWorld(t, func(string, ...any) {}).(*world)
	slow, giveUp := context.WithTimeout(t.Context(), 10*time.Second)
	defer giveUp()
	asked, probed := make(chan struct{}), make(chan error)
	w.api.Intercept = func(r fakeapi.Request, serve func() error) error {
		if r.Kind != "GRPCRoute" {
			return serve()
		}
		close(asked)
		<-r.Context.Done()
		return r.Context.Err()
	}
	w.start()
	go func() {
		_, err := w.controller.cluster.Routes(slow, routers.For(traffic.Route{Kind: "GRPCRoute"}))
		probed <- err
	}()
	<-asked

	_, err := w.controller.cluster.Routes(t.Context(), routers.For(traffic.Route{Kind: "HTTPRoute"}))
	assert.NoError(t, err)
	giveUp()
	assert.ErrorIs(t, <-probed, context.Canceled, "the slow probe had to time out first")
}
