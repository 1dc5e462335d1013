package admission

import (
	"context"

	"github.com/haldane-dev/haldane/rollout/hold"
)

// keepTemplate is asked about the daemon's own writes to a Deployment.
func keepTemplate(_ context.Context, request Request) Response {
	if sameTemplate(request) {
		return Allowed()
	}
	stored, update, asked, err := deployments(request)
	if err != nil {
		return malformed(err)
	}
	hold.KeepTemplate(stored, update)
	return Patched(asked, update.Object)
}

// guardTemplate is asked only about those that would start another template, which the daemon never means.
func guardTemplate(context.Context, Request) Response { return Denied(hold.TemplateChanged) }
