package watch

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
)

const emptyList = `{"metadata": {"resourceVersion": "1"}, "items": []}`

// transport answers with no network, so that a test can run on a fake clock. A watch stays open after its events.
type transport func(*http.Request) (code int, body string)

func (answer transport) RoundTrip(r *http.Request) (*http.Response, error) {
	code, text := answer(r)
	body, writer := io.Pipe()
	go func() {
		_, _ = io.Copy(writer, strings.NewReader(text))
		if code == http.StatusOK && r.URL.Query().Has("watch") {
			<-r.Context().Done()
		}
		_ = writer.Close()
	}()
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: body}, nil
}

func start(t *testing.T, answer transport) *Cache[*metav1.ObjectMeta] {
	client, err := Client(&rest.Config{Host: "127.0.0.1", Transport: answer})
	require.NoError(t, err)
	things := Metadata(client, Query{Resource: schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "things"}})
	go things.Run(t.Context())
	return things
}

func failure(code int, reason metav1.StatusReason) string {
	return fmt.Sprintf(`{"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure",
		"message": "the cause", "reason": %q, "code": %d}`, reason, code)
}

func TestAWatchResumesAfterA429AndListsAgainAfterA410(t *testing.T) {
	for _, test := range []struct {
		code     int
		reason   metav1.StatusReason
		requests []string
	}{
		{http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests, []string{"list", "watch from 1", "watch from 2"}},
		{http.StatusGone, metav1.StatusReasonExpired, []string{"list", "watch from 1", "list", "watch from 1"}},
	} {
		t.Run(string(test.reason), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var mutex sync.Mutex
				var requests []string
				things := start(t, func(r *http.Request) (int, string) {
					mutex.Lock()
					defer mutex.Unlock()
					if !r.URL.Query().Has("watch") {
						requests = append(requests, "list")
						return http.StatusOK, emptyList
					}
					requests = append(requests, "watch from "+r.URL.Query().Get("resourceVersion"))
					if len(requests) > 2 {
						return http.StatusOK, ""
					}
					return http.StatusOK, `{"type": "ADDED", "object": ` + object("2", "a") + `}
						{"type": "ERROR", "object": ` + failure(test.code, test.reason) + `}`
				})
				synctest.Wait()
				assert.Equal(t, test.reason, apierrors.ReasonForError(things.LastError()))
				assert.ErrorContains(t, things.LastError(), "the cause")

				time.Sleep(time.Minute)
				assert.NoError(t, things.LastError())
				mutex.Lock()
				defer mutex.Unlock()
				assert.Equal(t, test.requests, requests)
			})
		})
	}
}

// A failed list is logged through a rate limiter that client-go keeps on the real clock, so this test is on it too.
func TestASourceSaysWhatItWatchesAndWhyItHasNotSynced(t *testing.T) {
	var allowed atomic.Bool
	things := start(t, func(r *http.Request) (int, string) {
		switch {
		case !allowed.Load():
			return http.StatusForbidden, failure(http.StatusForbidden, metav1.StatusReasonForbidden)
		case r.URL.Query().Has("watch"):
			return http.StatusOK, ""
		}
		return http.StatusOK, emptyList
	})
	assert.Equal(t, "things.example.com", things.Resource().String())
	require.Eventually(t, func() bool { return apierrors.IsForbidden(things.LastError()) }, time.Minute, time.Millisecond)
	assert.False(t, things.Synced())

	allowed.Store(true)
	require.Eventually(t, things.Synced, time.Minute, time.Millisecond)
	assert.NoError(t, things.LastError())
}

func TestAReloadBringsInWhatWasLeftOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lists := make(chan string, 2)
		client, err := Client(&rest.Config{Host: "127.0.0.1", Transport: transport(func(r *http.Request) (int, string) {
			switch version := r.URL.Query().Get("resourceVersion"); {
			case !r.URL.Query().Has("watch"):
				lists <- version
				return http.StatusOK, `{"metadata": {"resourceVersion": "` + strconv.Itoa(2*len(lists)) + `"}, "items": [` + object("2", "a") + `]}`
			case version == "2":
				return http.StatusOK, `{"type": "MODIFIED", "object": ` + object("3", "a") + `}`
			}
			return http.StatusOK, ""
		})})
		require.NoError(t, err)
		var wanted atomic.Bool
		things := New(client, Query{Resource: schema.GroupVersionResource{Version: "v1", Resource: "things"}},
			func(o *metav1.PartialObjectMetadata) *metav1.ObjectMeta {
				if !wanted.Load() {
					return nil
				}
				return &o.ObjectMeta
			}, func(*metav1.ObjectMeta) []string { return []string{"key", "key"} })
		go things.Run(t.Context())
		synctest.Wait()
		assert.Empty(t, things.All())
		assert.True(t, things.HasSeen("3"))

		wanted.Store(true)
		require.NoError(t, things.Reload(t.Context()))
		assert.Len(t, things.ByKey("key"), 1)
		assert.Equal(t, []string{"0", "3"}, []string{<-lists, <-lists}, "the second list is no older than what was seen")
	})
}

func TestStoppingAWatchAsItOpensIsNoFailure(t *testing.T) {
	var log bytes.Buffer
	ctx, stop := context.WithCancel(klog.NewContext(t.Context(), textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(&log)))))
	defer stop()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("watch") {
			stop()
			<-r.Context().Done()
			return
		}
		_, _ = io.WriteString(w, emptyList)
	}))
	defer server.Close()
	client, err := Client(&rest.Config{Host: server.URL})
	require.NoError(t, err)
	things := Metadata(client, Query{Resource: schema.GroupVersionResource{Version: "v1", Resource: "things"}})

	things.Run(ctx)
	assert.True(t, things.Synced())
	assert.NoError(t, things.LastError())
	assert.Empty(t, log.String())
}
