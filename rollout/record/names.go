package record

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// LongestName bounds a Deployment's, which must leave room for a Rollout's number in the 253 characters that a name may have.
const LongestName = 240

// Name is the Rollout's name for a Deployment's attempt.
func Name(deployment string, number int) string { return fmt.Sprintf("%s-%d", deployment, number) }

// ParseName reverses Name. The number is 0 for any other text.
func ParseName(name string) (deployment string, number int) {
	cut := strings.LastIndex(name, "-")
	number, _ = strconv.Atoi(name[cut+1:])
	return name[:max(0, cut)], number
}

// GroupName is the name of a group's Deployment.
func GroupName(deployment string, role rollout.Role) string {
	return workload.GroupName(deployment, string(role))
}

// PodLogName is that of the PodLog of a job's run or, for the zero run, of the canary.
func PodLogName(r *v1alpha1.Rollout, run, job string) string {
	return JobName(r, run, cmp.Or(job, string(rollout.Canary)))
}
