package watch

import (
	"context"
	"errors"
	"io"
	"net/http"
	"path"
	"reflect"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
)

// Query says what to watch.
type Query struct {
	Resource schema.GroupVersionResource
	// Namespace is empty for all, and Label and Field are selectors.
	Namespace, Label, Field string
	// MetadataOnly keeps the rest of each object, such as a Secret's data, from being sent at all.
	MetadataOnly bool
}

// AcceptMetadata asks for an object without all but its metadata.
const AcceptMetadata = runtime.ContentTypeJSON + ";g=meta.k8s.io;v=v1;as=PartialObjectMetadata"

// Client returns what the caches read through.
func Client(config *rest.Config) (rest.Interface, error) {
	return rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
}

// Path is the URL path of a resource.
func Path(resource schema.GroupVersionResource, namespace string) string {
	root := path.Join("/apis", resource.Group, resource.Version)
	if resource.Group == "" {
		root = path.Join("/api", resource.Version)
	}
	if namespace != "" {
		root = path.Join(root, "namespaces", namespace)
	}
	return path.Join(root, resource.Resource)
}

// kept lets a reflector pass a T on.
type kept struct{ metav1.Object }

func (*kept) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (k *kept) DeepCopyObject() runtime.Object { return k } // nothing changes one

// leftOut stands for an object that trim has no use for.
type leftOut struct{ *metav1.ObjectMeta }

// source lists and watches. It decodes each object once, into just the fields that are read, where
// client-go's own decoders would pass over it seven times.
type source[Raw any, P Wire[Raw], T metav1.Object] struct {
	client  rest.Interface
	query   Query
	trim    func(P) T
	failure *lastError
	// seen is the version that the cache has come to.
	seen func() string
}

func (s source[Raw, P, T]) keep(raw P) *kept {
	if trimmed := s.trim(raw); !reflect.ValueOf(trimmed).IsNil() {
		return &kept{trimmed}
	}
	return &kept{leftOut{&metav1.ObjectMeta{Namespace: raw.GetNamespace(), Name: raw.GetName(), ResourceVersion: raw.GetResourceVersion()}}}
}

// lastError is written by the reflector's goroutines, and read by any.
type lastError struct{ atomic.Pointer[error] }

func (l *lastError) set(err error) { l.Store(&err) }
func (l *lastError) get() error    { return ptr.Deref(l.Load(), nil) }

// IsWatchListSemanticsUnSupported has the reflector start with a list.
func (source[Raw, P, T]) IsWatchListSemanticsUnSupported() bool { return true }

func (s source[Raw, P, T]) open(ctx context.Context, options metav1.ListOptions, acceptMetadata string) (io.ReadCloser, error) {
	options.LabelSelector, options.FieldSelector = s.query.Label, s.query.Field
	accept := runtime.ContentTypeJSON
	if s.query.MetadataOnly {
		accept = acceptMetadata
	}
	return s.client.Get().AbsPath(Path(s.query.Resource, s.query.Namespace)).SetHeader("Accept", accept).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Stream(ctx)
}

// list holds one whole object at a time, however many there are.
func (s source[Raw, P, T]) list(ctx context.Context, options metav1.ListOptions) (_ runtime.Object, err error) {
	defer func() { s.failure.set(err) }()
	if seen := s.seen(); options.ResourceVersion == "0" && seen != "" {
		// A reload must not go back in time. With a limit, the API server would read etcd in place of its own cache.
		options.ResourceVersion, options.Limit = seen, 0
	}
	body, err := s.open(ctx, options, AcceptMetadata+"List")
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	list, stream := &internalversion.List{}, newDecoder(body)
	err = eachMember(stream, func(name string) (err error) {
		switch {
		case name == "metadata":
			return json.UnmarshalDecode(stream, &list.ListMeta)
		case name == "items" && stream.PeekKind() == '[':
			list.Items, err = s.items(stream)
			return err
		}
		return stream.SkipValue()
	})
	return list, err
}

func (s source[Raw, P, T]) items(stream *jsontext.Decoder) (items []runtime.Object, err error) {
	for _, err = stream.ReadToken(); err == nil && stream.PeekKind() == '{'; {
		raw := P(new(Raw))
		if err = json.UnmarshalDecode(stream, raw); err == nil {
			items = append(items, s.keep(raw))
		}
	}
	if err == nil {
		_, err = stream.ReadToken()
	}
	return items, err
}

func (s source[Raw, P, T]) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	body, err := s.open(ctx, options, AcceptMetadata)
	if err != nil && ctx.Err() != nil {
		return nil, io.EOF // a reload or a shutdown ended it, and the reflector would log any other error as a failure
	}
	s.failure.set(err)
	if err != nil {
		return nil, err
	}
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcher(events[Raw, P, T]{s, body, newDecoder(body)}, reporter), nil
}

type events[Raw any, P Wire[Raw], T metav1.Object] struct {
	source[Raw, P, T]
	body   io.Closer
	stream *jsontext.Decoder
}

func (e events[Raw, P, T]) Close() { _ = e.body.Close() }

// Decode passes an error event's Status on, since the reflector resumes after some and lists again after others.
// The API server sends an event's type before its object.
func (e events[Raw, P, T]) Decode() (watch.EventType, runtime.Object, error) {
	var kind watch.EventType
	var status metav1.Status
	object := P(new(Raw))
	err := eachMember(e.stream, func(name string) error {
		switch {
		case name == "type":
			return json.UnmarshalDecode(e.stream, &kind)
		case name == "object" && kind == watch.Error:
			return json.UnmarshalDecode(e.stream, &status)
		case name == "object":
			return json.UnmarshalDecode(e.stream, object)
		}
		return e.stream.SkipValue()
	})
	switch {
	case err != nil:
		return "", nil, ended(err)
	case kind == watch.Error:
		e.failure.set(apierrors.FromObject(&status))
		return kind, &status, nil
	case kind == watch.Bookmark:
		return kind, &kept{&metav1.ObjectMeta{ResourceVersion: object.GetResourceVersion()}}, nil
	}
	return kind, e.keep(object), nil
}

// ended gives the error by which a watch knows a stream that was cut from one that it cannot read.
func ended(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
