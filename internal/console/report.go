package console

import (
	"cmp"
	"context"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/internal/console/page"
	"github.com/haldane-dev/haldane/rollout/report"
	"github.com/haldane-dev/haldane/rollout/status"
)

func (c *Console) showReport(v *visit) (page.Content, error) {
	if err := c.admit(v); err != nil {
		return nil, err
	}
	asked := v.URL.Query()
	p := page.Report{Since: cmp.Or(asked.Get("since"), report.DefaultPeriod), Namespace: asked.Get("namespace"), Selector: asked.Get("selector")}
	q := report.Query{HidePolicies: c.admit(v, ours("list", "clustercanarypolicies", "", "")) != nil}
	var err error
	if q.Period, err = report.ParsePeriod(p.Since); err != nil {
		return nil, wire.Errorf(http.StatusBadRequest, "the period is not valid: %v", err)
	}
	if q.Selector, err = labels.Parse(p.Selector); err != nil {
		return nil, wire.Errorf(http.StatusBadRequest, "the labels are not a valid selector: %v", err)
	}
	fleet, err := c.reports.Get(v.Context(), struct{}{}, func(ctx context.Context, _ *report.Fleet) (*report.Fleet, error) {
		fleet, err := report.Read(ctx, c.Cluster, c.Namespace, c.readDaemons(ctx))
		if apierrors.IsForbidden(err) && c.Namespace == "" && c.Fallback != "" {
			return report.Read(ctx, c.Cluster, c.Fallback, c.readDaemons(ctx))
		}
		return fleet, err
	})
	if err != nil {
		return nil, err
	}
	readable := c.namespacesWhere(v, fleet.Namespaces(), ours("list", "canaries", "", ""), ours("list", "rollouts", "", ""),
		status.Right{Verb: "list", Group: "apps", Resource: "deployments"})
	q.Visible = func(namespace string) bool { return cmp.Or(p.Namespace, namespace) == namespace && readable(namespace) }
	p.Report = fleet.Report(q)
	return p, nil
}
