// Package admission answers the API server's webhooks: it keeps the hold, and checks who may ask for what.
package admission

import (
	"context"
	"encoding/json"
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout/hold"
)

// Webhooks holds the handlers. They read from the API server, so that every replica can answer.
type Webhooks struct {
	Client client.Client
	// Daemon is the daemon's own user name.
	Daemon string
	Rule   hold.Rule
}

// Routes returns the handler for each path that the webhook configurations name.
func (w Webhooks) Routes() map[string]Handler {
	routes := map[string]Handler{"/keep-owners": keepOwners, "/keep-template": keepTemplate, "/guard-template": guardTemplate}
	for path, handle := range map[string]Handler{
		"/hold":            w.hold,
		"/check-hold":      w.markingTemplate(w.checkHold),
		"/hold-unadopted":  w.holdUnadopted,
		"/guard-retired":   decoding(w.guardRetired),
		"/guard-serving":   guardServing,
		"/guard-copy":      guardCopy,
		"/check-canary":    decoding(w.checkCanary),
		"/check-policy":    decoding(w.checkPolicy),
		"/drop-unchecked":  decoding(dropUnchecked),
		"/advise-removal":  adviseRemoval,
		"/check-template":  decoding(checkTemplate),
		"/authorise-rules": w.authoriseRules,
		"/keep-pipeline":   keepPipelineRecord,
		"/check-schedule":  decoding(checkSchedule),
		"/stamp-command":   decoding(w.stampCommand),
		"/stamp-release":   decoding(w.stampRelease),
		"/watch-config":    w.watchConfig,
		"/guard-config":    w.guardConfig,
		"/bridge-service":  w.bridgeService,
		"/guard-group":     guardGroup,
		"/guard-record":    guardRecord,
	} {
		routes[path] = w.exceptDaemon(handle)
	}
	return routes
}

func (w Webhooks) exceptDaemon(handle Handler) Handler {
	return func(ctx context.Context, request Request) Response {
		if request.UserInfo.Username == w.Daemon {
			return Allowed()
		}
		return handle(ctx, request)
	}
}

// decoding gives a handler the request's object.
func decoding[T any](handle func(context.Context, Request, T) Response) Handler {
	return func(ctx context.Context, request Request) Response {
		var object T
		if err := json.Unmarshal(request.Object.Raw, &object); err != nil {
			return malformed(err)
		}
		return handle(ctx, request, object)
	}
}

func failed(err error) Response { return Errored(http.StatusInternalServerError, err) }

func malformed(err error) Response { return Errored(http.StatusBadRequest, err) }

func guardRecord(context.Context, Request) Response {
	return Denied("only Haldane may write Rollouts and statuses, and a Release cannot be changed; " +
		"to control a rollout, use commands such as haldane advance and haldane abort")
}

func guardGroup(context.Context, Request) Response {
	return Denied("Haldane manages this canary or control Deployment, and it must run exactly the version that is being judged; " +
		"change the app's own Deployment instead")
}
