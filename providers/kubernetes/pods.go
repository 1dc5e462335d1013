package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/util/strutil"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/providers"
	"github.com/haldane-dev/haldane/providers/dialect"
	"github.com/haldane-dev/haldane/providers/remote"
)

// listReuse lets all the queries of one step share a list.
const listReuse = 2 * time.Second

// pod is what is needed of a Pod or a PodMetrics.
type pod struct {
	Metadata struct {
		Name   string
		Labels map[string]string
	}
	Status struct {
		Phase, PodIP                             string
		StartTime                                time.Time
		ContainerStatuses, InitContainerStatuses []struct {
			Name      string
			LastState struct {
				Terminated struct{ FinishedAt time.Time }
			}
		}
	}
	Timestamp time.Time
	// Window is the time between metrics-server's last two readings.
	Window     metav1.Duration
	Containers []struct {
		Name  string
		Usage map[string]resource.Quantity
	}
}

// labels are the pod's own, with names spelt as Prometheus spells them, and its namespace and name.
func (p *pod) labels(namespace, podLabel string) map[string]string {
	labels := make(map[string]string, len(p.Metadata.Labels)+2)
	for name, value := range p.Metadata.Labels {
		labels[strutil.SanitizeLabelName(name)] = value
	}
	labels["namespace"], labels[podLabel] = namespace, p.Metadata.Name
	return labels
}

// reading adds up the containers. There is none if the pod has no such container yet.
func (p *pod) reading(usage dialect.Usage, now time.Time) (at time.Time, value float64, ok bool) {
	wanted := func(container string) bool { return usage.Container == "" || container == usage.Container }
	if usage.Metric == "restarts" {
		for _, container := range slices.Concat(p.Status.ContainerStatuses, p.Status.InitContainerStatuses) {
			if !wanted(container.Name) {
				continue
			}
			if ok = true; now.Sub(container.LastState.Terminated.FinishedAt) < restartWindow {
				value++
			}
		}
		return now, value, ok
	}
	for _, container := range p.Containers {
		if quantity, has := container.Usage[usage.Metric]; has && wanted(container.Name) {
			value, ok = value+quantity.AsApproximateFloat64(), true
		}
	}
	return p.Timestamp, value, ok
}

type list struct {
	pods []pod
	at   time.Time
}

func (p *provider) sharedList(ctx context.Context, path string) (list, error) {
	flight := p.listing.DoChan(path, func() (_ any, err error) {
		defer providers.Recover(&err)
		if known, found := p.lists.Get(path); found {
			return known, nil
		}
		// Other analyses may be waiting for it too. The client's time-out still holds.
		pods, err := listPods(context.WithoutCancel(ctx), p.client, path)
		fresh := list{pods, time.Now()}
		if err == nil {
			p.lists.Set(path, fresh, listReuse)
		}
		return fresh, err
	})
	select {
	case result := <-flight:
		found, _ := result.Val.(list)
		return found, result.Err
	case <-ctx.Done():
		return list{}, ctx.Err()
	}
}

func listPods(ctx context.Context, client *remote.Client, path string) ([]pod, error) {
	var pods []pod
	params := url.Values{"limit": {"250"}}
	for range remote.MaxPages {
		var page struct {
			Kind, Message string
			Metadata      struct{ Continue string }
			Items         []pod
		}
		request := remote.Request{Path: path, Params: params}
		response, err := client.JSON(ctx, request, "the Kubernetes API", &page, func() string { return page.Message })
		switch {
		case response.Status == http.StatusNotFound && strings.Contains(path, "metrics.k8s.io"):
			return nil, errors.New("the cluster has no metrics API: install metrics-server")
		case response.Status == http.StatusServiceUnavailable && strings.Contains(path, "metrics.k8s.io"):
			return nil, fmt.Errorf("%w; metrics-server may be down: see `kubectl get apiservice v1beta1.metrics.k8s.io`", err)
		case err != nil:
			return nil, err
		case page.Kind != "PodList" && page.Kind != "PodMetricsList":
			return nil, errors.New("the answer is not a list of pods")
		}
		if pods = append(pods, page.Items...); page.Metadata.Continue == "" {
			return pods, nil
		}
		params.Set("continue", page.Metadata.Continue)
	}
	return nil, fmt.Errorf("the list of pods has over %d pages", remote.MaxPages)
}
