package config

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/haldane-dev/haldane/config/v1alpha1"
)

const (
	durationTerm    = `([0-9]+(?:\.[0-9]+)?)(ms|s|m|h|d|w)`
	longestDuration = 10 * 365 * 24 * time.Hour
)

var (
	durationPattern     = regexp.MustCompile(`^(0|(` + durationTerm + `)+)$`) // as in the CRDs
	durationTermPattern = regexp.MustCompile(durationTerm)
	numberPattern       = regexp.MustCompile(`^([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?)\s*([%a-zA-Zµ]*)$`)
)

// ParseDuration reads a duration such as 90s, 1h30m, 1.5h or 2d. One that is not set is zero.
func ParseDuration(text v1alpha1.Duration) (time.Duration, error) {
	if text != "" && !durationPattern.MatchString(string(text)) {
		return 0, errors.New("not a duration: write a number and its unit (ms, s, m, h, d or w), such as 90s or 1h30m")
	}
	units := map[string]time.Duration{
		"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour, "w": 7 * 24 * time.Hour,
	}
	var total float64
	for _, term := range durationTermPattern.FindAllStringSubmatch(string(text), -1) {
		count, _ := strconv.ParseFloat(term[1], 64) // out of range is +Inf, refused below
		total += count * float64(units[term[2]])
	}
	if total > float64(longestDuration) {
		return 0, errors.New("too long: write a duration under ten years")
	}
	return time.Duration(math.Round(total)), nil
}

// SplitNumber separates a number from its unit, which may be empty.
func SplitNumber(text v1alpha1.Number) (value float64, unit string, ok bool) {
	parts := numberPattern.FindStringSubmatch(strings.TrimSpace(string(text)))
	if parts == nil {
		return 0, "", false
	}
	value, err := strconv.ParseFloat(parts[1], 64)
	return value, parts[2], err == nil
}

// ShiftPoint multiplies by a power of ten in decimal, so that 0.7% and 0.007 are the very same number.
func ShiftPoint(value float64, places int) float64 {
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(value, 'e', -1, 64), "e")
	power, _ := strconv.Atoi(exponent)
	shifted, _ := strconv.ParseFloat(digits+"e"+strconv.Itoa(power+places), 64)
	return shifted
}

// ParseShare reads 20% or 0.2.
func ParseShare(text v1alpha1.Number) (float64, error) {
	value, unit, ok := SplitNumber(text)
	switch {
	case !ok || unit != "" && unit != "%":
		return 0, errors.New("not a share: write a percentage or a fraction, such as 20% or 0.2")
	case value < 0:
		return 0, errors.New("must not be negative: write a positive value, such as 20%")
	case unit == "%":
		return ShiftPoint(value, -2), nil
	case value >= 1:
		return 0, fmt.Errorf("ambiguous: write %g%% if you mean %g, or %g%% if you mean %[1]g",
			value, ShiftPoint(value, -2), ShiftPoint(value, 2))
	}
	return value, nil
}

// ParseAmount reads a bare number, a time such as 10ms or a size such as 50Mi. A time is returned in
// timeUnit, which is zero where the metric's unit of time is not known.
func ParseAmount(text v1alpha1.Number, timeUnit time.Duration) (float64, error) {
	value, unit, ok := SplitNumber(text)
	if !ok {
		return 0, errors.New("not an amount: write a number, a time or a size, such as 0.5, 10ms or 50Mi")
	}
	switch unit {
	case "":
		return value, nil
	case "%":
		return 0, fmt.Errorf("only a ratio can have a percentage here: write an amount in the metric's own unit, or "+
			"`tolerance: {relative: %g%%}` for a percentage of the control's value", value)
	case "m":
		return 0, fmt.Errorf("ambiguous: write %gs if you mean minutes, or %g if you mean thousandths", value*60, ShiftPoint(value, -3))
	case "ns", "us", "µs", "ms", "s", "h":
		if timeUnit == 0 {
			return 0, errors.New("the query's unit of time is unknown: write a plain number in the unit that the query returns")
		}
		one, _ := time.ParseDuration("1" + unit)
		return value * float64(one) / float64(timeUnit), nil
	}
	one, err := resource.ParseQuantity("1" + strings.TrimSuffix(unit, "B"))
	if err != nil || one.CmpInt64(1) < 0 {
		return 0, fmt.Errorf("unknown unit %q: write a time in ns, us, ms, s or h, or a size in k, M, G, Ki, Mi or Gi", unit)
	}
	return value * one.AsApproximateFloat64(), nil
}
