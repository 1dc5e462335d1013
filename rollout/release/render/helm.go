package render

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-dev/haldane/config/document"
)

// HookKey is the annotation by which a chart has Helm create an object only at certain events.
const HookKey = "helm.sh/hook"

// Hook says at which of the events that a release stands for Helm would create an object.
type Hook struct{ Install, Upgrade bool }

// HookOf is zero for an object that is no hook. Reading leaves out the hooks of other events.
func HookOf(object *unstructured.Unstructured) Hook {
	events, _, _ := unstructured.NestedString(object.Object, "metadata", "annotations", HookKey)
	return readHook(events)
}

func readHook(events string) Hook {
	list := strings.Split(strings.ToLower(strings.Join(strings.Fields(events), "")), ",")
	has := func(event string) bool {
		return slices.Contains(list, "pre-"+event) || slices.Contains(list, "post-"+event)
	}
	return Hook{Install: has("install"), Upgrade: has("upgrade")}
}

// idleHook returns the events of a hook that neither an install nor an upgrade would create, such as a test.
func idleHook(root *document.Value) (events string, idle bool) {
	annotations := root.Get("metadata", "annotations")
	if !annotations.IsMap() {
		return "", false
	}
	events, isHook := annotations.Get(HookKey).Peek().(string)
	return events, isHook && readHook(events) == Hook{}
}

// isPullReceipt tells the two lines that Helm prints before a chart from an OCI registry.
func isPullReceipt(root *document.Value) bool {
	return len(root.Fields()) == 2 && root.Get("Pulled").Exists() && root.Get("Digest").Exists()
}
