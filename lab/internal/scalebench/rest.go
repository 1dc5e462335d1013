package scalebench

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haldane-dev/haldane/lab/internal/cluster"
	"github.com/haldane-dev/haldane/lab/internal/install"
	"github.com/haldane-dev/haldane/providers/remote"
)

const (
	idleWindow = 20 * time.Second
	bystanders = 5000
	dryRuns    = 500
)

// atRest measures a daemon that has just started on so many apps, as the peers were measured.
func (b *bench) atRest(ctx context.Context, apps int, flags ...string) (Idle, error) {
	if apps > b.apps {
		b.log.Printf("growing to %d apps", apps)
		if err := b.growTo(ctx, apps); err != nil {
			return Idle{}, err
		}
	}
	if err := errors.Join(b.lab.RestartDaemon(ctx, flags...), b.awaitFirstSteps(ctx)); err != nil {
		return Idle{}, err
	}
	var since time.Time
	for range 2 {
		since = time.Now()
		if err := remote.Sleep(ctx, idleWindow); err != nil {
			return Idle{}, err
		}
	}
	used, usageErr := usageOf(b.lab.DaemonPID())
	requests, err := b.lab.Requests(install.DaemonUser(), since)
	others := slices.DeleteFunc(requests, func(r cluster.Write) bool { return r.Resource == "leases" })
	idle := Idle{Apps: b.apps, Resident: used.resident, Anonymous: used.anonymous, Requests: len(others)}
	b.log.Printf("%+v %s", idle, flags)
	return idle, errors.Join(usageErr, err)
}

// awaitFirstSteps makes sure that what is measured is a leader, which has read every app.
func (b *bench) awaitFirstSteps(ctx context.Context) error {
	return wait.PollUntilContextTimeout(ctx, 2*time.Second, patience, true, func(context.Context) (bool, error) {
		now, err := scrape(b.lab.MetricsURL)
		return now.gauge("haldane_leader") == 1 && now.gauge("haldane_steps_waiting") == 0, err
	})
}

// askWebhooks times the hold on cores that are not full, by dry runs of a release, one at a time.
func (b *bench) askWebhooks(ctx context.Context) (time.Duration, error) {
	before, err := scrape(b.lab.MetricsURL)
	b.releases++
	for i := 0; i < dryRuns && err == nil; i++ {
		err = b.setImage(ctx, appNumber(i%b.apps), false, metav1.DryRunAll)
	}
	after, afterErr := scrape(b.lab.MetricsURL)
	return after.holdLatency(before), errors.Join(err, afterErr)
}

func (b *bench) amongBystanders(ctx context.Context) (Growth, error) {
	b.log.Printf("adding %d pods that are not managed", bystanders)
	before, beforeErr := usageOf(b.lab.DaemonPID())
	err := b.crowd(ctx, bystanders)
	after, afterErr := usageOf(b.lab.DaemonPID())
	return Growth{after.cpu - before.cpu, after.resident - before.resident}, errors.Join(beforeErr, err, afterErr)
}
