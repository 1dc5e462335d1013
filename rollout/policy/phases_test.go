package policy_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/schedule"
)

func read(t *testing.T, spec string) (policy.Settings, error) {
	var canary v1alpha1.Canary
	require.NoError(t, yaml.UnmarshalStrict([]byte("spec: {deployment: shop, "+spec+"}"), &canary))
	settings, errs := policy.ReadCanary(&canary)
	return settings, errs.ToAggregate()
}

const stable = "{name: stable, percent: 100}"

func TestPhasesInheritTheAnalysisAndChooseTheirGate(t *testing.T) {
	settings, err := read(t, `analysis: {templates: [http]}, jobs: [{name: smoke, webhook: "http://ci/x", onFailure: hold}], phases: [
		{name: a, percent: 1}, {name: b, percent: 2%, analysis: {templates: [http], args: {step: 1s}}, gate: Manual},
		{name: c, percent: 3, gate: 1h}, {name: d, percent: 4, analysis: {templates: []}},
		{name: e, percent: 5, analysis: {templates: []}, verify: [smoke]}, `+stable+`]`)
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b", "c", "d", "e"}, settings.Policy.Names)
	assert.Equal(t, []rollout.Rules{
		{Analysis: "1"}, {Analysis: "2", Manual: true}, {Analysis: "1", Soak: time.Hour}, {Manual: true}, {Verify: []string{"smoke"}}, {},
	}, settings.Policy.Rules)
	assert.Equal(t, map[string]rollout.Job{"smoke": {Timeout: 10 * time.Minute, WaitOnFailure: true, Webhook: true}}, settings.Policy.Jobs)
}

func TestWrongPhasesJobsAndSchedulesNameTheirField(t *testing.T) {
	withJob := func(job string) string {
		return "phases: [{name: a, percent: 5, verify: [j]}, " + stable + "], jobs: [{name: j, " + job + "}]"
	}
	for spec, want := range map[string]string{
		"phases: [{name: a, percent: 5}]":                                         "spec.phases[0].name: Invalid value: \"a\": must be stable",
		"phases: [" + stable + ", " + stable + "]":                                "spec.phases[0].name",
		"phases: [{name: a, percent: 5}, {name: stable, percent: 90}]":            "must be 100",
		"phases: [{name: a, percent: 5}, {name: a, percent: 6}, " + stable + "]":  "is already used by an earlier phase",
		"phases: [{name: a, percent: 5}, {name: b, percent: 5}, " + stable + "]":  "spec.phases[1].percent",
		"phases: [{name: A_1, percent: 5}, " + stable + "]":                       "must be a DNS label",
		"phases: [{name: a}, " + stable + "]":                                     "spec.phases[0].percent",
		"phases: [{name: a, percent: 5, gate: soon}, " + stable + "]":             "automatic, manual, or how long",
		"phases: [{name: a, percent: 5}, {name: stable, percent: 100, gate: 1h}]": "move the gate to the phase before it",
		"percentages: [5], phases: [{name: a, percent: 5}, " + stable + "]":       "cannot be used with spec.phases",
		"phases: [{name: a, percent: 5, verify: [j]}, " + stable + "]":            "is not in spec.jobs",
		"percentages: [5], jobs: [{name: j, webhook: 'http://ci'}]":               "would never run",
		withJob("timeout: 1m"):                        "either a pod or a webhook",
		withJob("pod: {image: curl}"):                 `unknown field "image"`,
		withJob("pod: {containers: [{name: c}]}"):     "spec.jobs[0].pod.containers[0].image",
		withJob("webhook: 'https://me:swordfish@ci'"): "no user or password",

		"percentages: [5], schedule: {timeZone: Berlin}":                                "use an IANA name",
		"percentages: [5], schedule: {windows: [{start: '0 0 9 * * *', duration: 1h}]}": "minute, hour, day, month and weekday",
		"percentages: [5], schedule: {windows: [{start: '0 9 31 2 *', duration: 1h}]}":  "never matches a date",
		"percentages: [5], schedule: {windows: [{start: 'TZ=UTC', duration: 1h}]}":      "put that in timeZone",
		"percentages: [5], schedule: {freezes: [{from: 24.12.2026, to: 2026-12-26}]}":   "spec.schedule.freezes[0].from",
		"percentages: [5], schedule: {freezes: [{from: 2026-12-27, to: 2026-12-26}]}":   "must be after from",
	} {
		_, err := read(t, spec)
		if assert.ErrorContains(t, err, want, spec) {
			assert.NotContains(t, err.Error(), "swordfish")
		}
	}
}

func TestSchedulesSayWhenTheNextWindowOpens(t *testing.T) {
	const (
		office = "{timeZone: Europe/Berlin, windows: [{start: 0 9 * * MON-FRI, duration: 8h}]}"
		night  = "{timeZone: Europe/Berlin, windows: [{start: 0 22 * * *, duration: 8h}]}"
		open   = "open"
	)
	// In Berlin, 2026's clocks go forward on 29 March and back on 25 October.
	for _, c := range []struct {
		name      string
		schedules []string
		now, want string
	}{
		{"a window includes its start", []string{office}, "2026-03-27T08:00:00Z", open},
		{"and not its end, and opens an hour sooner in summer", []string{office}, "2026-03-27T16:00:00Z", "2026-03-30T07:00:00Z"},
		{"and an hour later in winter", []string{office}, "2026-10-23T15:00:00Z", "2026-10-26T08:00:00Z"},
		{"the short night ends at six", []string{night}, "2026-03-29T04:00:00Z", "2026-03-29T20:00:00Z"},
		{"the long night lasts until six", []string{night}, "2026-10-25T04:59:00Z", open},
		{"a start that the clocks skip", []string{"{timeZone: Europe/Berlin, windows: [{start: 30 2 * * *, duration: 10m}]}"}, "2026-03-29T00:00:00Z", "2026-03-30T00:30:00Z"},
		{"a freeze includes its last day", []string{"{timeZone: Asia/Tokyo, freezes: [{from: 2026-12-24, to: 2026-12-26}]}"}, "2026-12-25T00:00:00Z", "2026-12-26T15:00:00Z"},
		{"a freeze ends outside the windows", []string{office, "{freezes: [{from: '2026-12-24 12:00', to: 2026-12-26}]}"}, "2026-12-24T12:00:00Z", "2026-12-28T08:00:00Z"},
		{"schedules that never agree", []string{office, night}, "2026-06-01T00:00:00Z", "0001-01-01T00:00:00Z"},
	} {
		var schedules []schedule.Schedule
		for _, text := range c.schedules {
			settings, err := read(t, "percentages: [5], schedule: "+text)
			require.NoError(t, err)
			schedules = append(schedules, *settings.Schedule)
		}
		now, err := time.Parse(time.RFC3339, c.now)
		require.NoError(t, err)
		got := open
		if closure := schedule.Closure(schedules, now); closure.Why != "" {
			got = closure.Until.UTC().Format(time.RFC3339)
		}
		assert.Equal(t, c.want, got, c.name)
	}
}
