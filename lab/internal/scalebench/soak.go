package scalebench

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers/remote"
)

// filledAfter is a number of releases by which every app's history has reached its bound.
const filledAfter = 12

// soak releases some apps again and again, and looks at what is kept once their histories are full, and at the end.
func (b *bench) soak(ctx context.Context, apps, rollouts int) (looks []Kept, err error) {
	rounds := rollouts / max(apps, 1)
	if apps == 0 || rounds <= filledAfter {
		return nil, nil
	}
	b.log.Printf("releasing %d apps %d times", apps, rounds)
	for round := 1; round <= rounds; round++ {
		if _, err := b.promote(ctx, apps, false); err != nil {
			return nil, err
		}
		if round != filledAfter && round != rounds {
			continue
		}
		kept, err := b.kept(ctx)
		if err != nil {
			return nil, err
		}
		kept.After = round * apps
		looks = append(looks, kept)
		b.log.Printf("%+v", kept)
	}
	return looks, nil
}

func (b *bench) kept(ctx context.Context) (kept Kept, err error) {
	if err := remote.Sleep(ctx, idleWindow); err != nil {
		return kept, err
	}
	for _, path := range []string{v1alpha1.APIVersion + " rollouts", "apps/v1 deployments", "apps/v1 replicasets", "discovery.k8s.io/v1 endpointslices"} {
		var list struct{ Items []json.RawMessage }
		body, err := b.send(ctx, "GET", namespaceOf(0), path, "")
		if err = errors.Join(err, json.Unmarshal(body, &list)); err != nil {
			return kept, err
		}
		kept.Objects += len(list.Items)
	}
	used, usageErr := usageOf(b.lab.DaemonPID())
	metrics, err := scrape(b.lab.MetricsURL)
	kept.Anonymous, kept.Series, kept.Goroutines = used.anonymous, metrics.series(), int(metrics.gauge("go_goroutines"))
	return kept, errors.Join(usageErr, err)
}
