package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/haldane-dev/haldane/analysis"
	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/providers/registry"
	"github.com/haldane-dev/haldane/rollout/record"
	"github.com/haldane-dev/haldane/rollout/status"
)

// exportRecording rebuilds the last of the phases from the metrics store, since the daemon keeps no recording.
func exportRecording(cmd *cobra.Command, r *v1alpha1.Rollout, phases []int, metrics *registry.Flags, file string) error {
	if len(phases) == 0 {
		return fmt.Errorf("no phase of %s was judged, so there is nothing to record", r.Name)
	}
	provider, err := metrics.Open(cmd.Context())
	if err != nil {
		return err
	}
	index := phases[len(phases)-1]
	run, err := analysis.New(provider, record.Request(r, index))
	if err != nil {
		return err
	}
	phase := r.Status.Phases[index]
	recorded, _ := status.ResultOf(phase)
	rebuilt := run.Advance(cmd.Context(), phase.Evidence.At.Time).Result
	if rebuilt.Steps < recorded.Steps && rebuilt.Reason != judge.ReasonQueryFailed {
		// Kubernetes has cut the time to the second.
		rebuilt = run.Advance(cmd.Context(), phase.Evidence.At.Add(time.Second)).Result
	}
	recording := run.RecordingOf(recorded)
	recording.Name = r.Namespace + "/" + r.Name + "/" + phase.Name
	if rebuilt.Reason == judge.ReasonQueryFailed || recording.Len() == 0 {
		return fmt.Errorf("nothing was recorded: %s", harmless(rebuilt.Summary))
	}
	text, err := json.Marshal(&recording)
	if err != nil {
		return err
	}
	if err := saveFile(cmd, file, append(text, '\n')); err != nil {
		return err
	}
	Say(cmd.ErrOrStderr(), "recorded %s of %s, with the verdict %s", Count(recording.Len(), "step"), recording.Name, rebuilt.Verdict)
	if rebuilt.Verdict != recorded.Verdict || rebuilt.Steps != recorded.Steps {
		Say(cmd.ErrOrStderr(), "warning: the daemon's verdict was %s after %s; the samples may have expired or arrived late, or this may be a different metrics store",
			recorded.Verdict, Count(recorded.Steps, "step"))
	}
	return nil
}

func saveFile(cmd *cobra.Command, file string, text []byte) error {
	if file == "-" {
		_, err := cmd.OutOrStdout().Write(text)
		return err
	}
	return os.WriteFile(file, text, 0o644)
}
