package policy

import (
	"strings"
	"time"
	_ "time/tzdata" // the image has no zone files

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout/schedule"
)

// These sizes are the CRD's too.
const (
	maxWindows = 20
	maxFreezes = 100
)

const longestWindow = 7 * 24 * time.Hour

// ReadClusterSchedule validates a ClusterSchedule.
func ReadClusterSchedule(object *v1alpha1.ClusterSchedule) (schedule.Schedule, field.ErrorList) {
	r := &canaryReader{}
	s := r.schedule(field.NewPath("spec"), object.Spec, "ClusterSchedule "+object.Name)
	return s, r.errs
}

func (r *canaryReader) schedule(path *field.Path, spec v1alpha1.Schedule, name string) schedule.Schedule {
	zone, err := time.LoadLocation(spec.TimeZone)
	if err != nil || spec.TimeZone == "Local" {
		r.invalid(path.Child("timeZone"), spec.TimeZone, "is not a time zone; use an IANA name, such as Europe/Berlin or UTC")
		zone = time.UTC
	}
	s := schedule.Schedule{Name: name, Zone: zone}
	if r.tooMany(path.Child("windows"), len(spec.Windows), maxWindows) || r.tooMany(path.Child("freezes"), len(spec.Freezes), maxFreezes) {
		return s
	}
	for i, window := range spec.Windows {
		s.Windows = append(s.Windows, r.window(path.Child("windows").Index(i), window))
	}
	for i, freeze := range spec.Freezes {
		path := path.Child("freezes").Index(i)
		from, _ := r.span(path.Child("from"), freeze.From, zone)
		_, to := r.span(path.Child("to"), freeze.To, zone)
		if !to.IsZero() && !to.After(from) {
			r.invalid(path.Child("to"), freeze.To, "must be after from, which is "+freeze.From)
		}
		s.Freezes = append(s.Freezes, schedule.Freeze{From: from, To: to, Reason: freeze.Reason})
	}
	return s
}

func (r *canaryReader) window(path *field.Path, spec v1alpha1.Window) schedule.Window {
	window := schedule.Window{Length: r.duration(path.Child("duration"), spec.Duration, time.Minute)}
	if window.Length > longestWindow {
		r.invalid(path.Child("duration"), spec.Duration, "must be at most 7d")
	}
	if strings.Contains(spec.Start, "TZ=") {
		r.invalid(path.Child("start"), spec.Start, "must not name a time zone; put that in timeZone")
		return window
	}
	var err error
	if window.Start, err = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(spec.Start); err != nil {
		r.invalid(path.Child("start"), spec.Start, "must be minute, hour, day, month and weekday (0 to 6, or SUN to SAT), such as 0 9 * * MON-THU: "+err.Error())
	} else if window.Start.Next(time.Unix(0, 0).UTC()).IsZero() {
		r.invalid(path.Child("start"), spec.Start, "never matches a date; use a day that exists in that month")
	}
	return window
}

// span reads a day or a moment, and returns its start and its end.
func (r *canaryReader) span(path *field.Path, written string, zone *time.Location) (start, end time.Time) {
	text := strings.Replace(strings.TrimSpace(written), " ", "T", 1)
	if day, err := time.ParseInLocation(time.DateOnly, text, zone); err == nil {
		return day, day.AddDate(0, 0, 1)
	}
	for _, layout := range []string{"2006-01-02T15:04", "2006-01-02T15:04:05", time.RFC3339} {
		if moment, err := time.ParseInLocation(layout, text, zone); err == nil {
			return moment, moment
		}
	}
	r.invalid(path, written, "must be a date such as 2026-12-21, or a time such as 2026-12-21T14:00")
	return start, end
}
