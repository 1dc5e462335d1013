package admission

import (
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/release"
	"github.com/haldane-dev/haldane/rollout/workload"
)

// stampRelease admits a Release only if its author could make each of its writes, and the daemon can.
func (w Webhooks) stampRelease(ctx context.Context, request Request, r v1alpha1.Release) Response {
	if errs := release.Validate(&r); len(errs) > 0 {
		return invalid(request, errs)
	}
	if r.Spec.RequestedBy != "" {
		return alreadyGiven(request, r.Spec.RequestedBy)
	}
	author, daemon := releaseRights(r.Spec)
	lacking, err := w.authorLacks(ctx, request, author)
	if err != nil {
		return failed(err)
	}
	if len(lacking) > 0 {
		return Denied(fmt.Sprintf("Haldane acts on behalf of a Release's author, and %s may not %s",
			request.UserInfo.Username, strings.Join(lacking, ", ")))
	}
	missing, err := w.daemonLacks(ctx, request.Namespace, daemon)
	if err != nil {
		return failed(err)
	}
	if missing != "" {
		return Denied("the daemon may not " + missing +
			"; ask Haldane's admin to set releases.enabled and releases.extraRules in the chart, or apply those objects yourself first")
	}
	var main appsv1.Deployment
	err = w.Client.Get(ctx, client.ObjectKey{Namespace: request.Namespace, Name: r.Spec.Deployment}, &main)
	switch {
	case err == nil:
		r.OwnerReferences = []metav1.OwnerReference{ownedBy(&main)}
	case !apierrors.IsNotFound(err):
		return failed(err)
	case !request.dryRun(): // the dry run of a first release comes before its Deployment
		return Denied(fmt.Sprintf("spec.deployment: there is no Deployment %s in namespace %s; "+
			"create Releases with `haldane release create`", r.Spec.Deployment, request.Namespace))
	}
	r.Spec.RequestedBy = request.UserInfo.Username
	metav1.SetMetaDataLabel(&r.ObjectMeta, workload.NoBackupLabel, "true")
	return Patched(request.Object.Raw, r)
}

func ownedBy(deployment metav1.Object) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: "apps/v1", Kind: "Deployment", Name: deployment.GetName(), UID: deployment.GetUID()}
}
