package records

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout/watch"
)

const (
	kindLabel      = "haldane.dev/record"
	headAnnotation = "haldane.dev/head"
	bodyKey        = "body.json.gz"
	requestTimeout = 10 * time.Second
)

// cluster keeps each record in a ConfigMap, with its head in an annotation, so that a watch need not carry the bodies.
type cluster struct {
	client    client.Client
	namespace string
}

// OpenCluster opens the store in a namespace, which any number of replicas may share. It returns once it has every
// head, and watches for more until the context ends.
func OpenCluster(ctx context.Context, c client.Client, watcher rest.Interface, namespace string, limits Limits) (*Store, error) {
	s := newStore(cluster{c, namespace}, limits)
	heads := watch.Metadata(watcher, watch.Query{Resource: corev1.SchemeGroupVersion.WithResource("configmaps"), Namespace: namespace, Label: kindLabel})
	heads.Follow(withHead(s.remember), withHead(s.forget))
	go heads.Run(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), heads.Synced) {
		return nil, ctx.Err()
	}
	return s, nil
}

func withHead(use func(Head)) func(*metav1.ObjectMeta) {
	return func(meta *metav1.ObjectMeta) {
		if head, err := headOf(meta); err == nil {
			use(head)
		}
	}
}

func headOf(object metav1.Object) (head Head, err error) {
	if json.Unmarshal([]byte(object.GetAnnotations()[headAnnotation]), &head) != nil || head.objectName() != object.GetName() {
		return Head{}, fmt.Errorf("the ConfigMap %s is not in the format that Haldane writes: delete it", object.GetName())
	}
	head.Version, err = strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	return head, err
}

// objectName hashes the ID, which may have letters that a name may not.
func (k Key) objectName() string {
	return fmt.Sprintf("haldane-%s-%.12x", k.Kind, sha256.Sum256([]byte(k.ID)))
}

func (c cluster) configMap(key Key) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: key.objectName()}}
}

func (c cluster) get(ctx context.Context, key Key) (Head, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	object := c.configMap(key)
	err := c.client.Get(ctx, client.ObjectKeyFromObject(object), object)
	if err != nil {
		return Head{}, nil, translate(err)
	}
	head, err := headOf(object)
	return head, object.BinaryData[bodyKey], err
}

func (c cluster) put(ctx context.Context, head Head, data []byte) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	text, err := json.Marshal(head)
	if err != nil {
		return 0, err
	}
	object := c.configMap(head.Key)
	object.Labels, object.Annotations = map[string]string{kindLabel: string(head.Kind)}, map[string]string{headAnnotation: string(text)}
	object.BinaryData = map[string][]byte{bodyKey: data}
	if head.Version == 0 {
		err = c.client.Create(ctx, object)
	} else {
		object.ResourceVersion = strconv.FormatUint(head.Version, 10)
		err = c.client.Update(ctx, object)
	}
	if err != nil {
		return 0, translate(err)
	}
	return strconv.ParseUint(object.ResourceVersion, 10, 64)
}

func (c cluster) delete(ctx context.Context, head Head) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	version := strconv.FormatUint(head.Version, 10)
	return translate(c.client.Delete(ctx, c.configMap(head.Key), client.Preconditions{ResourceVersion: &version}))
}

func translate(err error) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsNotFound(err):
		return ErrNotFound
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
		return ErrConflict
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the Kubernetes API server, which stores the records, did not answer within %s", requestTimeout)
	}
	return fmt.Errorf("the Kubernetes API server, which stores the records: %w", err)
}
