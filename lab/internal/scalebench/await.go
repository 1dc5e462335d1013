package scalebench

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

const patience = 20 * time.Minute

// statuses are the Canaries', by name.
type statuses map[string]v1alpha1.CanaryStatus

// reached says whether all are stable, and so many of them on another revision than before.
func (s statuses) reached(before statuses, changes int) (bool, error) {
	busy := false
	for name, status := range s {
		switch status.State {
		case v1alpha1.StateStable:
			if status.Approved != before[name].Approved {
				changes--
			}
		case v1alpha1.StateProgressing, "":
			busy = true
		default:
			return false, fmt.Errorf("%s is %s: %s", name, status.State, status.Message)
		}
	}
	return !busy && changes <= 0, nil
}

// firstCanaries leaves out those that are in an earlier namespace than the last of them, which have settled before.
func (f *fleet) firstCanaries(apps int) *rest.Request {
	return f.request("GET", namespaceOf(apps-1), v1alpha1.APIVersion+" canaries").Param("labelSelector", fmt.Sprint("number<", apps))
}

func (f *fleet) statuses(ctx context.Context, apps int) (found statuses, version string, err error) {
	var list v1alpha1.CanaryList
	body, err := f.firstCanaries(apps).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	found = statuses{}
	for _, canary := range list.Items {
		found[canary.Name] = canary.Status
	}
	return found, list.ResourceVersion, err
}

// await waits until the first so many apps have reached their changes. It watches, since lists would slow what is being timed.
func (f *fleet) await(ctx context.Context, apps int, before statuses, changes int) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if done, err := f.watchUntil(ctx, apps, before, changes); done || err != nil {
			return err
		}
	}
}

// watchUntil also returns when the API server ends the watch.
func (f *fleet) watchUntil(ctx context.Context, apps int, before statuses, changes int) (done bool, err error) {
	now, version, err := f.statuses(ctx, apps)
	if err != nil {
		return false, err
	}
	stream, err := f.firstCanaries(apps).Param("watch", "true").Param("resourceVersion", version).Stream(ctx)
	if err != nil {
		return false, err
	}
	defer func() { _ = stream.Close() }()
	for events := json.NewDecoder(stream); ; {
		if done, err := now.reached(before, changes); done || err != nil {
			return done, err
		}
		var event struct {
			Type   watch.EventType
			Object v1alpha1.Canary
		}
		if events.Decode(&event) != nil || event.Type == watch.Error {
			return false, ctx.Err()
		}
		now[event.Object.Name] = event.Object.Status
	}
}

func (f *fleet) settle(ctx context.Context) error { return f.await(ctx, max(f.apps, 1), nil, 0) }
