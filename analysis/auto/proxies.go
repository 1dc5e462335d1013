package auto

import (
	"cmp"
	"context"
	"regexp"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/providers"
)

// Proxies are those whose series name a Deployment or a Service, and not the app's pods. An observed release has no groups, and so none.
type Proxies struct {
	Waypoint, Traefik, Nginx bool
	Service                  string
}

// AppOf describes the app of a Canary, but for its pods' spec.
func AppOf(namespace string, spec v1alpha1.CanarySpec, pods string) App {
	app := App{Namespace: namespace, Deployment: spec.Deployment, Pods: pods}
	if spec.Mode != v1alpha1.ModeObserve {
		traffic := cmp.Or(spec.Traffic, &v1alpha1.Traffic{})
		app.Proxies = Proxies{
			Waypoint: true, Traefik: traffic.Traefik != nil, Service: cmp.Or(spec.Service, spec.Deployment),
			// Its series cannot tell a control from the canary.
			Nginx: traffic.Nginx != nil && cmp.Or(spec.ControlUpTo, "0") == "0",
		}
	}
	return app
}

// sign is a series whose presence shows that a template fits.
type sign struct {
	selector string
	matchers []providers.Matcher
	chosen   v1alpha1.ChosenTemplate
}

func (a App) signs() (signs []sign) {
	equal := func(label, value string) providers.Matcher {
		return providers.Matcher{Label: label, Operator: providers.Equal, Value: value}
	}
	if a.Proxies.Waypoint {
		signs = append(signs, sign{
			`istio_requests_total{reporter="waypoint"}`,
			[]providers.Matcher{equal("destination_workload_namespace", a.Namespace), equal("destination_workload", a.Deployment)},
			v1alpha1.ChosenTemplate{Name: "istio-ambient", Compares: "errors and latency as the waypoint sees them"},
		})
	}
	// A scrape that sets these labels itself renames the proxy's own.
	for _, prefix := range []string{"", "exported_"} {
		renamed := func(labels ...string) (args map[string]string) {
			if prefix != "" {
				args = map[string]string{}
				for _, label := range labels {
					args[label+"Label"] = prefix + label
				}
			}
			return args
		}
		if a.Proxies.Traefik {
			service := `(.+-svc-)?` + regexp.QuoteMeta(a.Namespace+"-"+a.Proxies.Service) + `-.+@kubernetes.*`
			signs = append(signs, sign{
				"traefik_service_requests_total", []providers.Matcher{{Label: prefix + "service", Operator: providers.Matches, Value: service}},
				v1alpha1.ChosenTemplate{Name: "traefik", Args: renamed("service"), Compares: "Traefik's counts of the requests to each group"},
			})
		}
		if a.Proxies.Nginx {
			signs = append(signs, sign{
				"nginx_ingress_controller_requests", []providers.Matcher{equal(prefix+"namespace", a.Namespace), equal(prefix+"service", a.Proxies.Service)},
				v1alpha1.ChosenTemplate{Name: "ingress-nginx", Args: renamed("namespace", "service"), Compares: "nginx's counts of the requests to the canary and to main, with no control"},
			})
		}
	}
	return signs
}

func (s search) ofProxies(ctx context.Context) ([]v1alpha1.ChosenTemplate, error) {
	for _, sign := range s.signs() {
		query := s.query(labelPair{}, sign.selector)
		query.Matchers, query.Keep, query.Trusted = sign.matchers, nil, true
		if metrics, err := s.list(ctx, query); err != nil {
			return nil, err
		} else if len(metrics) > 0 {
			return []v1alpha1.ChosenTemplate{sign.chosen}, nil
		}
	}
	return nil, nil
}
