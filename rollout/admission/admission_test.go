package admission

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

const (
	namespace  = "prod"
	daemonUser = "system:serviceaccount:haldane-system:haldane"
)

func author() authenticationv1.UserInfo {
	return authenticationv1.UserInfo{
		Username: "author", UID: "author-uid", Groups: []string{"team"}, Extra: map[string]authenticationv1.ExtraValue{"scope": {"apps"}},
	}
}

// cluster is a fake API server. Rights are written as "verb resource.group/name", and are granted unless listed.
type cluster struct {
	reviewing sync.Mutex

	t *testing.T
	client.Client
	authorLacks, daemonLacks string
	authorAlsoLacks          []string
	// failing is the request that fails, as "verb Kind".
	failing string
	// authorNeeded and daemonNeeded are the rights that were asked about, and written lists the writes.
	authorNeeded, daemonNeeded, written []string
}

func newCluster(t *testing.T, objects ...client.Object) *cluster {
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(
		corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme), authorizationv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	builder := fake.NewClientBuilder().WithScheme(scheme)
	builder.WithIndex(&v1alpha1.Canary{}, "spec.deployment", func(o client.Object) []string {
		return []string{o.(*v1alpha1.Canary).Spec.Deployment}
	})
	for _, object := range objects {
		builder.WithObjects(object.DeepCopyObject().(client.Object))
	}
	c := &cluster{t: t}
	c.Client = builder.WithInterceptorFuncs(interceptor.Funcs{Create: c.create, Delete: c.delete, Get: c.get, List: c.list}).Build()
	return c
}

func (c *cluster) describe(verb string, object runtime.Object) string {
	kind, err := c.GroupVersionKindFor(object)
	require.NoError(c.t, err)
	return verb + " " + kind.Kind
}

var errDown = errors.New("the API server is down")

func (c *cluster) get(ctx context.Context, to client.WithWatch, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
	if c.describe("get", o) == c.failing {
		return errDown
	}
	return to.Get(ctx, key, o)
}

func (c *cluster) list(ctx context.Context, to client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
	if c.describe("list", list) == c.failing+"List" {
		return errDown
	}
	return to.List(ctx, list, options...)
}

func (c *cluster) delete(ctx context.Context, to client.WithWatch, o client.Object, options ...client.DeleteOption) error {
	if c.describe("delete", o) == c.failing {
		return errDown
	}
	if len(new(client.DeleteOptions).ApplyOptions(options).DryRun) == 0 {
		c.written = append(c.written, c.describe("delete", o))
	}
	return to.Delete(ctx, o, options...)
}

func (c *cluster) create(ctx context.Context, to client.WithWatch, o client.Object, options ...client.CreateOption) error {
	if c.describe("create", o) == c.failing {
		return errDown
	}
	switch review := o.(type) {
	case *authorizationv1.SubjectAccessReview:
		spec, user := review.Spec, author()
		assert.Equal(c.t, []any{user.Username, user.UID, user.Groups}, []any{spec.User, spec.UID, spec.Groups})
		assert.Equal(c.t, map[string]authorizationv1.ExtraValue{"scope": {"apps"}}, spec.Extra)
		c.reviewing.Lock()
		defer c.reviewing.Unlock()
		c.authorNeeded = append(c.authorNeeded, c.right(spec.ResourceAttributes))
		review.Status.Allowed = !slices.Contains(append([]string{c.authorLacks}, c.authorAlsoLacks...), c.right(spec.ResourceAttributes))
		return nil
	case *authorizationv1.SelfSubjectAccessReview:
		c.reviewing.Lock()
		defer c.reviewing.Unlock()
		c.daemonNeeded = append(c.daemonNeeded, c.right(review.Spec.ResourceAttributes))
		review.Status.Allowed = c.right(review.Spec.ResourceAttributes) != c.daemonLacks
		return nil
	}
	// The fake client passes every dry run, where the API server refuses a name that is taken.
	if len(new(client.CreateOptions).ApplyOptions(options).DryRun) > 0 {
		if to.Get(ctx, client.ObjectKeyFromObject(o), o.DeepCopyObject().(client.Object)) == nil {
			return apierrors.NewAlreadyExists(corev1.Resource("configmaps"), o.GetName())
		}
		return nil
	}
	err := to.Create(ctx, o)
	if err == nil {
		c.written = append(c.written, c.describe("create", o))
	}
	return err
}

func (c *cluster) right(asked *authorizationv1.ResourceAttributes) string {
	assert.Equal(c.t, namespace, asked.Namespace)
	resource := strings.TrimSuffix(asked.Resource+"."+asked.Group, ".")
	return strings.TrimSuffix(asked.Verb+" "+resource+"/"+asked.Name, "/")
}

// ask sends a review to a webhook as the API server does.
func (c *cluster) ask(path string, request admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
	request.UID = "request-uid"
	body, err := json.Marshal(admissionv1.AdmissionReview{Request: &request})
	require.NoError(c.t, err)
	answer := httptest.NewRecorder()
	handler := Webhooks{Client: c.Client, Daemon: daemonUser}.Routes()[path]
	handler.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, path, bytes.NewReader(body)))
	var review admissionv1.AdmissionReview
	require.NoError(c.t, json.Unmarshal(answer.Body.Bytes(), &review))
	require.Equal(c.t, request.UID, review.Response.UID)
	return *review.Response
}

// parse reads an object from YAML, and puts it in the test's namespace.
func parse(t *testing.T, format string, args ...any) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), object))
	object.SetNamespace(namespace)
	return object
}

// change is the author's request. It is a create with no stored object, and a delete with no next one.
func change(t *testing.T, stored, next *unstructured.Unstructured) admissionv1.AdmissionRequest {
	request := admissionv1.AdmissionRequest{Operation: admissionv1.Update, Namespace: namespace, UserInfo: author()}
	encode := func(object *unstructured.Unstructured, ifAbsent admissionv1.Operation) runtime.RawExtension {
		if object == nil {
			request.Operation = ifAbsent
			return runtime.RawExtension{}
		}
		request.Kind, request.Name = metav1.GroupVersionKind(object.GroupVersionKind()), object.GetName()
		text, err := object.MarshalJSON()
		require.NoError(t, err)
		return runtime.RawExtension{Raw: text}
	}
	request.OldObject = encode(stored, admissionv1.Create)
	request.Object = encode(next, admissionv1.Delete)
	return request
}

// admit returns the object as a mutating webhook lets it in.
func admit[T any](c *cluster, path string, request admissionv1.AdmissionRequest) (object *T, warnings []string) {
	response := c.ask(path, request)
	require.True(c.t, response.Allowed, response.Result)
	text := request.Object.Raw
	if response.Patch != nil {
		require.Equal(c.t, admissionv1.PatchTypeJSONPatch, *response.PatchType)
		patch, err := jsonpatch.DecodePatch(response.Patch)
		require.NoError(c.t, err)
		text, err = patch.Apply(text)
		require.NoError(c.t, err)
	}
	require.NoError(c.t, json.Unmarshal(text, &object))
	return object, response.Warnings
}

func assertRefused(t *testing.T, response admissionv1.AdmissionResponse, code int, message string) {
	t.Helper()
	if assert.False(t, response.Allowed, "admitted, and not refused with %q", message) {
		assert.EqualValues(t, code, response.Result.Code)
		assert.Contains(t, response.Result.Message, message)
	}
}

// assertAuthorNeeds checks that exactly these rights are asked for, and that the lack of any one refuses the request.
func assertAuthorNeeds(c *cluster, path string, request admissionv1.AdmissionRequest, rights []string) {
	response := c.ask(path, request)
	require.True(c.t, response.Allowed, response.Result)
	assert.ElementsMatch(c.t, rights, c.authorNeeded)
	for _, c.authorLacks = range rights {
		verb, _, _ := strings.Cut(c.authorLacks, " ")
		assertRefused(c.t, c.ask(path, request), http.StatusForbidden, "author may not "+verb)
	}
	c.authorLacks = ""
	assert.Empty(c.t, c.written)
}

func TestTheManifestAndTheDaemonNameTheSamePaths(t *testing.T) {
	manifest, err := os.ReadFile("../../deploy/haldane.yaml")
	require.NoError(t, err)
	var paths []string
	for _, match := range regexp.MustCompile(`name: haldane, path: ([^},]+)`).FindAllStringSubmatch(string(manifest), -1) {
		paths = append(paths, match[1])
	}
	assert.ElementsMatch(t, paths, slices.Collect(maps.Keys(Webhooks{}.Routes())))
}

func TestOnlyTheDaemonPassesTheGuards(t *testing.T) {
	for path, message := range map[string]string{"/guard-record": "only Haldane may write", "/guard-group": "Haldane manages this canary or control Deployment"} {
		c := newCluster(t)
		as := func(user string) admissionv1.AdmissionResponse {
			admin := authenticationv1.UserInfo{Username: user, Groups: []string{"system:masters"}}
			return c.ask(path, admissionv1.AdmissionRequest{UserInfo: admin})
		}
		assert.True(t, as(daemonUser).Allowed)
		for _, user := range []string{"admin", "", daemonUser + "-2", "system:serviceaccount:prod:haldane"} {
			assertRefused(t, as(user), http.StatusForbidden, message)
		}
	}
}

func TestAnObjectThatCannotBeReadIsRefused(t *testing.T) {
	unreadable := runtime.RawExtension{Raw: []byte(`{"metadata": 1}`)}
	request := admissionv1.AdmissionRequest{UserInfo: author(), Object: unreadable, OldObject: unreadable}
	for _, path := range []string{
		"/hold", "/check-hold", "/check-canary", "/check-template", "/check-schedule", "/stamp-command", "/stamp-release",
	} {
		assertRefused(t, newCluster(t).ask(path, request), http.StatusBadRequest, "metadata")
	}
}

func TestABodyThatIsNoReviewGetsNoDecision(t *testing.T) {
	handler := Handler(func(context.Context, Request) Response { return Allowed() })
	for _, body := range []string{"", "{}", "[", `{"request": {"name": "` + strings.Repeat("x", maxReview) + `"}}`} {
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
		assert.Equal(t, http.StatusBadRequest, answer.Code)
	}
}
