//go:build linux

package node

import "github.com/stretchr/testify/assert"

func faultScenarios() []scenario {
	return []scenario{
		crashLoopIsRolledBack, missingImageIsRolledBack, failingReadinessProbeIsRolledBack, failingLivenessProbeIsRolledBack,
		missingProgramIsRolledBack, crashingInitContainerIsRolledBack, crashingSidecarIsRolledBack,
	}
}

// Without a fault that it knows, the daemon waits this long for a canary.
const soonGivenUp = ", progressDeadline: 45s"

func (a *app) onePod(spec string) {
	a.shop.Replicas = 1
	a.managed("percentages: [50]"+spec, 10)
}

func (a *app) isRolledBack(tag, reason, words string) {
	a.Helper()
	a.release(tag)
	assert.Regexp(a, words, a.wait(1))
	assert.Equal(a, reason, a.status().Reason)
	a.runs("1 main v1")
	assert.Len(a, a.traffic.Snapshot().ByVersion, 1, "only the approved version answers")
}

// explains checks what was saved of the canary's pod, which is gone by now.
func (a *app) explains(patterns ...string) {
	a.Helper()
	explained := a.haldane(0, "explain", "shop")
	for _, pattern := range patterns {
		assert.Regexp(a, pattern, explained)
	}
}

func crashLoopIsRolledBack(a *app) {
	a.onePod("")
	a.isRolledBack("v2-crash", "CrashLoop", `container shop of pod \S+ keeps crashing, last with exit code 1`)
	a.explains(`Container shop: Error, exit code 1`, `\| .*crashing, as this version does`, `Event BackOff`)
}

func missingImageIsRolledBack(a *app) {
	a.onePod(soonGivenUp)
	a.isRolledBack("v2-missing", "ImagePullFailed", "cannot pull its image shop:v2-missing")
}

func failingReadinessProbeIsRolledBack(a *app) {
	a.onePod(soonGivenUp)
	a.isRolledBack("v2-unready", "CanaryNotReady", "ready")
	a.explains(`Event Unhealthy .*Readiness probe failed`)
}

func failingLivenessProbeIsRolledBack(a *app) {
	a.onePod("")
	a.edit(livenessProbe)
	a.isRolledBack("v2-unready", "CrashLoop", "liveness probe")
}

func missingProgramIsRolledBack(a *app) {
	a.onePod("")
	a.isRolledBack("v2-empty", "CrashLoop", "cannot be started")
}

func crashingInitContainerIsRolledBack(a *app) {
	a.onePod("")
	a.edit(initContainer("v2-crash"))
	a.isRolledBack("v2", "CrashLoop", `container init of pod \S+ keeps crashing`)
	a.explains(`Init container init: Error, exit code 1`, `\| .*crashing, as this version does`)
}

func crashingSidecarIsRolledBack(a *app) {
	a.onePod("")
	a.edit(nativeSidecar("v2-crash"))
	a.isRolledBack("v2", "CrashLoop", `container sidecar of pod \S+ keeps crashing`)
}
