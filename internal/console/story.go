package console

import (
	"context"
	"net/url"

	"github.com/haldane-dev/haldane/internal/console/page"
	"github.com/haldane-dev/haldane/rollout/status"
)

// tell adds the logs and the values that the viewer could read in Kubernetes. The API's token gives no such right, nor does an open listener.
func (c *Console) tell(v *visit, p *page.Rollout, app status.App) {
	r := p.Attempt
	findings, err := c.findings.Get(v.Context(), r.UID, func(ctx context.Context, _ status.Findings) (status.Findings, error) {
		return app.ReadFindings(ctx, c.Cluster, r), nil
	})
	if err != nil {
		findings = app.Findings(r)
	}
	p.Tell(findings.For(func(right status.Right) bool {
		// The page lists the other pods for these viewers too.
		return right.Verb == "list" && v.seesAll || c.may(v, right)
	}))
	if v.name == "" {
		p.Story.SignIn = "/sign-in?next=" + url.QueryEscape(v.URL.RequestURI())
	}
}
