package status

import (
	"context"
	"net/http"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// DaemonNamespace follows the webhooks to the daemon. For a user who may not read those, it is the usual one.
func DaemonNamespace(ctx context.Context, from client.Reader) string {
	var configuration registrationv1.MutatingWebhookConfiguration
	if from.Get(ctx, client.ObjectKey{Name: DaemonName}, &configuration) == nil && len(configuration.Webhooks) > 0 {
		if service := configuration.Webhooks[0].ClientConfig.Service; service != nil {
			return service.Namespace
		}
	}
	return "haldane-system"
}

// ReadDaemons lists the Leases in the daemon's namespace. now stands in for the API server's time, unless the client has KeepDate.
// For a user who may not list them, it gets those that are named: by default, that of a daemon with no shards.
func ReadDaemons(ctx context.Context, from client.Reader, namespace string, now func() time.Time, names ...string) Daemons {
	var list coordinationv1.LeaseList
	var date time.Time
	err := from.List(context.WithValue(ctx, dateKey{}, &date), &list, client.InNamespace(namespace))
	if apierrors.IsForbidden(err) {
		list.Items, err = getLeases(ctx, from, namespace, names)
	}
	d := Daemons{Namespace: namespace, Leases: list.Items, At: now(), Err: err}
	// The header has whole seconds, and takes time to arrive.
	if skew := date.Sub(d.At); !date.IsZero() && skew.Abs() > 3*time.Second {
		d.At, d.Skew = date, skew
	}
	return d
}

func getLeases(ctx context.Context, from client.Reader, namespace string, names []string) (leases []coordinationv1.Lease, err error) {
	if len(names) == 0 {
		names = []string{DaemonName}
	}
	for _, name := range names {
		lease, err := Find[coordinationv1.Lease](ctx, from, namespace, name)
		if err != nil {
			return nil, err
		}
		if lease != nil {
			leases = append(leases, *lease)
		}
	}
	return leases, nil
}

// ReadStale looks once at whether a daemon runs a Deployment's Canary. It is nil if one does, or that cannot be read.
func ReadStale(ctx context.Context, from client.Reader, namespace, deployment string, now func() time.Time) *Stale {
	canary, _ := findCanary(ctx, from, namespace, Target{Deployment: deployment})
	if canary == nil {
		return nil
	}
	stale, _ := ReadDaemons(ctx, from, DaemonNamespace(ctx, from), now).StaleFor(canary)
	return stale
}

type dateKey struct{}

// KeepDate wraps a client's transport, so that ReadDaemons learns the API server's time. A refusal tells it too.
func KeepDate(next http.RoundTripper) http.RoundTripper { return dateKeeper{next} }

type dateKeeper struct{ next http.RoundTripper }

func (k dateKeeper) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := k.next.RoundTrip(request)
	if date, wanted := request.Context().Value(dateKey{}).(*time.Time); wanted && err == nil {
		*date, _ = http.ParseTime(response.Header.Get("Date"))
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the transport beneath, to cancel a request.
func (k dateKeeper) WrappedRoundTripper() http.RoundTripper { return k.next }
