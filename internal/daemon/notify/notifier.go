package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers/remote"
)

// Annotation, on a Canary, lists the channels that it opts in to.
const Annotation = "haldane.dev/notify"

const (
	queueLength = 1000
	// quietFor is how long an event is not repeated, so that a flapping state floods no channel.
	quietFor   = time.Hour
	remembered = 4096
	// farewell is how long the queues are still worked off once the daemon stops.
	farewell = 5 * time.Second
)

// What becomes of a notification.
const (
	sent    = "sent"
	retried = "retried"
	failed  = "failed"
	dropped = "dropped"
)

// Options configure a Notifier.
type Options struct {
	// File lists the channels. Without one, nothing is sent.
	File string
	// ConsoleURL is the base of the links, if there are to be any.
	ConsoleURL string
	Log        *zap.Logger
	Counter    func(channel, outcome string) prometheus.Counter
}

// Notifier has a queue for each channel, so that a slow one delays neither a rollout nor another channel.
type Notifier struct {
	options  Options
	channels []*channel
	console  *url.URL
	client   *http.Client
	recent   *cache.LRUExpireCache // nil without channels, since it takes its full size at once
}

// New checks the options, and sends nothing.
func New(o Options) (n *Notifier, err error) {
	n = &Notifier{options: o, client: remote.NewHTTPClient(remote.NewTransport(), attemptTimeout)}
	if o.ConsoleURL != "" {
		if n.console, err = parseURL(o.ConsoleURL); err != nil || n.console.User != nil || n.console.RawQuery+n.console.Fragment != "" {
			return nil, errors.New("--console-url: specify the console's address, such as https://haldane.example.com, with no password or query")
		}
	}
	if o.File != "" {
		if n.channels, err = readFile(o.File); err != nil {
			return nil, fmt.Errorf("--notifications: %w", err)
		}
		n.recent = cache.NewLRUExpireCache(remembered)
	}
	for _, c := range n.channels {
		c.queue = make(chan *Event, queueLength)
		for _, outcome := range []string{sent, retried, failed, dropped} {
			o.Counter(c.name, outcome)
		}
	}
	return n, nil
}

// Send queues an event for the Canary's channels, and never waits.
func (n *Notifier) Send(canary *v1alpha1.Canary, e Event) {
	if len(n.channels) == 0 {
		return
	}
	if _, repeated := n.recent.Get(e.occasion()); repeated {
		return
	}
	n.recent.Add(e.occasion(), nil, quietFor)
	e.at, e.Link = time.Now(), n.link(e)
	picked := picks(canary)
	for _, c := range n.channels {
		if c.serves(canary) && slices.Contains(c.kinds, e.Kind) && (!c.optIn || slices.Contains(picked, c.name)) {
			n.enqueue(c, &e)
		}
	}
}

// Misnamed reports whether the Canary picks a channel that does not exist, or is not for it.
func (n *Notifier) Misnamed(canary *v1alpha1.Canary) bool {
	return slices.ContainsFunc(picks(canary), func(name string) bool {
		return !slices.ContainsFunc(n.channels, func(c *channel) bool { return c.name == name && c.serves(canary) })
	})
}

func picks(canary *v1alpha1.Canary) []string {
	return strings.FieldsFunc(canary.Annotations[Annotation], func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

func (c *channel) serves(canary *v1alpha1.Canary) bool {
	return (c.namespaces == nil || slices.Contains(c.namespaces, canary.Namespace)) && c.selector.Matches(labels.Set(canary.Labels))
}

func (n *Notifier) link(e Event) string {
	if n.console == nil {
		return ""
	}
	page := n.console.JoinPath("apps", url.PathEscape(e.Namespace), url.PathEscape(e.Canary))
	if e.Rollout != "" {
		page.RawQuery = url.Values{"rollout": {e.Rollout}}.Encode()
	}
	return page.String()
}

// enqueue makes room in a full queue by dropping its oldest event.
func (n *Notifier) enqueue(c *channel, e *Event) {
	for {
		select {
		case c.queue <- e:
			return
		default:
		}
		select {
		case oldest := <-c.queue:
			n.lose(c, oldest, dropped, errors.New("the channel's queue is full"))
		default:
		}
	}
}

func (n *Notifier) lose(c *channel, e *Event, outcome string, why error) {
	n.options.Counter(c.name, outcome).Inc()
	n.options.Log.Warn("a notification was not sent", zap.String("channel", c.name),
		zap.String("canary", e.Namespace+"/"+e.Canary), zap.String("event", string(e.Kind)), zap.Error(why))
}

// Start delivers events until stop is called, which first gives those that are queued a few seconds.
func (n *Notifier) Start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stopping := make(chan struct{})
	var working sync.WaitGroup
	for _, c := range n.channels {
		working.Go(func() { n.work(ctx, c, stopping) })
	}
	return func() {
		close(stopping)
		defer time.AfterFunc(farewell, cancel).Stop()
		working.Wait()
		cancel()
	}
}

func (n *Notifier) work(ctx context.Context, c *channel, stopping <-chan struct{}) {
	for ctx.Err() == nil {
		select {
		case e := <-c.queue:
			if err := n.deliver(ctx, c, e); err != nil {
				n.lose(c, e, failed, err)
			} else {
				n.options.Counter(c.name, sent).Inc()
			}
		case <-stopping:
			if len(c.queue) == 0 {
				return
			}
		}
	}
}
