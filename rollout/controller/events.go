package controller

import (
	"context"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	eventrecord "k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/status"
)

func newRecorder(lifetime context.Context, api client.Client) eventrecord.EventRecorder {
	// The default filter would drop the last events of a rollout, which matter most, and keeps megabytes of old ones.
	filter := eventrecord.CorrelatorOptions{BurstSize: 100, QPS: 0.2, LRUCacheSize: 256}
	broadcaster := eventrecord.NewBroadcaster(eventrecord.WithContext(lifetime), eventrecord.WithCorrelatorOptions(filter))
	broadcaster.StartRecordingToSink(eventSink{lifetime, api})
	return broadcaster.NewRecorder(api.Scheme(), corev1.EventSource{Component: cluster.FieldManager})
}

// eventSink writes events through the daemon's one client.
type eventSink struct {
	lifetime context.Context
	api      client.Client
}

func (s eventSink) Create(event *corev1.Event) (*corev1.Event, error) {
	event = event.DeepCopy()
	return event, s.api.Create(s.lifetime, event)
}

func (s eventSink) Update(event *corev1.Event) (*corev1.Event, error) {
	event = event.DeepCopy()
	return event, s.api.Update(s.lifetime, event)
}

func (s eventSink) Patch(event *corev1.Event, patch []byte) (*corev1.Event, error) {
	event = event.DeepCopy()
	return event, s.api.Patch(s.lifetime, event, client.RawPatch(types.StrategicMergePatchType, patch))
}

func canaryReference(canary *v1alpha1.Canary) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: v1alpha1.APIVersion, Kind: "Canary", Namespace: canary.Namespace, Name: canary.Name, UID: canary.UID}
}

// announce gives a notice as an event of the Canary or, once that is gone, of the Deployment.
func (c *controller) announce(a *cluster.App, notice rollout.Notice) {
	if a.Canary == nil {
		c.emit(a, &corev1.ObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Namespace: a.Namespace, Name: a.Name, UID: a.Main.UID}, notice)
		return
	}
	c.emit(a, canaryReference(a.Canary), withChanges(notice, a.Latest()))
	if a.Latest() == nil {
		return
	}
	if warning := c.Listener.Noticed(a.Canary, a.Latest(), notice); warning.Reason != "" {
		c.emit(a, canaryReference(a.Canary), rollout.Notice{Warning: true, Cause: warning})
	}
}

// withChanges has the event that begins an attempt say what the revision changes.
func withChanges(notice rollout.Notice, latest *v1alpha1.Rollout) rollout.Notice {
	if notice.Reason == rollout.ReasonStarted && latest != nil && len(latest.Spec.Changes) > 0 {
		notice.Message += ". Changes: " + status.ChangeSummary(latest)
	}
	return notice
}

func (c *controller) emit(a *cluster.App, about *corev1.ObjectReference, notice rollout.Notice) {
	kind, level := corev1.EventTypeNormal, zap.InfoLevel
	if notice.Warning {
		kind, level = corev1.EventTypeWarning, zap.WarnLevel
	}
	c.events.Event(about, kind, string(notice.Reason), notice.Message)
	c.Log.Log(level, notice.Message, zap.Stringer("deployment", a.NamespacedName), zap.String("reason", string(notice.Reason)))
}
