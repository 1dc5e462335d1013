package notify

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-dev/haldane/config/credential"
	"github.com/haldane-dev/haldane/config/document"
)

const maxChannels = 500

// channel is one place that the admin lets events go to.
type channel struct {
	name     string
	format   func(Event) object
	url, key *credential.Source
	kinds    []Kind
	// namespaces is nil for all.
	namespaces []string
	selector   labels.Selector
	optIn      bool

	queue chan *Event
}

// readFile reports all of a file's faults at once, and quotes no URL or key.
func readFile(path string) ([]*channel, error) {
	file := document.Read(path, strings.NewReader(""))
	root, err := file.Single("a list under channels")
	if err != nil {
		return nil, err
	}
	root.Only("channels")
	list := root.Get("channels")
	if n := len(list.Items()); n == 0 || n > maxChannels {
		list.Fail("must list from 1 to %d channels, such as {name: ops, type: slack, url: {env: SLACK_URL}}", maxChannels)
		return nil, file.Err()
	}
	var channels []*channel
	for _, entry := range list.Items() {
		c := readChannel(entry, file.Name)
		if slices.ContainsFunc(channels, func(other *channel) bool { return other.name == c.name }) {
			entry.Get("name").Fail("is used twice: use a different name for each channel")
		}
		channels = append(channels, c)
	}
	return channels, file.Err()
}

func readChannel(v *document.Value, file string) *channel {
	v.Only("name", "type", "url", "signingKey", "events", "namespaces", "selector", "optIn")
	kind := v.Get("type").Text()
	c := &channel{
		name: v.Get("name").Text(), format: map[string]func(Event) object{"slack": slack, "teams": teams, "webhook": webhook}[kind],
		kinds: usualKinds(), selector: readSelector(v), optIn: v.Get("optIn").Bool(),
	}
	if len(validation.IsDNS1123Label(c.name)) > 0 {
		v.Get("name").Fail("must be up to 63 lower-case letters, digits and -")
	}
	if c.format == nil {
		v.Get("type").Fail("must be slack, teams or webhook")
	}
	if address := v.Get("url"); address.Exists() && !address.IsMap() {
		c.url = checked(address, credential.Written(address), parseURL)
	} else {
		c.url = checked(address, kept(address, file), parseURL)
	}
	if key := v.Get("signingKey"); kind == "webhook" {
		c.key = checked(key, kept(key, file), parseKey)
	} else if key.Exists() && c.format != nil {
		key.Fail("only a channel of type webhook is signed: remove it")
	}
	if events := narrowing(v.Get("events")); events != nil {
		c.kinds = nil
		for _, item := range events {
			if c.kinds = append(c.kinds, Kind(item.Text())); !slices.Contains(allKinds(), Kind(item.Text())) {
				item.Fail("must be one of %v", allKinds())
			}
		}
	}
	for _, item := range narrowing(v.Get("namespaces")) {
		if c.namespaces = append(c.namespaces, item.Text()); len(validation.IsDNS1123Label(item.Text())) > 0 {
			item.Fail("must be a namespace's name")
		}
	}
	return c
}

// narrowing reads a list that limits a channel. An empty one is refused, since it could mean all or none.
func narrowing(v *document.Value) []*document.Value {
	if v.Blank() {
		v.Fail("must list at least one; leave it out for the default")
	}
	return v.Items()
}

func readSelector(entry *document.Value) labels.Selector {
	const cure = "must select Canaries by label as kubectl does, such as team=payments,tier!=batch"
	v := entry.Get("selector")
	if v.IsMap() {
		v.Fail(cure)
		return nil
	}
	selector, err := labels.Parse(v.Text())
	if err != nil || (selector.Empty() && slices.Contains(entry.Fields(), v)) {
		v.Fail(cure)
	}
	return selector
}

// kept reads a field that says where a secret is. It is nil where it has recorded a fault.
func kept(v *document.Value, file string) *credential.Source {
	if v.IsMap() && len(v.Fields()) == 1 && slices.Contains([]string{"env", "file"}, v.Fields()[0].Key()) {
		return credential.Local(v.Fields()[0], file)
	}
	v.Fail("must say where the value is kept: write {env: NAME} or {file: PATH}")
	return nil
}

// checked tries a secret now, so that a wrong one stops the daemon's start and not a notification.
func checked[T any](v *document.Value, source *credential.Source, parse func(string) (T, error)) *credential.Source {
	if source != nil {
		if _, err := fetch(context.Background(), source, parse); err != nil {
			v.Fail("%v", err)
		}
	}
	return source
}

func fetch[T any](ctx context.Context, source *credential.Source, parse func(string) (T, error)) (none T, err error) {
	text, err := source.Fetch(ctx)
	if err != nil {
		return none, err
	}
	return parse(text)
}

func parseURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || (address.Scheme != "http" && address.Scheme != "https") ||
		strings.ContainsAny(text, " |") {
		return nil, errors.New("the address must be one URL that begins with https:// or http://")
	}
	return address, nil
}
