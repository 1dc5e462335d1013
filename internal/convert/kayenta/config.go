// Package kayenta reads Kayenta's canary configs, writes their queries, and translates them into templates.
package kayenta

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/judge/kayenta"
)

const (
	// NetflixJudge is the name of Kayenta's own judge, which is also its default.
	NetflixJudge = "NetflixACAJudge-v1.0"
	// HaldaneJudge is the name by which a config asks for Haldane's verdict instead.
	HaldaneJudge = "Haldane"
)

// Config is what Haldane reads of a canary config. As in Kayenta, other fields are ignored.
type Config struct {
	ID           string   `json:"id"`
	Name         string   `json:"name"`
	Description  string   `json:"description"`
	Applications []string `json:"applications"`
	Judge        struct {
		Name           string          `json:"name"`
		Configurations json.RawMessage `json:"judgeConfigurations"`
	} `json:"judge"`
	Metrics    []Metric          `json:"metrics"`
	Templates  map[string]string `json:"templates"`
	Classifier struct {
		GroupWeights map[string]float64 `json:"groupWeights"`
		// ScoreThresholds are ignored by Kayenta, which takes them from each request.
		ScoreThresholds *Thresholds `json:"scoreThresholds"`
	} `json:"classifier"`
}

// Thresholds turn a score into a verdict.
type Thresholds struct {
	Pass     *float64 `json:"pass"`
	Marginal *float64 `json:"marginal"`
}

// Metric is one query, and how its two sides are compared.
type Metric struct {
	Name      string   `json:"name"`
	Query     Query    `json:"query"`
	Groups    []string `json:"groups"`
	ScopeName string   `json:"scopeName"`
	Analysis  struct {
		Canary Comparison `json:"canary"`
	} `json:"analysisConfigurations"`
}

// Query is a metric's query. Only those of type prometheus can be run or translated.
type Query struct {
	Type                 string   `json:"type"`
	MetricName           string   `json:"metricName"`
	LabelBindings        []string `json:"labelBindings"`
	GroupByFields        []string `json:"groupByFields"`
	ResourceType         string   `json:"resourceType"`
	CustomInlineTemplate string   `json:"customInlineTemplate"`
	CustomFilterTemplate string   `json:"customFilterTemplate"`
	CustomFilter         string   `json:"customFilter"`
}

// Comparison is a metric's analysisConfigurations.canary. A word that Kayenta does not know means its default.
type Comparison struct {
	Direction   string `json:"direction"`
	NaNStrategy string `json:"nanStrategy"`
	Outliers    struct {
		Strategy string   `json:"strategy"`
		Factor   *float64 `json:"outlierFactor"`
	} `json:"outliers"`
	Critical     bool `json:"critical"`
	MustHaveData bool `json:"mustHaveData"`
	Muted        bool `json:"muted"`
	EffectSize   struct {
		Measure          string   `json:"measure"`
		AllowedIncrease  *float64 `json:"allowedIncrease"`
		AllowedDecrease  *float64 `json:"allowedDecrease"`
		CriticalIncrease *float64 `json:"criticalIncrease"`
		CriticalDecrease *float64 `json:"criticalDecrease"`
	} `json:"effectSize"`
}

// Options are the comparison in the judge's terms.
func (c Comparison) Options() kayenta.Options {
	size := c.EffectSize
	o := kayenta.Options{
		Direction: judge.Either, ReplaceNaN: c.NaNStrategy == "replace", RemoveOutliers: c.Outliers.Strategy == "remove",
		Critical: c.Critical, MustHaveData: c.MustHaveData, CLES: size.Measure == "cles",
		AllowedIncrease: size.AllowedIncrease, AllowedDecrease: size.AllowedDecrease,
		CriticalIncrease: size.CriticalIncrease, CriticalDecrease: size.CriticalDecrease,
	}
	if direction := judge.Direction(c.Direction); direction == judge.Increase || direction == judge.Decrease {
		o.Direction = direction
	}
	if c.Outliers.Factor != nil {
		o.OutlierFactor = *c.Outliers.Factor
	}
	return o
}

// CheckMetrics says what Kayenta would refuse in a config's metrics, short of running their queries.
func (c *Config) CheckMetrics() error {
	if len(c.Metrics) > judge.MaxMetrics {
		return fmt.Errorf("metrics: %d are too many: keep at most %d", len(c.Metrics), judge.MaxMetrics)
	}
	for i, metric := range c.Metrics {
		var err error
		switch outliers := metric.Analysis.Canary.Outliers; {
		case metric.Name == "":
			err = errors.New("name: give the metric a name")
		case slices.ContainsFunc(c.Metrics[:i], func(other Metric) bool { return other.Name == metric.Name }):
			err = fmt.Errorf("name: %.80q is used twice: give each metric its own name", metric.Name)
		case outliers.Strategy == "remove" && outliers.Factor != nil && *outliers.Factor <= 0:
			err = errors.New("analysisConfigurations.canary.outliers.outlierFactor: must be above 0, such as 3")
		}
		if err != nil {
			return fmt.Errorf("metrics[%d].%w", i, err)
		}
	}
	return nil
}
