package fakeapi

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/component-helpers/auth/rbac/validation"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/config/evidence"
	"github.com/haldane-dev/haldane/config/v1alpha1"
)

// Request is one of the client's.
type Request struct {
	Context context.Context
	// Verb is as RBAC has it.
	Verb                    string
	Resource                schema.GroupVersionResource
	Kind, Name, Subresource string
	DryRun                  bool
	Body                    []byte

	namespace string
	selector  labels.Selector
	http      *http.Request
}

// Writes reports whether the request is meant to change what is stored.
func (r Request) Writes() bool {
	return r.http.Method != http.MethodGet && !r.DryRun && r.Kind != "SelfSubjectAccessReview"
}

// Exchange is a request with what came of it.
type Exchange struct {
	Request
	// Before and After are what was stored around a write that was served.
	Before, After *Object
	// Err is what the client was told, and Unauthorized says that the Rules were the cause.
	Err          error
	Unauthorized bool
}

// Exchanges returns those since the last call, in order.
func (s *Server) Exchanges() (taken []Exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken, s.log = s.log, nil
	return taken
}

// Config leads a client to the server, with no network between.
func (s *Server) Config() *rest.Config {
	content := rest.ContentConfig{ContentType: runtime.ContentTypeJSON}
	return &rest.Config{Host: "http://127.0.0.1", Transport: s, QPS: -1, ContentConfig: content}
}

// Client returns a real one, which needs no discovery.
func (s *Server) Client() (client.Client, error) {
	kinds := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(kinds), v1alpha1.AddToScheme(kinds), evidence.AddToScheme(kinds)); err != nil {
		return nil, err
	}
	return client.New(s.Config(), client.Options{Scheme: kinds, Mapper: s.mapper, Log: klog.Background()})
}

// RoundTrip serves one request.
func (s *Server) RoundTrip(request *http.Request) (*http.Response, error) {
	r, err := s.parse(request)
	exchange := Exchange{Request: r, Err: err}
	var body io.ReadCloser
	serve := func() (err error) {
		body, err = s.serve(&exchange)
		return err
	}
	switch {
	case err != nil:
	case r.Kind != "SelfSubjectAccessReview" && !s.allows(r.Verb, r.Resource.Group, r.Resource.Resource, r.Subresource):
		exchange.Err = apierrors.NewForbidden(r.Resource.GroupResource(), r.Name, errors.New("no rule allows it"))
		exchange.Unauthorized = true
	case s.Intercept != nil:
		exchange.Err = s.Intercept(r, serve)
	default:
		exchange.Err = serve()
	}
	s.mu.Lock()
	s.log = append(s.log, exchange)
	s.mu.Unlock()

	response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, Body: body}
	if refusal, answered := errors.AsType[*apierrors.StatusError](exchange.Err); answered {
		status := refusal.Status()
		status.APIVersion, status.Kind = "v1", "Status"
		response.StatusCode, response.Body = int(status.Code), bodyOf(status)
	} else if exchange.Err != nil {
		return nil, exchange.Err
	}
	return response, nil
}

func bodyOf(value any) io.ReadCloser { return io.NopCloser(bytes.NewReader(encode(value))) }

func (s *Server) allows(verb, group, resource, subresource string) bool {
	if subresource != "" {
		resource += "/" + subresource
	}
	needed := rbacv1.PolicyRule{Verbs: []string{verb}, APIGroups: []string{group}, Resources: []string{resource}}
	allowed, _ := validation.Covers(s.Rules, []rbacv1.PolicyRule{needed})
	return allowed
}

func (s *Server) parse(request *http.Request) (r Request, err error) {
	query := request.URL.Query()
	r = Request{Context: request.Context(), DryRun: query.Has("dryRun"), http: request}
	path := request.URL.Path
	next := func() (segment string) {
		segment, path, _ = strings.Cut(strings.TrimPrefix(path, "/"), "/")
		return segment
	}
	if next() == "apis" {
		r.Resource.Group = next()
	}
	r.Resource.Version, r.Resource.Resource = next(), next()
	if r.Resource.Resource == "namespaces" && strings.Contains(path, "/") {
		r.namespace, r.Resource.Resource = next(), next()
	}
	r.Name, r.Subresource = next(), next()
	r.Verb = map[string]string{"GET": "get", "POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}[request.Method]
	if query.Has("watch") {
		r.Verb = "watch"
	} else if r.Verb == "get" && r.Name == "" {
		r.Verb = "list"
	}
	if request.Body != nil {
		if r.Body, err = io.ReadAll(request.Body); err != nil {
			return r, err
		}
	}
	// A delete has its options in its body.
	r.DryRun = r.DryRun || (r.Verb == "delete" && bytes.Contains(r.Body, []byte(`"dryRun"`)))
	if r.Verb == "create" && r.Name == "" {
		sent, _ := decode(r.Body) // serving it reports a bad body
		r.Name = sent.GetName()
	}
	kind, err := s.mapper.KindFor(r.Resource)
	if err != nil || (r.namespace != "" && r.namespace != Namespace) {
		return r, apierrors.NewNotFound(r.Resource.GroupResource(), r.Name)
	}
	r.Kind = nameOf(kind)
	r.selector, err = labels.Parse(query.Get("labelSelector"))
	return r, err
}

func (r Request) selects(o *Object) bool {
	return o != nil && keyOf(o).kind == r.Kind && r.selector.Matches(labels.Set(o.GetLabels()))
}

func (r Request) metadataOnly() bool {
	return strings.Contains(r.http.Header.Get("Accept"), "as=PartialObjectMetadata")
}

// view is as much of an object as was asked for.
func (r Request) view(o *Object) fields {
	if r.metadataOnly() {
		return fields{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": o.Object["metadata"]}
	}
	return o.Object
}
