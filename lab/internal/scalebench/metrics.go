package scalebench

import (
	"net/http"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// metrics are the daemon's own, by name.
type metrics map[string]*dto.MetricFamily

func scrape(url string) (metrics, error) {
	response, err := http.Get(url)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(response.Body)
}

func (m metrics) series() (n int) {
	for _, family := range m {
		n += len(family.GetMetric())
	}
	return n
}

func (m metrics) gauge(name string) (sum float64) {
	for _, metric := range m[name].GetMetric() {
		sum += metric.GetGauge().GetValue()
	}
	return sum
}

func (m metrics) admissions(path string) *dto.Histogram {
	for _, metric := range m["haldane_admission_duration_seconds"].GetMetric() {
		if metric.GetLabel()[0].GetValue() == path {
			return metric.GetHistogram()
		}
	}
	return nil
}

// holdLatency returns the bucket's bound below which each of the hold's webhooks has answered 99% of the requests since an earlier scrape.
func (m metrics) holdLatency(earlier metrics) (worst time.Duration) {
	for _, path := range []string{"/hold", "/check-hold"} {
		now, before := m.admissions(path), earlier.admissions(path)
		for i, bucket := range now.GetBucket() {
			within := bucket.GetCumulativeCount()
			if before != nil {
				within -= before.GetBucket()[i].GetCumulativeCount()
			}
			if 100*within >= 99*(now.GetSampleCount()-before.GetSampleCount()) {
				worst = max(worst, seconds(min(bucket.GetUpperBound(), time.Hour.Seconds())))
				break
			}
		}
	}
	return worst
}
