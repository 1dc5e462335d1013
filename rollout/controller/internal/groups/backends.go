package groups

import (
	"cmp"
	"context"
	"errors"

	"github.com/haldane-dev/haldane/rollout"
)

// Backends has the groups' Services for each of the user's that is split. The Canary's own comes first.
type Backends []Services

// Names are those of the user's Services.
func (b Backends) Names() (names []string) {
	for _, s := range b {
		names = append(names, s.Users)
	}
	return names
}

// Taken names a Service of someone else's that has one of the groups' names.
func (b Backends) Taken() (name string) {
	for _, s := range b {
		name = cmp.Or(name, s.Taken())
	}
	return name
}

// Obstacle says why the policies that name one of the user's Services cannot all be carried over.
func (b Backends) Obstacle() (cause rollout.Cause) {
	for _, s := range b {
		cause = cmp.Or(cause, s.Obstacle)
	}
	return cause
}

// Observe counts a group's pods where it has the fewest, since all the Services are given one split.
func (b Backends) Observe(seen rollout.Routes, split rollout.Split) rollout.Routes {
	seen = b[0].Observe(seen, split)
	for _, s := range b[1:] {
		fewest, more := seen.Endpoints, s.Observe(seen, split)
		seen.ServicesFit = seen.ServicesFit && more.ServicesFit
		seen.Endpoints = rollout.Counts{
			Main: min(fewest.Main, more.Endpoints.Main), Canary: min(fewest.Canary, more.Endpoints.Canary), Control: min(fewest.Control, more.Endpoints.Control),
		}
	}
	return seen
}

// Fit creates or mends each that is needed.
func (b Backends) Fit(ctx context.Context) error {
	var errs []error
	for _, s := range b {
		errs = append(errs, s.Fit(ctx))
	}
	return errors.Join(errs...)
}
