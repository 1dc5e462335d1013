package initialise

import (
	_ "embed"
	"encoding/json"
	"io"
	"strings"

	"github.com/haldane-dev/haldane/internal/cli"
	"github.com/haldane-dev/haldane/internal/cli/initialise/gitops"
	"github.com/haldane-dev/haldane/internal/cli/survey"
)

//go:embed helmhook.yaml
var helmHook string

// unknownImage stands in where the daemon's own cannot be read.
const unknownImage = "REGISTRY/haldane:TAG"

// longestHookBase leaves room for -haldane-wait in the 63 characters of a Job's name.
const longestHookBase = 50

// byHelm reports whether Helm applies the Deployment, and may wait for it. Flux's must not.
func (d *draft) byHelm() bool {
	return d.app.Deployment.Annotations["meta.helm.sh/release-name"] != "" && !gitops.ByHelmRelease(d.app.Deployment.Labels)
}

// draftHook writes the Helm template of a Job that waits for the verdict. It runs the daemon's own image.
func (d *draft) draftHook(daemon survey.Daemon) (imageKnown bool) {
	image, secrets := unknownImage, []byte("[]")
	if daemon.Deployment != nil {
		pod := daemon.Deployment.Spec.Template.Spec
		if image = pod.Containers[0].Image; len(pod.ImagePullSecrets) > 0 {
			secrets, _ = json.Marshal(pod.ImagePullSecrets) // plain data always encodes
		}
	}
	name := d.canary.Name
	base := strings.TrimRight(name[:min(len(name), longestHookBase)], ".-")
	d.hook = strings.NewReplacer("$NAME", base+"-haldane-wait", "$CANARY", name, "$IMAGE", image, "$SECRETS", string(secrets)).Replace(helmHook)
	return image != unknownImage
}

func (d *draft) writeHelmAdvice(w io.Writer) {
	if d.hook == "" {
		return
	}
	cli.Say(w, "")
	cli.Say(w, "# Helm applies this app, so put the Canary in its chart. Helm 4's --wait then waits for each rollout, so set a long --timeout.")
	cli.Say(w, "# Helm 3 needs this hook to wait. To print only the hook, run `haldane init %s --helm-hook`.", d.app.Deployment.Name)
	cli.Say(w, "#")
	for line := range strings.Lines(d.hook) {
		cli.Say(w, "#   %s", line)
	}
}
