package convert

import (
	"regexp"
	"slices"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/traffic"
)

const routerAdvice = "Haldane does not support this router, so it sets no weight there. With no other router, pod counts split the traffic"

// plainHeader is a header's name or value that needs no quoting.
var plainHeader = regexp.MustCompile(`^[\w.-]{1,128}$`)

// traffic returns the Canary's traffic settings, which it makes if there are none.
func (o *object) traffic() *v1alpha1.Traffic {
	if o.canary.Spec.Traffic == nil {
		o.canary.Spec.Traffic = &v1alpha1.Traffic{}
	}
	return o.canary.Spec.Traffic
}

func (o *object) routed() bool { return len(traffic.Routers(o.canary.Spec.Traffic)) > 0 }

func (o *object) anyRouter(can func(traffic.Choice) bool) bool {
	return slices.ContainsFunc(traffic.Routers(o.canary.Spec.Traffic), can)
}

// match returns a header or cookie by which the Canary's routers can pick requests, or nil.
func (o *object) match(name, value string) *v1alpha1.Match {
	if !o.anyRouter(func(c traffic.Choice) bool { return c.Matches }) || !plainHeader.MatchString(name) || !plainHeader.MatchString(value) || namesSecret(name) {
		return nil
	}
	return &v1alpha1.Match{Name: name, Value: value}
}

// setHeader tells whether the header now leads to the canary in the phase at 0%.
func (o *object) setHeader(name, value string) bool {
	match := o.match(name, value)
	if match == nil || o.traffic().Header != nil {
		return false
	}
	o.traffic().Header = match
	return true
}

// setCookie tells whether the cookie now leads to the canary in the phase at 0%.
func (o *object) setCookie(name, value string) bool {
	match := o.match(name, value)
	if match == nil || o.traffic().Cookie != nil || o.traffic().Nginx != nil && value != "always" {
		return false
	}
	o.traffic().Cookie = match
	return true
}

// setMirror tells whether requests are now copied in the phase at 0%. With no percentage, all of them are.
func (o *object) setMirror(at, percentage *document.Value) bool {
	percent := percentage.Int(0, 100)
	if !o.anyRouter(func(c traffic.Choice) bool { return c.Mirrors }) {
		return false
	}
	if percent == 0 {
		percent = 100
	}
	o.traffic().Mirror = number(float64(percent))
	o.note(Changed, at, "requests are copied to the control as well as to the canary")
	return true
}

// setSticky keeps each client with one group, where a router can.
func (o *object) setSticky(at *document.Value, cookie string) {
	if !o.anyRouter(func(c traffic.Choice) bool { return c.Sticks }) || !plainHeader.MatchString(cookie) {
		o.lose(at, "Haldane cannot keep a client with one version through this router, so a client may reach both")
		return
	}
	o.traffic().StickyCookie = cookie
	o.lose(at, "becomes traffic.stickyCookie, without the cookie's own settings. A client stays with one group for the length of a phase")
}
