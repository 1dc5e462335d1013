package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/rollout/policy"
)

func TestADateThatIsRefusedIsQuotedAsItWasWritten(t *testing.T) {
	_, errs := policy.ReadCanary(canaryWith(t, "schedule: {timeZone: UTC, freezes: [{from: 2028-01-01 09:00, to: 3 Jan 2028}]}"))
	assert.EqualError(t, errs.ToAggregate(),
		`spec.schedule.freezes[0].to: Invalid value: "3 Jan 2028": must be a date such as 2026-12-21, or a time such as 2026-12-21T14:00`)
}
