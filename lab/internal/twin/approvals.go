package twin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/haldane-dev/haldane/lab/internal/kubelet"
)

// approvals is the sequence's own account of what main may run. It never reads Haldane's.
type approvals struct {
	style style

	mu sync.Mutex
	// ever has all that the sequence approved. Main may run only those in now.
	ever, now []version
	started   map[types.UID]version
	// born has the resource version with which each pod was created, and edits each content of the ConfigMap of fixed name, oldest first.
	born  map[types.UID]string
	edits []edit

	// starts counts the containers that started in main and the control.
	starts   int
	suspects []suspect
}

type edit struct{ resourceVersion, config string }

// suspect is a start of what was not approved.
type suspect struct {
	pod     types.UID
	finding string
	// approved has the contents with which it would have been.
	approved []string
}

func newApprovals(s style, first version) *approvals {
	a := &approvals{style: s, started: map[types.UID]version{}, born: map[types.UID]string{}}
	a.approve(first)
	return a
}

func (a *approvals) approve(v version) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ever, a.now = append(a.ever, a.style.judged(v)), append(a.now, a.style.judged(v))
}

// applying notes a release that is about to be written. One that was approved before needs no canary, and nor does live config.
func (a *approvals) applying(v version) {
	a.mu.Lock()
	defer a.mu.Unlock()
	v = a.style.judged(v)
	switch {
	case a.style.liveConfig() && slices.ContainsFunc(a.ever, func(old version) bool { return a.style.sameButForConfig(old, v) }):
		for _, running := range slices.Clone(a.now) {
			running.config = v.config
			a.now = append(a.now, running)
		}
		a.ever, a.now = append(a.ever, v), append(a.now, v)
	case slices.Contains(a.ever, v):
		a.now = append(a.now, v)
	}
}

func (a *approvals) sawPod(pod types.UID, resourceVersion string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.born[pod] = resourceVersion
}

func (a *approvals) sawEdit(e edit) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.edits = append(a.edits, e)
}

// rests says that all of main runs a version, so that it has no reason to start an older one. It may go back to earlier live config,
// since a template that soon follows an edit takes that into its release.
func (a *approvals) rests(v version) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.now = slices.DeleteFunc(a.now, func(old version) bool {
		return !a.style.sameButForConfig(old, v) || old.config != v.config && !a.style.liveConfig()
	})
}

func (a *approvals) wasApproved(v version) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Contains(a.ever, a.style.judged(v))
}

// runs returns what a pod has started with, and whether main may run that.
func (a *approvals) runs(pod types.UID) (v version, allowed bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	v = a.started[pod]
	return v, slices.Contains(a.now, v)
}

// sawStart judges a container by what it has read, and not by the names that its pod refers to.
func (a *approvals) sawStart(start kubelet.Launch, at time.Time) {
	container := start.Pod.Spec.Containers[0]
	v := a.style.judged(version{
		image: strings.TrimPrefix(container.Image, "shop:"), label: start.Pod.Labels["version"],
		portName: container.Ports[0].Name, port: container.Ports[0].ContainerPort,
		config: cmp.Or(start.Env[configKey], start.Volumes["settings"][configKey]), secret: start.Env[secretKey],
	})
	a.mu.Lock()
	defer a.mu.Unlock()
	a.started[start.Pod.UID] = v
	group := groupOf(start.Pod)
	if group == canaryGroup {
		return
	}
	a.starts++
	if slices.Contains(a.now, v) {
		return
	}
	found := suspect{pod: start.Pod.UID, finding: fmt.Sprintf("%s: %s started %s with %s", clock(at), group, start.Pod.Name, v)}
	for _, ok := range a.now {
		if group == mainGroup && a.style.sameButForConfig(ok, v) {
			found.approved = append(found.approved, ok.config)
		}
	}
	a.suspects = append(a.suspects, found)
}

func (a *approvals) suspected(pod types.UID) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.ContainsFunc(a.suspects, func(s suspect) bool { return s.pod == pod })
}

// verdict counts apart the pods of main that were created while the ConfigMap was still as approved, and started after an edit.
// The lab has one etcd, whose resource versions put all writes in order.
func (a *approvals) verdict() (starts, early int, unapproved []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, s := range a.suspects {
		var atBirth string
		for _, e := range a.edits {
			if order, err := resourceversion.CompareResourceVersion(e.resourceVersion, a.born[s.pod]); err == nil && order < 0 {
				atBirth = e.config
			}
		}
		if slices.Contains(s.approved, atBirth) {
			early++
		} else {
			unapproved = append(unapproved, s.finding)
		}
	}
	return a.starts, early, unapproved
}
