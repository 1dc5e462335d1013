package status

import (
	"context"
	"errors"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/evidence"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// Cluster is Kubernetes, as one user sees it.
type Cluster struct {
	client.Client
	config *rest.Config
}

// ClusterOf uses a client that exists already, and the config that it was made from.
func ClusterOf(c client.Client, config *rest.Config) *Cluster { return &Cluster{c, config} }

// Kinds lists those that the ways in read and write, which spares them the requests of discovery.
func Kinds() (*runtime.Scheme, meta.RESTMapper, error) {
	scheme := runtime.NewScheme()
	err := errors.Join(v1alpha1.AddToScheme(scheme), appsv1.AddToScheme(scheme), corev1.AddToScheme(scheme),
		networkingv1.AddToScheme(scheme), authenticationv1.AddToScheme(scheme), authorizationv1.AddToScheme(scheme),
		coordinationv1.AddToScheme(scheme), registrationv1.AddToScheme(scheme), evidence.AddToScheme(scheme))
	mapper := meta.NewDefaultRESTMapper(nil)
	for kind := range scheme.AllKnownTypes() {
		clusterWide := kind.Kind == "Namespace" || kind.Group == v1alpha1.Group && strings.HasPrefix(kind.Kind, "Cluster")
		if clusterWide || kind.Group == authenticationv1.GroupName || kind.Group == authorizationv1.GroupName || kind.Group == registrationv1.GroupName {
			mapper.Add(kind, meta.RESTScopeRoot)
		} else {
			mapper.Add(kind, meta.RESTScopeNamespace)
		}
	}
	return scheme, mapper, err
}

// Connect sends no request.
func Connect(config *rest.Config) (*Cluster, error) {
	scheme, mapper, err := Kinds()
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.Wrap(KeepDate)
	return connect(config, scheme, mapper)
}

func connect(config *rest.Config, scheme *runtime.Scheme, mapper meta.RESTMapper) (*Cluster, error) {
	c, err := client.New(config, client.Options{Scheme: scheme, Mapper: mapper})
	return ClusterOf(c, config), err
}

// As is the same cluster with a bearer token for its only credential.
func (c *Cluster) As(token string) (*Cluster, error) {
	config := rest.AnonymousClientConfig(c.config)
	config.BearerToken = token
	return connect(config, c.Scheme(), c.RESTMapper())
}

// ErrUnknownUser says that Kubernetes does not accept the credentials.
var ErrUnknownUser = errors.New("the cluster does not accept this token; it may have expired")

// User asks Kubernetes who the user is.
func (c *Cluster) User(ctx context.Context) (string, error) {
	var self authenticationv1.SelfSubjectReview
	err := c.Create(ctx, &self)
	if name := self.Status.UserInfo.Username; apierrors.IsUnauthorized(err) || name == "system:anonymous" {
		return "", ErrUnknownUser
	}
	return self.Status.UserInfo.Username, err
}

// Right is a verb on a resource. With no namespace it is for all.
type Right = authorizationv1.ResourceAttributes

// May asks Kubernetes whether the user has a right.
func (c *Cluster) May(ctx context.Context, r Right) (bool, error) { return May(ctx, c, r) }

// May asks Kubernetes whether a client's user has a right.
func May(ctx context.Context, c client.Writer, r Right) (bool, error) {
	review := authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &r}}
	err := c.Create(ctx, &review)
	return err == nil && review.Status.Allowed, err
}
