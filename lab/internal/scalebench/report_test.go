package scalebench

import (
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestEachTargetCanBeMissed(t *testing.T) {
	met := func() Report {
		measured := func(cpu time.Duration) Compared {
			return Compared{
				Idle:  Idle{Apps: 200, Resident: 60, Anonymous: 20},
				Burst: Burst{Released: 200, CPU: 4 * time.Second, Peak: 70}, Judged: Burst{Released: 20, Writes: 600, CPU: cpu},
			}
		}
		return Report{
			Earlier: new(measured(4 * time.Second)), This: measured(2 * time.Second), Empty: Idle{Resident: 50},
			Larger: []Idle{{Apps: 5000, Resident: 200}}, Shards: []Idle{{Resident: 130}, {Resident: 140}},
		}
	}
	assert.Empty(t, met().Print(io.Discard))
	for want, spoil := range map[string]func(*Report){
		"1.25 times the earlier build's CPU for 200": func(r *Report) { r.This.Burst.CPU += time.Second },
		"0.75 times the earlier build's CPU for 20 ": func(r *Report) { r.This.Judged.CPU += time.Second },
		"31.0 writes":                      func(r *Report) { r.This.Judged.Writes += 20 },
		"75.0 MiB at rest with 200 apps":   func(r *Report) { r.This.Idle.Resident = 75 },
		"250.0 MiB at rest with 5000 apps": func(r *Report) { r.Larger[0].Resident = 250 },
		"1 requests at rest with 5000":     func(r *Report) { r.Larger[0].Requests++ },
		"a shard with 62%":                 func(r *Report) { r.Shards[0].Resident = 143 },
	} {
		r := met()
		spoil(&r)
		if missed := r.Print(io.Discard); assert.Len(t, missed, 1, want) {
			assert.Contains(t, missed[0], want)
		}
	}
}
