package scalebench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/haldane-dev/haldane/lab/internal/cluster"
	"github.com/haldane-dev/haldane/lab/internal/install"
	"github.com/haldane-dev/haldane/providers/remote"
)

// stragglers is how long after a burst its writes and CPU are still counted.
const stragglers = 2 * time.Second

func (b *bench) promote(ctx context.Context, apps int, scraped bool) (took time.Duration, err error) {
	before, _, err := b.statuses(ctx, apps)
	began := time.Now()
	if err = errors.Join(err, b.release(ctx, apps, scraped)); err == nil {
		err = b.await(ctx, apps, before, apps)
	}
	return time.Since(began), err
}

func (b *bench) burst(ctx context.Context, apps int, scraped bool) (Burst, error) {
	pid, since := b.lab.DaemonPID(), time.Now()
	before, err := usageOf(pid)
	earlier, scrapeErr := scrape(b.lab.MetricsURL)
	if err = errors.Join(err, scrapeErr, resetPeak(pid)); err != nil {
		return Burst{}, err
	}
	result := Burst{Released: apps}
	if result.Took, err = b.promote(ctx, apps, scraped); err != nil {
		return Burst{}, err
	}
	if err := remote.Sleep(ctx, stragglers); err != nil {
		return Burst{}, err
	}
	after, usageErr := usageOf(pid)
	writes, auditErr := b.lab.Writes(install.DaemonUser(), since)
	kinds := map[string]int{}
	for _, w := range writes {
		if w.Resource != "events" && w.Resource != "leases" {
			result.Writes++
			kinds[w.Verb+" "+w.Resource]++
		}
	}
	result.CPU, result.OthersCPU, result.Peak = after.cpu-before.cpu, after.othersCPU-before.othersCPU, after.peak
	later, err := scrape(b.lab.MetricsURL)
	result.Webhook = later.holdLatency(earlier)
	b.log.Printf("%+v %v", result, kinds)
	return result, errors.Join(usageErr, auditErr, err)
}

// timeOneRelease has an app with no router, whose canary waits for nothing else.
func (b *bench) timeOneRelease(ctx context.Context) (time.Duration, error) {
	lone := app{name: "lone"}
	if err := errors.Join(b.add(ctx, lone, b.queried()), b.settle(ctx)); err != nil {
		return 0, err
	}
	before, _, err := b.statuses(ctx, 1)
	applied := time.Now()
	b.releases++
	if err := errors.Join(err, b.setImage(ctx, lone, false), b.await(ctx, 1, before, 1)); err != nil {
		return 0, err
	}
	writes, err := b.lab.Writes(install.DaemonUser(), applied)
	i := slices.IndexFunc(writes, func(w cluster.Write) bool { return w.Verb == "create" && w.Resource == "deployments" })
	if i < 0 {
		return 0, fmt.Errorf("the audit log shows no canary: %w", err)
	}
	return writes[i].Done.Sub(applied), nil
}
