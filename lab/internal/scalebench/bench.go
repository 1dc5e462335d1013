// Package scalebench measures what the daemon costs at rest and in a burst of rollouts, from the audit log and the process.
// It runs an earlier build and this one in turn, since times mean something only as a ratio from one machine.
package scalebench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"time"

	"k8s.io/client-go/rest"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/lab/internal/cluster"
	"github.com/haldane-dev/haldane/lab/internal/install"
)

// scrapeInterval is that of the daemon's own metrics, and a usual one.
const scrapeInterval = 15 * time.Second

// Options say how far to go.
type Options struct {
	// Apps is the size of the fleet on which the two builds are compared. All are released at once, with a trivial query.
	Apps int
	// Judged is how many are then released at once with the real judge.
	Judged int
	// Soak is how many rollouts those make, one release after another.
	Soak int
	// Larger are the sizes at which this build is also measured at rest, ascending. The last size of all is split into two shards.
	Larger []int
}

type bench struct {
	*fleet
	log *log.Logger
}

// Run measures each build in a lab of its own, in dir. An earlier build with no program is left out.
func Run(ctx context.Context, dir string, earlier, this install.Options, o Options, progress io.Writer) (report Report, err error) {
	if o.Apps < 1 || o.Apps > perNamespace {
		return report, fmt.Errorf("--apps: give from 1 to %d, and larger sizes with --larger", perNamespace)
	}
	if earlier.Program != "" {
		err = inLab(ctx, dir, earlier, log.New(progress, "earlier build: ", log.Ltime|log.Lmsgprefix), func(b *bench) error {
			report.Earlier = &Compared{}
			return b.compare(ctx, o, report.Earlier)
		})
	}
	if err != nil {
		return report, err
	}
	err = inLab(ctx, dir, this, log.New(progress, "this build: ", log.Ltime|log.Lmsgprefix), func(b *bench) error { return b.measure(ctx, o, &report) })
	return report, err
}

func inLab(ctx context.Context, dir string, haldane install.Options, progress *log.Logger, measure func(*bench) error) error {
	lab, err := install.Start(ctx, cluster.Options{
		Dir: dir, Routers: true, NoTraefik: true, ScrapeInterval: scrapeInterval, AuditReadsOf: install.DaemonUser(),
	}, haldane)
	if err != nil {
		return err
	}
	defer lab.Stop()
	// Each release is warned of the hold.
	lab.Config.WarningHandler = rest.NoWarnings{}
	b := &bench{fleet: &fleet{lab: lab}, log: progress}
	if err := lab.CreateNamespace(ctx, namespaceOf(0)); err != nil {
		return err
	}
	if _, err := b.send(ctx, "POST", namespaceOf(0), v1alpha1.APIVersion+" analysistemplates", template); err != nil {
		return err
	}
	return measure(b)
}

// compare is all that both builds do, in the same order.
func (b *bench) compare(ctx context.Context, o Options, found *Compared) (err error) {
	if found.ToCanary, err = b.timeOneRelease(ctx); err != nil {
		return err
	}
	if found.Idle, err = b.atRest(ctx, o.Apps); err != nil {
		return err
	}
	if found.Webhook, err = b.askWebhooks(ctx); err != nil {
		return err
	}
	if found.Burst, err = b.burst(ctx, o.Apps, false); err != nil || o.Judged == 0 {
		return err
	}
	apps := min(o.Apps, o.Judged)
	// The judge compares with main, which Prometheus must therefore scrape.
	if _, err := b.promote(ctx, apps, true); err != nil {
		return err
	}
	if err := b.setPolicy(ctx, apps, judged); err != nil {
		return err
	}
	found.Judged, err = b.burst(ctx, apps, true)
	return errors.Join(err, b.setPolicy(ctx, apps, b.queried()))
}

func (b *bench) measure(ctx context.Context, o Options, report *Report) (err error) {
	if report.Empty, err = b.atRest(ctx, 0); err != nil {
		return err
	}
	if err := b.compare(ctx, o, &report.This); err != nil {
		return err
	}
	if report.Kept, err = b.soak(ctx, min(o.Apps, o.Judged), o.Soak); err != nil {
		return err
	}
	if report.Bystanders, err = b.amongBystanders(ctx); err != nil {
		return err
	}
	for _, size := range o.Larger {
		idle, err := b.atRest(ctx, size)
		if err != nil {
			return err
		}
		report.Larger = append(report.Larger, idle)
	}
	for _, half := range halves() {
		idle, err := b.atRest(ctx, b.apps, "--shard=half="+half)
		if err != nil {
			return err
		}
		report.Shards = append(report.Shards, idle)
	}
	return nil
}
