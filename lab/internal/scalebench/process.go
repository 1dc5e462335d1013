package scalebench

import (
	"errors"
	"fmt"
	"os"
	"time"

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
