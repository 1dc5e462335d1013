package bridge

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haldane-dev/haldane/lab/tools/transcript"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/hold"
	"github.com/haldane-dev/haldane/rollout/workload"
)

var update = flag.Bool("update", false, "rewrite the transcripts")

// TestTranscripts plays one Service beside the app shop. A version is its name, its labels besides app=shop, and its
// ports, as in "v1 track=a http:8080 :9090". A Service is its selector and its ports, as in "app=shop http:80>8080".
func TestTranscripts(t *testing.T) {
	transcript.Each(t, func(t *testing.T, path string) {
		transcript.Play(t, path, *update, func(t *testing.T, say transcript.Say) transcript.World {
			app := App{Name: "shop", Selector: map[string]string{"app": "shop"}, SharedLabel: "app", Managed: true}
			return &world{t: t, say: say, app: app, now: time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC), versions: map[string]Version{}}
		})
	})
}

type world struct {
	t        *testing.T
	say      transcript.Say
	now      time.Time
	app      App
	versions map[string]Version
	service  corev1.Service
	said     string
}

func (w *world) version(words []string) Version {
	if len(words) == 1 && has(w.versions[words[0]].Labels, "app") {
		return w.versions[words[0]]
	}
	v := Version{Hash: words[0] + strings.Repeat("_", 12), Labels: map[string]string{"app": "shop"}}
	for _, word := range words[1:] {
		if key, value, label := strings.Cut(word, "="); label {
			v.Labels[key] = value
			continue
		}
		name, number, _ := strings.Cut(word, ":")
		v.Ports = append(v.Ports, ContainerPort{name, intstr.Parse(number).IntVal, corev1.ProtocolTCP})
	}
	w.versions[words[0]] = v
	return v
}

// replicaSet is a version as main runs it.
func replicaSet(v Version, available int) Version {
	v.Labels, v.Available = labels.Merge(v.Labels, labels.Set{pinLabel: strings.Trim(v.Hash, "_")}), available
	return v
}

func specOf(words []string) (spec corev1.ServiceSpec) {
	for _, word := range words {
		if key, value, label := strings.Cut(word, "="); label {
			spec.Selector = labels.Merge(spec.Selector, labels.Set{key: value})
			continue
		}
		name, rest, _ := strings.Cut(word, ":")
		port, target, _ := strings.Cut(rest, ">")
		spec.Ports = append(spec.Ports, corev1.ServicePort{Name: name, Port: intstr.Parse(port).IntVal, TargetPort: intstr.Parse(target)})
	}
	return spec
}

func describe(w Wiring) string {
	words := []string{labels.Set(w.Selector).String()}
	for _, p := range w.Ports {
		words = append(words, fmt.Sprintf("%s:%d>%s", p.Name, p.Port, p.Target.String()))
	}
	return strings.Join(words, " ")
}

func (w *world) read() Service { return Read(&w.service, &w.service.Spec) }

func (w *world) Happen(event []string) {
	app, args := &w.app, event[1:]
	switch event[0] {
	case "main":
		app.Next = w.version(args)
		app.Main, app.Groups, app.Rolling = []Version{replicaSet(app.Next, 4)}, nil, false
	case "deploy":
		app.Next, app.Rolling = w.version(args), true
	case "canary":
		app.Groups = []Version{app.Next}
	case "abort":
		app.Groups, app.Rolling = nil, false
	case "revert":
		app.Next, app.Groups, app.Rolling = app.Main[0], nil, false
	case "rolling": // the pods of the old version, and of the new
		before, _ := strconv.Atoi(args[0])
		after, _ := strconv.Atoi(args[1])
		app.Main = []Version{replicaSet(app.Main[0], before), replicaSet(app.Next, after)}
	case "other": // a pod of another workload
		app.Others = append(app.Others, w.version(append([]string{"other"}, args...)))
	case "create": // a name, and the wiring
		w.service = corev1.Service{Spec: specOf(args[1:])}
		w.service.Name = args[0]
	case "apply", "helm":
		w.write(event[0], specOf(args))
	case "force": // a write that admission does not see
		w.service.Spec = specOf(args)
	case "release": // what a Release will write
		app.Coming = map[string]Wiring{"shop": WiringOf(new(specOf(args)))}
	case "groups":
		for _, v := range []Version{app.Main[0], app.Next} {
			ports := PortsFor(w.read(), w.service.Spec.Ports, *app, v)
			w.say("%s alone:%s", strings.Trim(v.Hash, "_"), describe(WiringOf(&corev1.ServiceSpec{Ports: ports})))
		}
	case "after":
		length, err := time.ParseDuration(args[0])
		require.NoError(w.t, err)
		w.now = w.now.Add(length)
	default:
		w.set(event[0], args)
	}
}

func (w *world) set(what string, args []string) {
	switch what {
	case "routed":
		w.app.Routed = []string{"shop"}
	case "pin": // of the Services, and perhaps of the preview Service
		pins := append(args, "", "")
		w.app.Pins, w.app.Preview = rollout.Pins{Services: rollout.Pin(pins[0]), Preview: rollout.Pin(pins[1])}, "preview"
	case "canary-is": // how many of its pods are ready
		v := replicaSet(w.app.Next, int(intstr.Parse(args[0]).IntVal))
		v.Labels[workload.GroupLabel], v.Labels[workload.OwnerLabel] = "canary", "uid"
		w.app.Groups = []Version{v}
	case "forbid-pin":
		w.service.Annotations[PinAnnotation] = "false"
	case "shared-label":
		w.app.SharedLabel = args[0]
	case "unmanage":
		w.app.Managed = false
	case "let-go":
		w.app.Managed, w.app.Released = false, true
	case "bypass":
		w.service.Labels = map[string]string{hold.Label: hold.Bypassed}
	default:
		require.Fail(w.t, "unknown event", what)
	}
}

// write has Helm send nothing where the Service agrees with its manifest.
func (w *world) write(by string, spec corev1.ServiceSpec) {
	stored, write := w.read(), Whole(WiringOf(&spec))
	if write.Helm = by == "helm"; write.Helm && stored.Live.Equal(write.Wiring) {
		w.say("Helm sends nothing")
		return
	}
	d, ports := Admit(stored, write, w.app, w.now), w.service.Spec.Ports
	w.service.Spec = spec
	Rewire(&w.service, ports, d.Wiring, d.Note)
	w.say("admitted as %s", describe(w.read().Live))
}

func (w *world) Settle() {
	d := Step(w.read(), w.app, w.now)
	if d.Write {
		Rewire(&w.service, nil, d.Wiring, d.Note)
	}
	_, managedFor := hold.Guard(&w.service, "shop", d.Guarded)
	w.service.Annotations = labels.Merge(w.service.Annotations, labels.Set{hold.ManagedFor: managedFor})
	assert.False(w.t, Step(w.read(), w.app, w.now).Write, "a second step writes again")

	lines := []string{"= " + describe(w.read().Live)}
	if !d.Guarded {
		lines[0] += ", not guarded"
	}
	if d.Note != nil {
		lines = append(lines, strings.ReplaceAll(d.Note.Why, "_", ""))
	}
	if d.Gap != "" {
		lines = append(lines, "no canary")
	}
	if d.NotPinned != "" {
		lines = append(lines, "not pinned: "+d.NotPinned)
	}
	if d.Serving != "" {
		lines = append(lines, d.Serving+" keeps a pod")
	}
	if said := strings.Join(slices.Clip(lines), "\n  "); said != w.said {
		w.said = said
		w.say("%s", said)
	}
}
