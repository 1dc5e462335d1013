package admission

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/policy"
	"github.com/haldane-dev/haldane/rollout/status"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// mark has the Canaries of these Deployments say that they are reconciling, before an update that may start a rollout is
// stored. Helm reads the Canary as soon as its own writes are done, which may be before the controller has seen them.
func (w Webhooks) mark(ctx context.Context, request Request, waits bool, deployments ...string) error {
	if request.dryRun() {
		return nil
	}
	var stored struct {
		Metadata struct {
			ResourceVersion string `json:"resourceVersion"`
		} `json:"metadata"`
	}
	if err := json.Unmarshal(request.OldObject.Raw, &stored); err != nil && request.Operation != admissionv1.Create {
		return err
	}
	write := v1alpha1.IncomingWrite{
		Kind: request.Kind.Kind, Name: request.Name, Replaces: stored.Metadata.ResourceVersion, Admitted: metav1.Now(), Waiting: waits,
	}
	// In mid-rollout the controller writes the same status, at times several times in a row.
	patiently := wait.Backoff{Steps: 20, Duration: 10 * time.Millisecond, Jitter: 4}
	for _, deployment := range deployments {
		if err := retry.RetryOnConflict(patiently, func() error { return w.markOnce(ctx, request.Namespace, deployment, write) }); err != nil {
			return fmt.Errorf("the status of Deployment %s's Canary could not be written, so nothing was changed; try again: %w", deployment, err)
		}
	}
	return nil
}

func (w Webhooks) markOnce(ctx context.Context, namespace, deployment string, write v1alpha1.IncomingWrite) error {
	canaries, err := w.answeringCanaries(ctx, namespace, deployment)
	for _, canary := range canaries {
		canary.Status = status.Mark(&canary, write)
		if err := w.Client.Status().Update(ctx, &canary); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return client.IgnoreNotFound(err)
}

// answeringCanaries leaves out one that observes, and a second Canary of the Deployment. Neither takes part in its rollouts.
func (w Webhooks) answeringCanaries(ctx context.Context, namespace, deployment string) ([]v1alpha1.Canary, error) {
	canaries, err := w.canariesOf(ctx, namespace, deployment)
	return slices.DeleteFunc(canaries, func(c v1alpha1.Canary) bool {
		return c.Status.Reason == string(rollout.ReasonDuplicateCanary) || policy.Observes(&c)
	}), err
}

// markingTemplate marks the Canary of a Deployment whose new template a check lets through.
func (w Webhooks) markingTemplate(check Handler) Handler {
	return func(ctx context.Context, request Request) Response {
		response := check(ctx, request)
		if !response.Allowed {
			return response
		}
		stored, update, _, err := deployments(request)
		switch {
		case err != nil || workload.TemplateOf(stored.Object) == workload.TemplateOf(update.Object):
		case w.followsEdit(ctx, request, stored):
			// A controller that is late replaces the pods that came too soon.
			if err = w.announceEdit(ctx, request, followPatience, []string{request.Name}); errors.Is(err, errUnanswered) {
				err = nil
			}
		default:
			err = w.mark(ctx, request, false, request.Name)
		}
		if err != nil {
			return failed(err)
		}
		return response
	}
}
