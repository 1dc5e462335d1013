package shop

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Crash is a way for the shop to die, named as Kubernetes reports it.
type Crash string

// The ways to die.
const (
	CrashError Crash = "Error"
	CrashOOM   Crash = "OOMKilled"
)

// UsualMemory is the Memory of a shop that is not hungry.
const UsualMemory = 64 << 20

// Behaviour is everything that can be right or wrong with a shop.
type Behaviour struct {
	// Version is the image's tag, or SHOP_VERSION. Every response names it.
	Version string
	// ErrorRate is the share of requests, from 0 to 1, that get a 500.
	ErrorRate float64
	// Latency is the median time to answer. The 95th percentile is 2.3 times that.
	Latency time.Duration
	// Memory is the resident size that the shop reports, in bytes.
	Memory int64
	// WarmUp is how long a fresh shop takes to come down from ten times its Latency.
	WarmUp time.Duration
	// ReadyAfter is how long a fresh shop fails its readiness probe.
	ReadyAfter time.Duration
	// Unready fails the readiness probe whatever the shop's age.
	Unready bool
	// UnreadyWhenStopping fails the readiness probe from the moment that the pod is deleted, while the shop still serves.
	UnreadyWhenStopping bool
	// Crash, if set, ends the shop once it is CrashAfter old.
	Crash      Crash
	CrashAfter time.Duration
	// MetricsDark makes /metrics answer 503.
	MetricsDark bool
}

// Ready says whether a shop of the given age passes its readiness probe.
func (b Behaviour) Ready(age time.Duration) bool { return !b.Unready && age >= b.ReadyAfter }

// Pullable says whether the image exists.
func Pullable(image string) bool { return !strings.Contains(tag(image), "-missing") }

// Startable says whether the image has the program that it is meant to run.
func Startable(image string) bool { return !strings.Contains(tag(image), "-empty") }

// Configure reads a behaviour from the image's tag, then from the SHOP_ variables, which win.
func Configure(image string, env map[string]string) (Behaviour, error) {
	b := fromTag(tag(image))
	b.Version = cmp.Or(env["SHOP_VERSION"], b.Version)
	err := errors.Join(
		override(env, "SHOP_ERROR_RATE", &b.ErrorRate, parseShare),
		override(env, "SHOP_LATENCY", &b.Latency, time.ParseDuration),
		override(env, "SHOP_MEMORY", &b.Memory, parseBytes),
		override(env, "SHOP_WARM_UP", &b.WarmUp, time.ParseDuration),
		override(env, "SHOP_READY_AFTER", &b.ReadyAfter, time.ParseDuration),
		override(env, "SHOP_UNREADY_WHEN_STOPPING", &b.UnreadyWhenStopping, strconv.ParseBool),
		override(env, "SHOP_CRASH_AFTER", &b.CrashAfter, time.ParseDuration),
	)
	if _, set := env["SHOP_CRASH_AFTER"]; set && b.Crash == "" {
		b.Crash = CrashError
	}
	return b, err
}

func tag(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if _, tag, found := strings.Cut(image[strings.LastIndexByte(image, '/')+1:], ":"); found {
		return tag
	}
	return "latest"
}

func fromTag(tag string) Behaviour {
	b := Behaviour{Version: tag, Latency: 15 * time.Millisecond, Memory: UsualMemory}
	for _, fault := range strings.Split(tag, "-")[1:] {
		switch fault {
		case "errors":
			b.ErrorRate = 0.3
		case "slow":
			b.Latency *= 8
		case "hungry":
			b.Memory *= 3
		case "cold":
			b.WarmUp = 10 * time.Second
		case "crash":
			b.Crash = CrashError
		case "oom":
			b.Crash = CrashOOM
		case "unready":
			b.Unready = true
		}
	}
	return b
}

func override[T any](env map[string]string, name string, field *T, parse func(string) (T, error)) error {
	text, set := env[name]
	if !set {
		return nil
	}
	value, err := parse(strings.TrimSpace(text))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	*field = value
	return nil
}

func parseShare(text string) (float64, error) {
	number, percent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(number, 64)
	if percent {
		share /= 100
	}
	if err == nil && share >= 0 && share <= 1 {
		return share, nil
	}
	return 0, fmt.Errorf("%q is not a share such as 0.2 or 20%%", text)
}

func parseBytes(text string) (int64, error) {
	quantity, err := resource.ParseQuantity(text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a size such as 200Mi", text)
	}
	return quantity.Value(), nil
}
