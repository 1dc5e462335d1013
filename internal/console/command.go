package console

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/internal/console/page"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/status"
)

const answerWithin = 15 * time.Second

// offer greys out what the viewer may not do. That is a courtesy: Kubernetes decides as the Command is created.
func (c *Console) offer(v *visit, p *page.Rollout, actions []page.Action) {
	if p.Actions = actions; v.name == "" {
		p.SignIn = "/sign-in?next=" + url.QueryEscape(v.URL.RequestURI())
	}
	for i, action := range actions {
		switch {
		case v.name == "":
			actions[i].Barred = "Sign in to act"
		case !c.may(v, ours("create", "commands", p.Namespace, "")):
			actions[i].Barred = "You need the right to create Commands"
		case !c.may(v, ours(string(action.Verb), "canaries", p.Namespace, p.Name)):
			actions[i].Barred = fmt.Sprintf("You need the RBAC verb %s on this Canary", action.Verb)
		}
	}
}

// command sends a Command for the rollout and phase that the viewer saw, so a stale page cannot act on another.
func (c *Console) command(v *visit) (page.Content, error) {
	if v.name == "" {
		return nil, wire.Errorf(http.StatusUnauthorized, "nothing was sent: sign in to act")
	}
	n, err := c.appNamed(v)
	if err == nil {
		err = readForm(v)
	}
	if err != nil {
		return nil, err
	}
	form := v.PostForm.Get
	spec := v1alpha1.CommandSpec{Canary: n.name, Action: form("verb"), Rollout: form("rollout"), Phase: form("phase"), Job: form("job"), Reason: form("reason")}
	spec.Revision = form("revision")
	if spec.Action == "" || spec.Rollout == "" || spec.Phase == "" {
		return nil, wire.Invalid("the form needs a verb, a rollout and a phase")
	}
	sent, err := status.Send(v.Context(), v.acts, n.namespace, spec)
	if apierrors.IsUnauthorized(err) {
		c.users.Expire(v.credential)
		return nil, wire.Errorf(http.StatusUnauthorized, "the cluster no longer accepts your token: sign in again")
	} else if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(v.Context(), answerWithin)
	defer cancel()
	answer := c.Cluster.Answer(ctx, sent)
	c.apps.Expire(n)
	c.fleet.Expire(struct{}{})
	notice := page.Notice{Mark: page.Mark{Tone: page.Good, Label: "Done"}, Message: answer.Message, Back: page.Link{Label: "Back to " + n.name, URL: page.AppURL(n.namespace, n.name)}}
	switch rollout.Answer(answer.Outcome) {
	case rollout.Applied:
	case rollout.Refused:
		notice.Mark, v.status = page.Mark{Tone: page.Bad, Label: "Refused"}, http.StatusConflict
	default:
		notice.Mark, v.status = page.Mark{Tone: page.Warning, Label: "Sent"}, http.StatusAccepted
		notice.Message = fmt.Sprintf("the daemon has not answered, and may still carry the command out; to cancel it, run `kubectl -n %s delete commands.haldane.dev %s`", n.namespace, sent.Name)
	}
	return notice, nil
}
