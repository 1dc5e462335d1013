package routers_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"github.com/haldane-dev/haldane/rollout/traffic"
	"github.com/haldane-dev/haldane/rollout/traffic/edit"
)

const (
	nginxPrefix = "nginx.ingress.kubernetes.io/"
	albPrefix   = "alb.ingress.kubernetes.io/"
)

// ingressFor spells each path as "/path service", with an optional port after that.
func ingressFor(t require.TestingT, router, annotations string, paths ...string) *route {
	var items []string
	for _, path := range paths {
		words := append(strings.Fields(path), "80")
		port := "name: " + words[2]
		if _, err := strconv.Atoi(words[2]); err == nil {
			port = "number: " + words[2]
		}
		items = append(items, fmt.Sprintf("{path: %s, pathType: Prefix, backend: {service: {name: %s, port: {%s}}}}", words[0], words[1], port))
	}
	metadata := ""
	if annotations != "{}" {
		metadata = "metadata: {annotations: " + annotations + "}, "
	}
	return parse(t, router, "{"+metadata+"spec: {rules: [{host: example.com, http: {paths: ["+strings.Join(items, ", ")+"]}}]}}")
}

func typed(t require.TestingT, o object) (ingress networkingv1.Ingress) {
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(edit.Copy(o, surroundings), &ingress, true))
	return ingress
}

func portOf(backend *networkingv1.IngressServiceBackend) string {
	return cmp.Or(backend.Port.Name, fmt.Sprint(backend.Port.Number))
}

func ingressEdits() []func(*route) {
	return []func(*route){
		func(r *route) { spec(r)["tls"] = []any{object{"secretName": "front"}} },
		func(r *route) { edit.Annotate(r, "example.com/team", "a", true) },
		func(r *route) {
			prepend(edit.Child(edit.Objects(spec(r)["rules"])[0], "http"), "paths", object{
				"path": "/added", "pathType": "Exact", "backend": object{"service": object{"name": "shop", "port": object{"name": "web"}}},
			})
		},
	}
}

// surroundings is a field in which the tests keep, for each app, what the controller does around an Ingress for nginx.
const surroundings = "surroundings"

func keepSurroundings(t require.TestingT, r *route, split traffic.Split) {
	all, own := edit.Child(r.Object, surroundings), object{}
	if all == nil {
		all = object{}
	}
	if main, _, _ := split.Weights(); split.Pinned && main > 0 {
		own["pinnedAs"] = split.Services.Main
	}
	if canary := routerOf(r).Companion(r, split); canary != nil {
		require.Empty(t, validation.IsDNS1123Subdomain(canary.GetName()))
		canary.SetName("")
		if own["canary"] = canary.Object; strings.Contains(text(canary), split.Services.Groups) {
			own["over"] = split.Services.Canary + " " + split.Services.Control
		}
	}
	if all[split.Service] = own; len(own) == 0 {
		delete(all, split.Service)
	}
	if r.Object[surroundings] = all; len(all) == 0 {
		delete(r.Object, surroundings)
	}
}

func nginxKit() kit {
	return kit{
		kind: "nginx", features: traffic.Split{Header: traffic.Match{Name: "X-Canary", Value: "yes"}, Cookie: traffic.Match{Name: "beta", Value: "always"}},
		draw: func(t *rapid.T) *route {
			more := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"/api shop 8080", "/old legacy", "/admin shop web"}), 0, 3, rapid.ID).Draw(t, "paths")
			return ingressFor(t, "nginx", "{}", rapid.Permutation(append(more, "/ shop", "/cart cart")).Draw(t, "order")...)
		},
		shares: nginxShares, edits: ingressEdits(),
	}
}

// nginxShares follows ingress-nginx's manual: a canary Ingress with the same host, path and type gets its weight of the total.
func nginxShares(t require.TestingT, r *route) shares {
	s, rule := shares{}, typed(t, r.Object).Spec.Rules[0]
	for _, path := range rule.HTTP.Paths {
		own, rest := edit.Child(r.Object, surroundings, path.Backend.Service.Name), big.NewRat(1, 1)
		if own["canary"] != nil {
			canary := typed(t, edit.Child(own, "canary"))
			require.Equal(t, "true", canary.Annotations[nginxPrefix+"canary"])
			share, _ := new(big.Rat).SetString(canary.Annotations[nginxPrefix+"canary-weight"] + "/" + canary.Annotations[nginxPrefix+"canary-weight-total"])
			require.Len(t, canary.Spec.Rules, 1)
			for _, theirs := range canary.Spec.Rules[0].HTTP.Paths {
				if canary.Spec.Rules[0].Host != rule.Host || theirs.Path != path.Path || *theirs.PathType != *path.PathType {
					continue
				}
				services := strings.Fields(cmp.Or(edit.Text(own, "over"), theirs.Backend.Service.Name))
				for _, service := range services {
					s.add(path.Path, service+":"+portOf(theirs.Backend.Service), new(big.Rat).Quo(share, big.NewRat(int64(len(services)), 1)))
				}
				rest.Sub(rest, share)
			}
		}
		s.add(path.Path, cmp.Or(edit.Text(own, "pinnedAs"), path.Backend.Service.Name)+":"+portOf(path.Backend.Service), rest)
	}
	return s
}

func albKit() kit {
	return kit{
		kind: "alb", grain: 1_00,
		draw: func(t *rapid.T) *route {
			annotations, paths := map[string]string{albPrefix + "scheme": "internal"}, []string{"/old legacy"}
			for _, app := range []string{"shop", "cart"} {
				action := rapid.SampledFrom([]string{"",
					`{"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":"APP","servicePort":"80"}]}}`,
					`{"Type":"forward","ForwardConfig":{"TargetGroups":[{"ServiceName":"idle","ServicePort":"80","Weight":0},{"ServiceName":"APP","ServicePort":"80","Weight":100}]}}`,
					`{"type": "forward", "forwardConfig": {"targetGroups": [{"serviceName": "APP", "servicePort": 80, "weight": 3}, {"targetGroupARN": "arn", "weight": 1}],
					  "targetGroupStickinessConfig": {"enabled": false}}}` + "\n",
				}).Draw(t, "action")
				if action != "" {
					annotations[albPrefix+"actions."+app], paths = strings.ReplaceAll(action, "APP", app), append(paths, "/"+app+" "+app+" use-annotation")
				}
				if action == "" || rapid.Bool().Draw(t, "direct too") {
					paths = append(paths, "/a-"+app+" "+app, "/b-"+app+" "+app+" web", "/c-"+app+" "+app)
				}
			}
			r := ingressFor(t, "alb", "{}", rapid.Permutation(paths).Draw(t, "order")...)
			r.SetAnnotations(annotations)
			return r
		},
		shares: albShares, edits: ingressEdits(),
	}
}

// forward is an action as the AWS Load Balancer Controller decodes it.
type forward struct {
	Type          string
	ForwardConfig struct {
		TargetGroups []struct {
			ServiceName, TargetGroupARN string
			ServicePort                 intstr.IntOrString
			Weight                      *int64
		}
		TargetGroupStickinessConfig struct {
			Enabled         bool
			DurationSeconds int
		}
	}
}

func actionOf(t require.TestingT, r *route, name string) (action forward) {
	require.Empty(t, validation.IsDNS1035Label(name))
	require.Empty(t, validation.IsQualifiedName(albPrefix+"conditions."+name))
	require.NoError(t, json.Unmarshal([]byte(r.GetAnnotations()[albPrefix+"actions."+name]), &action), text(r))
	require.Equal(t, "forward", action.Type)
	return action
}

// albShares also holds each action to AWS's limits.
func albShares(t require.TestingT, r *route) shares {
	s := shares{}
	for _, path := range typed(t, r.Object).Spec.Rules[0].HTTP.Paths {
		backend := path.Backend.Service
		if backend.Port.Name != "use-annotation" {
			s.add(path.Path, backend.Name+":"+portOf(backend), big.NewRat(1, 1))
			continue
		}
		groups := actionOf(t, r, backend.Name).ForwardConfig.TargetGroups
		require.LessOrEqual(t, len(groups), 5)
		var backends []object
		for _, group := range groups {
			require.True(t, len(groups) == 1 || group.Weight != nil, "several target groups need weights")
			weight := *cmp.Or(group.Weight, new(int64(1)))
			require.LessOrEqual(t, weight, int64(999))
			backends = append(backends, object{"name": group.ServiceName + group.TargetGroupARN, "port": group.ServicePort.String(), "weight": weight})
		}
		s.weigh(path.Path, backends, nameAndPort, 1)
	}
	return s
}
