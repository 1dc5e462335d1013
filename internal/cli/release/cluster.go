package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/convert/clouddeploy"
	"github.com/haldane-dev/haldane/rollout/release"
	"github.com/haldane-dev/haldane/rollout/status"
)

// destination is one cluster and namespace.
type destination struct {
	client.Client
	// target is zero without a pipeline.
	target    clouddeploy.Target
	host      string
	namespace string
	// chosen says that a flag gave the namespace.
	chosen bool
}

func (o *options) connect(target clouddeploy.Target) (*destination, error) {
	given := o.kube.Context
	defer func() { o.kube.Context = given }()
	o.kube.Context = new(cmp.Or(o.contexts[target.Name], *given, target.Context))
	if target.Name != "" && *o.kube.Context == "" {
		return nil, fmt.Errorf("the Target %s: gke.cluster is not projects/P/locations/L/clusters/C, so its context is not known; specify --target-context %s=CONTEXT", target.Name, target.Name)
	}
	config, err := cli.RESTConfig(o.kube)
	if err != nil && target.Name != "" {
		return nil, fmt.Errorf("the Target %s: %w; fetch its credentials, or specify --target-context %s=CONTEXT", target.Name, err, target.Name)
	} else if err != nil {
		return nil, err
	}
	d := &destination{target: target, host: config.Host}
	if d.namespace, d.chosen, err = o.kube.ToRawKubeConfigLoader().Namespace(); err != nil {
		return nil, err
	}
	if namespace := o.namespaces[target.Name]; namespace != "" {
		d.namespace, d.chosen = namespace, true
	}
	config.QPS, config.Burst, config.WarningHandler = 50, 100, &warnings{say: o.say}
	config.Wrap(status.KeepDate)
	kinds, _, err := status.Kinds()
	if err != nil {
		return nil, err
	}
	d.Client, err = client.New(config, client.Options{Scheme: kinds, FieldOwner: release.FieldManager})
	return d, err
}

// warnings passes each of the API server's on once.
type warnings struct {
	say  func(layout string, args ...any)
	seen sync.Map
}

func (w *warnings) HandleWarningHeader(_ int, _, text string) {
	// The hold speaks of the dry run, and a release is never held in that way.
	if _, repeated := w.seen.LoadOrStore(text, true); !repeated && !strings.HasPrefix(text, "Haldane holds revision") {
		w.say("warning: %s", text)
	}
}

// find returns the cluster's object of the same kind and name, or nil.
func (d *destination) find(ctx context.Context, like *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(like.GroupVersionKind())
	if err := d.Get(ctx, client.ObjectKeyFromObject(like), live); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}

// apply returns what the API server makes of the object.
func (d *destination) apply(ctx context.Context, object *unstructured.Unstructured, options ...client.ApplyOption) (*unstructured.Unstructured, error) {
	result := object.DeepCopy()
	return result, d.Apply(ctx, client.ApplyConfigurationFromUnstructured(result), append(options, client.ForceOwnership)...)
}

// releases lists the oldest first.
func (d *destination) releases(ctx context.Context, options ...client.ListOption) ([]v1alpha1.Release, error) {
	var list v1alpha1.ReleaseList
	err := d.List(ctx, &list, options...)
	slices.SortFunc(list.Items, func(x, y v1alpha1.Release) int {
		return cmp.Or(x.CreationTimestamp.Compare(y.CreationTimestamp.Time), cmp.Compare(x.Spec.Sequence, y.Spec.Sequence))
	})
	return list.Items, notInstalled(err)
}

// The labels by which a pipeline's releases are found.
const (
	labelPipeline = "haldane.dev/pipeline"
	labelTarget   = "haldane.dev/target"
)

// pipelineReleases looks in every namespace unless one was chosen, since the manifests may have named any.
func (d *destination) pipelineReleases(ctx context.Context, pipeline string) ([]v1alpha1.Release, error) {
	ours := client.MatchingLabels{labelPipeline: pipeline, labelTarget: d.target.Name}
	if !d.chosen {
		if found, err := d.releases(ctx, ours); !apierrors.IsForbidden(err) {
			return found, err
		}
	}
	return d.releases(ctx, ours, client.InNamespace(d.namespace))
}

func notInstalled(err error) error {
	if meta.IsNoMatchError(err) {
		return errors.New("the cluster does not know Haldane's resources; install Haldane there first")
	}
	return err
}
