package templatetest

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// maxScrapes bounds the length of a series, and of a test.
const maxScrapes = 20_000

var (
	termPattern     = regexp.MustCompile(`^(.+?)(?:~([0-9.]+)%)?(?:[x×](\d+))?$`)
	amountPattern   = regexp.MustCompile(`^(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)([%a-zA-Zµ]*)$`)
	promtoolPattern = regexp.MustCompile(`^-?[\d.]+[+-]([\d.]+)x(\d+)$`)
)

// amount is a number as it was written. A time is held in seconds.
type amount struct {
	value float64
	unit  unit
}

type unit int

const (
	plain unit = iota
	timed
	percent
)

// in returns the amount in a metric's unit, as the judge names it.
func (a amount) in(metricUnit string) float64 {
	if perSecond, known := map[string]float64{"ms": 1e3, "µs": 1e6, "ns": 1e9}[metricUnit]; known && a.unit == timed {
		return a.value * perSecond
	}
	return a.value
}

// batch is a number of observations around a median.
type batch struct {
	count  float64
	median amount
}

// term is what a series does for some scrapes in a row.
type term struct {
	scrapes  int
	gap      bool
	from, to amount
	batches  []batch // in place of from and to, for a histogram
	noise    float64
}

// notation is a series. Its last value goes on for ever.
type notation []term

// at returns the term that covers a scrape, counted from 0, with its value there in from.
func (n notation) at(scrape int) term {
	for i, t := range n {
		if scrape >= t.scrapes && i < len(n)-1 {
			scrape -= t.scrapes
			continue
		}
		if isFinite(t.from.value) && t.scrapes > 1 {
			t.from.value += (t.to.value - t.from.value) * min(1, float64(scrape)/float64(t.scrapes-1))
		}
		return t
	}
	return term{gap: true}
}

// parseNotation reads terms such as `100x20 _x3 100..400x10 400~5%`, or `950@40ms+50@1s` for a histogram.
func parseNotation(text string) (notation, error) {
	const maxTerms = 1000
	words := strings.Fields(text)
	if len(words) == 0 || len(words) > maxTerms {
		return nil, fmt.Errorf("needs 1 to %d terms, such as `100x20 _x3 100`; for no data, write only _", maxTerms)
	}
	n := make(notation, len(words))
	for i, word := range words {
		var err error
		if n[i], err = parseTerm(word); err != nil {
			return nil, fmt.Errorf("term %d, %.40q: %w", i+1, word, err)
		}
	}
	return n, nil
}

func parseTerm(word string) (t term, err error) {
	if parts := promtoolPattern.FindStringSubmatch(word); parts != nil {
		return t, fmt.Errorf("counts are per scrape, not running totals: write %sx%s, or for a gauge a ramp such as 10..50x20", parts[1], parts[2])
	}
	parts := termPattern.FindStringSubmatch(word)
	if parts == nil {
		return t, errors.New("is not text")
	}
	if t.scrapes = 1; parts[3] != "" {
		if t.scrapes, err = strconv.Atoi(parts[3]); err != nil || t.scrapes < 1 || t.scrapes > maxScrapes {
			return t, fmt.Errorf("must be repeated 1 to %d times", maxScrapes)
		}
	}
	if parts[2] != "" {
		if t.noise, err = strconv.ParseFloat(parts[2], 64); err != nil || t.noise > 100 {
			return t, errors.New("noise must be from 0% to 100%, as in ~5%")
		}
		t.noise /= 100
	}
	switch from, to, ramp := strings.Cut(parts[1], ".."); {
	case parts[1] == "_":
		t.gap = true
	case strings.Contains(parts[1], "@"):
		t.batches, err = parseBatches(parts[1])
	case ramp:
		err = t.parseRamp(from, to)
	default:
		t.from, err = parseAmount(from)
		t.to = t.from
	}
	return t, err
}

func (t *term) parseRamp(from, to string) (err error) {
	if t.from, err = parseAmount(from); err != nil {
		return err
	}
	switch t.to, err = parseAmount(to); {
	case err != nil:
		return err
	case t.scrapes < 2:
		return errors.New("a ramp needs its length, as in 10..50x20")
	case !isFinite(t.from.value+t.to.value) || t.from.unit != t.to.unit:
		return errors.New("both ends of a ramp must be the same kind of number, as in 0ms..50msx20")
	}
	return nil
}

func parseBatches(text string) (batches []batch, err error) {
	const maxBatches = 10
	for part := range strings.SplitSeq(text, "+") {
		count, median, _ := strings.Cut(part, "@")
		n, countErr := parseAmount(count)
		around, medianErr := parseAmount(median)
		if countErr != nil || medianErr != nil || n.unit != plain || !(n.value >= 0 && around.value > 0) ||
			math.IsInf(n.value+around.value, 0) || len(batches) == maxBatches {
			return nil, fmt.Errorf("write a count and its median, as in 1000@40ms, or up to %d joined by +, as in 950@40ms+50@1s", maxBatches)
		}
		batches = append(batches, batch{n.value, around})
	}
	return batches, nil
}

func parseAmount(text string) (amount, error) {
	switch text {
	case "NaN":
		return amount{value: math.NaN()}, nil
	case "Inf":
		return amount{value: math.Inf(1)}, nil
	}
	parts := amountPattern.FindStringSubmatch(text)
	if parts == nil {
		return amount{}, errors.New("write a number such as 100, 0.5, 40ms or 200Mi, or _, NaN or Inf; put spaces, not commas, between terms")
	}
	value, err := strconv.ParseFloat(parts[1], 64)
	if err != nil {
		return amount{}, errors.New("is out of range")
	}
	switch suffix := parts[2]; suffix {
	case "":
		return amount{value, plain}, nil
	case "%":
		return amount{value / 100, percent}, nil
	case "ns", "us", "µs", "ms", "s", "h":
		one, _ := time.ParseDuration("1" + suffix)
		return amount{value * one.Seconds(), timed}, nil
	}
	one, err := resource.ParseQuantity("1" + strings.TrimSuffix(parts[2], "B"))
	if err != nil || one.CmpInt64(1) < 0 {
		return amount{}, errors.New("has an unknown unit: write a time in ns, us, ms, s or h, or a size in k, M, G, Ki, Mi or Gi")
	}
	return amount{value * one.AsApproximateFloat64(), plain}, nil
}
