package scalebench

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/lab/internal/cluster"
	"github.com/haldane-dev/haldane/lab/internal/install"
	"github.com/haldane-dev/haldane/lab/internal/sample"
)

// perNamespace keeps Kubernetes' own work from growing with the square of the fleet.
const perNamespace = 200

func namespaceOf(number int) string { return fmt.Sprint("fleet-", number/perNamespace) }

// halves are the values of the label by which two shards divide the fleet.
func halves() [2]string { return [2]string{"even", "odd"} }

// The two ways to pass a phase: one trivial query, and the real judge.
const (
	queried = `"jobs": [{"name": "query", "webhook": %q}], "analysis": null, "phases": [
		{"name": "a", "percent": 20, "verify": ["query"]}, {"name": "b", "percent": 40, "verify": ["query"]},
		{"name": "c", "percent": 60, "verify": ["query"]}, {"name": "stable", "percent": 100}]`
	judged = `"jobs": null, "analysis": {"templates": ["memory"]}, "phases": [
		{"name": "a", "percent": 20}, {"name": "b", "percent": 40}, {"name": "c", "percent": 60}, {"name": "stable", "percent": 100}]`
	template = `{"apiVersion": "haldane.dev/v1alpha1", "kind": "AnalysisTemplate", "metadata": {"name": "memory"}, "spec": {"step": "1s", "minDuration": "5s",
		"metrics": [{"name": "memory", "gauge": {"query": "process_resident_memory_bytes"}, "tolerance": {"relative": "50%"}}]}}`
)

// fleet is the apps, which are named by their numbers.
type fleet struct {
	lab            *install.Haldane
	apps, releases int
}

type app struct {
	name   string
	number int
}

func appNumber(number int) app { return app{fmt.Sprint("app-", number), number} }

func (f *fleet) queried() string {
	return fmt.Sprintf(queried, f.lab.PrometheusURL+"/api/v1/query?query=1")
}

func (f *fleet) send(ctx context.Context, verb, namespace, path, body string) ([]byte, error) {
	return f.request(verb, namespace, path).Body([]byte(body)).DoRaw(ctx)
}

func (f *fleet) request(verb, namespace, path string) *rest.Request {
	group, resource, _ := strings.Cut(path, " ")
	contentType := map[string]string{"PATCH": string(types.MergePatchType), "POST": "application/json"}[verb]
	return f.lab.Client.CoreV1().RESTClient().Verb(verb).AbsPath("/apis", group, "namespaces", namespace, resource).
		SetHeader("Accept", "application/json").SetHeader("Content-Type", contentType)
}

func each(ctx context.Context, from, to int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i := from; i < to; i++ {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

func (f *fleet) growTo(ctx context.Context, apps int) error {
	// One namespace at a time, so that no app waits past its progress deadline.
	for f.apps < apps {
		from := f.apps
		f.apps = min(apps, (from/perNamespace+1)*perNamespace)
		if err := f.lab.CreateNamespace(ctx, namespaceOf(from)); err != nil {
			return err
		}
		err := each(ctx, from, f.apps, func(ctx context.Context, i int) error {
			a := appNumber(i)
			return f.add(ctx, a, fmt.Sprintf(`"traffic": {"traefik": {"traefikService": %q}, "drainDelay": "0s"}, %s`, a.name, f.queried()))
		})
		if err == nil {
			err = f.settle(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) add(ctx context.Context, a app, policy string) error {
	name, namespace := a.name, namespaceOf(a.number)
	shop := sample.App{Name: name, Namespace: namespace, Edit: func(d *appsv1.Deployment) { d.Spec.Template.Labels[cluster.Unscraped] = "true" }}
	if a.number >= perNamespace {
		// These are never released, and the daemon does not watch their pods.
		shop.Replicas = 1
	}
	if _, err := f.lab.Client.AppsV1().Deployments(namespace).Create(ctx, shop.Deployment(), metav1.CreateOptions{}); err != nil {
		return err
	}
	if _, err := f.lab.Client.CoreV1().Services(namespace).Create(ctx, shop.Service(), metav1.CreateOptions{}); err != nil {
		return err
	}
	if _, err := f.send(ctx, "POST", namespace, "traefik.io/v1alpha1 traefikservices", fmt.Sprintf(
		`{"apiVersion": "traefik.io/v1alpha1", "kind": "TraefikService", "metadata": {"name": %q}, "spec": {"weighted": {"services": [{"name": %[1]q, "port": 80}]}}}`, name)); err != nil {
		return err
	}
	_, err := f.send(ctx, "POST", namespace, v1alpha1.APIVersion+" canaries", fmt.Sprintf(
		`{"apiVersion": "haldane.dev/v1alpha1", "kind": "Canary", "metadata": {"name": %q, "labels": {"number": "%d", "half": %q}},
		"spec": {"deployment": %[1]q, "controlUpTo": 0, "drain": "0s", %[4]s}}`, name, a.number, halves()[a.number%2], policy))
	return err
}

// release gives the first so many apps a new image. Prometheus scrapes only what the judge needs.
func (f *fleet) release(ctx context.Context, apps int, scraped bool) error {
	f.releases++
	return each(ctx, 0, apps, func(ctx context.Context, i int) error { return f.setImage(ctx, appNumber(i), scraped) })
}

func (f *fleet) setImage(ctx context.Context, a app, scraped bool, dryRun ...string) error {
	_, err := f.lab.Client.AppsV1().Deployments(namespaceOf(a.number)).Patch(ctx, a.name, types.StrategicMergePatchType, fmt.Appendf(nil,
		`{"spec": {"template": {"metadata": {"labels": {%q: "%t"}}, "spec": {"containers": [{"name": "shop", "image": "shop:v%d"}]}}}}`,
		cluster.Unscraped, !scraped, f.releases+1), metav1.PatchOptions{DryRun: dryRun})
	return err
}

func (f *fleet) setPolicy(ctx context.Context, apps int, policy string) error {
	return each(ctx, 0, apps, func(ctx context.Context, i int) error {
		_, err := f.send(ctx, "PATCH", namespaceOf(i), v1alpha1.APIVersion+" canaries/"+appNumber(i).name, `{"spec": {`+policy+`}}`)
		return err
	})
}

// crowd adds pods that are nobody's, and that the stand-in kubelet leaves alone.
func (f *fleet) crowd(ctx context.Context, pods int) error {
	const namespace = "bystanders"
	if err := f.lab.CreateNamespace(ctx, namespace); err != nil {
		return err
	}
	return each(ctx, 0, pods, func(ctx context.Context, i int) error {
		_, err := f.lab.Client.CoreV1().Pods(namespace).Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("bystander-", i)},
			Spec:       corev1.PodSpec{NodeName: "elsewhere", Containers: []corev1.Container{{Name: "c", Image: "bystander"}}},
		}, metav1.CreateOptions{})
		return err
	})
}
