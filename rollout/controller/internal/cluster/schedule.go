package cluster

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/schedule"
)

// Schedule is a ClusterSchedule, or why it cannot be read.
type Schedule struct {
	metav1.ObjectMeta
	Schedule schedule.Schedule
	Problem  string
}

func trimSchedule(full *v1alpha1.ClusterSchedule) *Schedule {
	if full.Unchecked {
		// Nobody is known to have had the right to hold up every rollout, so it is always open.
		return &Schedule{ObjectMeta: identity(full), Schedule: schedule.Schedule{Zone: time.UTC}}
	}
	read, errs := policy.ReadClusterSchedule(full)
	s := &Schedule{ObjectMeta: identity(full), Schedule: read}
	if len(errs) > 0 {
		s.Problem = read.Name + " cannot be read: " + rollout.Clip(errs.ToAggregate().Error())
	}
	return s
}
