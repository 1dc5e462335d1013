package e2e

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/lab/internal/cluster"
)

func roomScenarios() []scenario {
	return []scenario{canaryGivesMainItsQuota, canaryGivesMainItsReplicaSet, canaryGivesMainItsNode, hostPortWithNoNodeToSpare, volumeForOnePod, volumeOnAnotherNode}
}

func (a *app) quota(hard string) {
	a.kubectl("create", "quota", "tight", "--hard="+hard)
	a.until("the quota is counted", func() bool { return a.kubectl("get", "quota/tight", "--output=jsonpath={.status.used}") != "" })
}

// onNodes gives the shop so many nodes of its own.
func (a *app) onNodes(nodes int, edit func(*appsv1.Deployment)) {
	pool := a.shop.Namespace[:min(len(a.shop.Namespace), 40)]
	for i := range nodes {
		require.NoError(a, a.lab.AddNode(a.Context(), pool, strconv.Itoa(i), "a", 10))
	}
	a.shop.Edit = func(d *appsv1.Deployment) {
		cluster.InPool(pool, &d.Spec.Template.Spec)
		edit(d)
	}
}

func oneANode(d *appsv1.Deployment) {
	d.Spec.Template.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: d.Spec.Template.Labels}},
		},
	}}
}

func (a *app) isPromotedFromItsGate(tag, phase string) {
	a.Helper()
	a.release(tag)
	a.atGate(phase)
	a.steer("advance")
	a.wait(0)
	a.runs(fmt.Sprint(a.shop.Replicas, " main ", tag))
}

func (a *app) isPromotedInRoomForOneMore() {
	a.managed("percentages: [30]")
	a.load(10)
	a.pods.bounds()
	a.isPromotedFromItsGate("v2", "canary-30")
	fewestReady, _ := a.pods.bounds()
	assert.Equal(a, 2, fewestReady, "maxUnavailable is 0")
	a.noRequestFailed()
}

func canaryGivesMainItsQuota(a *app) {
	a.quota("pods=3")
	a.isPromotedInRoomForOneMore()
}

func canaryGivesMainItsReplicaSet(a *app) {
	a.shop.PreStop = 0
	a.quota("count/replicasets.apps=2")
	a.managed("percentages: [30]")
	a.isPromotedFromItsGate("v2", "canary-30")
}

func canaryGivesMainItsNode(a *app) {
	a.onNodes(3, oneANode)
	a.isPromotedInRoomForOneMore()
}

// takeInitsAdvice applies the Canary that init prints, and has check find no error in it.
func (a *app) takeInitsAdvice() {
	a.Helper()
	said := a.haldane(0, "init", "shop", "--no-analysis")
	a.apply(said[strings.Index(said, "apiVersion:"):])
	found, code := a.findings("shop")
	assert.Zero(a, code, found)
}

func hostPortWithNoNodeToSpare(a *app) {
	unavailable := int32(0)
	a.shop.PreStop = 0
	a.onNodes(2, func(d *appsv1.Deployment) {
		budget(1, unavailable)(d)
		d.Spec.Template.Spec.Containers[0].Ports[0].HostPort = 8080
	})
	a.managed("percentages: [30]")
	found, _ := a.findings("shop")
	assert.Contains(a, found, "error room: host port 8080 allows one pod for each node, and none is free")
	a.release("v2")
	assert.Contains(a, a.reaches("NoRoom").Message, "maxUnavailable: 1")

	unavailable = 1
	a.apply(a.shop.Manifests())
	a.takeInitsAdvice()
	a.runs("1 canary v2, 1 main v1")
	a.atGate("canary-25")
	a.steer("promote")
	a.wait(0)
	a.runs("2 main v2")
}

func (a *app) withVolume(mode string) func(*appsv1.Deployment) {
	a.apply(fmt.Sprintf(`---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s}, spec: {accessModes: [%[2]s], capacity: {storage: 1Gi}, csi: {driver: lab.test, volumeHandle: %[1]s}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [%[2]s], resources: {requests: {storage: 1Gi}}}}
`, a.shop.Namespace, mode))
	a.shop.Replicas, a.shop.PreStop = 1, 0
	return func(d *appsv1.Deployment) {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}
		d.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
		budget(1, 1)(d)
	}
}

func volumeForOnePod(a *app) {
	a.shop.Edit = a.withVolume("ReadWriteOncePod")
	a.managed(byHand)
	found, _ := a.findings("shop")
	assert.Contains(a, found, "error room: claim data is ReadWriteOncePod")
	a.release("v2")
	assert.Contains(a, a.wait(1), "phases: [{name: stable, percent: 100}]")

	a.takeInitsAdvice()
	a.steer("retry")
	a.runs("1 main v2")
	a.wait(0)
}

func volumeOnAnotherNode(a *app) {
	mount := a.withVolume("ReadWriteOnce")
	a.shop.Edit = func(d *appsv1.Deployment) {
		mount(d)
		oneANode(d)
	}
	a.managed("percentages: [50]")
	a.release("v2")
	assert.Contains(a, a.reaches("NoRoom").Message, "claim data is ReadWriteOnce and in use by main on another node")
}
