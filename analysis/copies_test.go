package analysis

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/providers"
)

// scraping is one target of the canary's pod, read every 10 s.
type scraping struct {
	labels      string
	from, until float64
	// missed is the time of a scrape that failed.
	missed float64
	// The process has served this many requests a second since it started, 100 s before the analysis. One in ten failed.
	rate float64
}

func (s *store) scrape(target scraping) {
	for metric, name := range map[string]string{"": "up", "requests_total": "requests_total", "errors_total": "errors_total"} {
		for at := target.from; at <= target.until; at += 10 {
			if at != target.missed {
				s.add(metric, canaryPod, target.labels, at, (at+100)*target.rate*map[string]float64{"requests_total": 1, "errors_total": 0.1}[metric])
			}
		}
		series := s.series[metric][canaryPod+"/"+target.labels]
		series.Labels = map[string]string{"__name__": name}
		for pair := range strings.FieldsSeq(target.labels) {
			label, value, _ := strings.Cut(pair, "=")
			series.Labels[label] = value
		}
		series.Source = providers.Source{Job: series.Labels["job"], Instance: series.Labels["instance"]}
	}
}

func TestAnEventCountsOnceHoweverOftenItIsScraped(t *testing.T) {
	const once, app = "10/100 10/100 10/100 10/100", "job=pods instance=h:80"
	first := func(labels string) scraping { return scraping{labels: labels, from: -25, until: 40, rate: 10} }
	again := func(labels string, rate float64) scraping {
		return scraping{labels: labels, from: -22, until: 40, rate: rate}
	}
	for name, c := range map[string]struct {
		a, b scraping
		want string
	}{
		"two jobs":                            {first(app), again("job=services instance=h:80 service=shop", 10), once},
		"two Services of one job":             {first(app + " service=a"), again(app+" service=b", 10), once},
		"a pair of servers":                   {first(app + " twin=a"), again(app+" twin=b", 10), once},
		"a pair of servers in step":           {first(app + " twin=a"), first(app + " twin=b"), once},
		"a job that relabels the instance":    {first(app), again("job=alloy instance=shop", 10), once},
		"Istio's merged port":                 {first(app), again("job=mesh instance=h:15020", 10), once},
		"a sidecar with as many requests":     {first(app), again("job=proxies instance=h:81", 10), "20/200 20/200 20/200 20/200"},
		"a second container in the same job":  {first(app), again("job=pods instance=h:81", 2), "12/120 12/120 12/120 12/120"},
		"a sidecar under the pod's name":      {first("job=pods instance=shop"), again("job=proxies instance=shop", 2), "12/120 12/120 12/120 12/120"},
		"the first job stops":                 {scraping{labels: app, from: -25, until: 5, rate: 10}, again("job=b instance=h:80", 10), once},
		"the first job misses a scrape":       {scraping{labels: app, from: -25, until: 40, missed: 15, rate: 10}, again("job=b instance=h:80", 10), once},
		"the second job finds a new pod late": {first(app), scraping{labels: "job=b instance=h:80", from: 18, until: 40, rate: 10}, once},
	} {
		t.Run(name, func(t *testing.T) {
			s := &store{}
			s.serve("shop-1", -95, 60, 10, 0)
			s.scrape(c.a)
			s.scrape(c.b)
			r := request(t, tenSeconds+errorsMetric+"\nwarmUp: 4m")
			r.Canary.Created = second(-100)
			run := start(t, s, r)
			run.Advance(t.Context(), second(50))
			assert.Equal(t, c.want, counted(run, canaryPod))
		})
	}
}
