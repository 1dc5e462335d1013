// Package trafficbench rolls out releases under load through each router, and accounts for every request.
package trafficbench

import (
	"context"
	"fmt"
	"io"
	"log"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/haldane-dev/haldane/lab/internal/cluster"
	"github.com/haldane-dev/haldane/lab/internal/install"
	"github.com/haldane-dev/haldane/lab/internal/sample"
)

const (
	// throttle is Traefik's default.
	throttle   = 2 * time.Second
	drainDelay = 5 * time.Second
	// preStop must outlast the router's lag in Kubernetes' own rolling update, on a busy machine too.
	preStop = 10 * time.Second
	// rate is each shop's, in requests a second.
	rate     = 210
	replicas = 6
	rounds   = 2
)

// router is one way of splitting traffic.
type router struct {
	name  string
	route sample.Router
	// percentages are the phases. By pod count, they are those that six pods can give exactly.
	percentages string
	// env is the shop's.
	env map[string]string
}

func routers() []router {
	return []router{
		{"pod counts", sample.Ingress, "[12.5, 20, 50]", nil},
		{"Gateway API", sample.HTTPRoute, "[5, 25, 50]", nil},
		{"Traefik", sample.TraefikService, "[5, 25, 50]", nil},
		// Before 3.7.5, Traefik's ingress-nginx provider sends requests to a terminating pod for as long as that is ready.
		// Any rolling update then drops some, with or without Haldane.
		{"nginx", sample.Nginx, "[5, 25, 50]", map[string]string{"SHOP_UNREADY_WHEN_STOPPING": "true"}},
	}
}

// Run starts a lab in dir, runs a shop behind each router side by side, and returns what their users saw.
// only names one of the routers, or is empty for all.
func Run(ctx context.Context, dir, only string, haldane install.Options, progress io.Writer) (Report, error) {
	chosen := slices.DeleteFunc(routers(), func(r router) bool { return only != "" && !strings.EqualFold(r.name, only) })
	if len(chosen) == 0 {
		return nil, fmt.Errorf("there is no router %q; give the heading of one of the report's columns, such as nginx", only)
	}
	haldane.Args = []string{"--log-level=debug"} // for the time of each verdict
	lab, err := install.Start(ctx, cluster.Options{Dir: dir, Routers: true, RouterThrottle: throttle}, haldane)
	if err != nil {
		return nil, err
	}
	defer lab.Stop()

	var report Report
	logger := log.New(progress, "", log.Ltime)
	group, ctx := errgroup.WithContext(ctx)
	for _, r := range chosen {
		result := &Result{Router: r.name}
		report = append(report, result)
		o := &owner{lab: lab, program: haldane.Program, router: r, result: result, log: logger, shop: sample.App{
			Namespace: strings.ReplaceAll(strings.ToLower(r.name), " ", "-"),
			Router:    r.route, Replicas: replicas, PreStop: preStop, Image: "shop:v1", Env: r.env,
		}}
		group.Go(func() error {
			if err := o.run(ctx); err != nil {
				return fmt.Errorf("%s: %w; the daemon's log is %s", o.shop.Namespace, err, lab.LogPath("haldane"))
			}
			return nil
		})
	}
	return report, group.Wait()
}
