package scalebench

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"
)

const mebibyte = 1 << 20

// usage is the daemon's, with memory in MiB.
type usage struct {
	resident, anonymous, peak float64
	// othersCPU is that of all else on the machine.
	cpu, othersCPU time.Duration
}

func usageOf(pid int) (usage, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return usage{}, err
	}
	status, statusErr := process.NewStatus()
	stat, statErr := process.Stat()
	machine, machineErr := machineCPU()
	return usage{
		resident: float64(status.VmRSS) / mebibyte, anonymous: float64(status.RssAnon) / mebibyte, peak: float64(status.VmHWM) / mebibyte,
		cpu: seconds(stat.CPUTime()), othersCPU: machine - seconds(stat.CPUTime()),
	}, errors.Join(statusErr, statErr, machineErr)
}

func machineCPU() (time.Duration, error) {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	stat, err := fs.Stat()
	used := stat.CPUTotal
	return seconds(used.User + used.Nice + used.System + used.IRQ + used.SoftIRQ), err
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

// resetPeak has Linux count the peak from now on.
func resetPeak(pid int) error {
	return os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0)
}

// holdLatency returns the bucket's bound below which the hold's webhooks have answered 99% of requests.
func holdLatency(metricsURL string) (time.Duration, error) {
	response, err := http.Get(metricsURL)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	var worst float64
	for _, metric := range families["haldane_admission_duration_seconds"].GetMetric() {
		if path := metric.GetLabel()[0].GetValue(); path != "/hold" && path != "/check-hold" {
			continue
		}
		for _, bucket := range metric.GetHistogram().GetBucket() {
			if 100*bucket.GetCumulativeCount() >= 99*metric.GetHistogram().GetSampleCount() {
				worst = max(worst, bucket.GetUpperBound())
				break
			}
		}
	}
	return seconds(worst), err
}
