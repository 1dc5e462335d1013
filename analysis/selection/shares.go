package selection

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/haldane-dev/haldane/analysis"
)

// Weights are the shares of the requests that the groups were meant to get, by the groups' names.
type Weights map[string]float64

// ParseWeights reads text such as canary=1,control=1,main=8.
func ParseWeights(text string) (Weights, error) {
	weights := Weights{}
	for pair := range strings.SplitSeq(text, ",") {
		name, number, paired := strings.Cut(pair, "=")
		name, number = strings.TrimSpace(name), strings.TrimSpace(number)
		weight, err := strconv.ParseFloat(strings.TrimSuffix(number, "%"), 64)
		_, twice := weights[name]
		switch {
		case !paired:
			return nil, fmt.Errorf("%.40q is not GROUP=WEIGHT: write a list such as canary=1,control=1,main=8", pair)
		case err != nil:
			return nil, fmt.Errorf("the weight of %.40q, %.40q, is not a number: write one such as 5 or 2.5", name, number)
		case twice:
			return nil, fmt.Errorf("%.40q is given twice: keep one", name)
		case strings.HasSuffix(number, "%") != strings.Contains(text, "%"):
			return nil, errors.New("only some weights are percentages: write all with %, or none")
		}
		weights[name] = weight
	}
	return weights, nil
}

// Shares checks the weights against a request's groups. That of a group which is not judged is left out.
func (w Weights) Shares(request analysis.Request) ([]analysis.Share, error) {
	if w == nil {
		return nil, nil
	}
	names := []string{"canary", "control", "main"}
	for _, name := range slices.Sorted(maps.Keys(w)) {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no group %.40q: use canary, control and main", name)
		}
		if !(w[name] >= 0 && w[name] <= math.MaxInt64) {
			return nil, fmt.Errorf("the weight of %s, %g, is out of range: write a number that is 0 or more, such as 5", name, w[name])
		}
	}
	var judged [3]float64
	for i, group := range []analysis.Group{request.Canary, request.Control, request.Main} {
		if weight, given := w[names[i]]; given && !group.Absent() {
			judged[i] = weight
		} else if !group.Absent() {
			return nil, fmt.Errorf("%s has no weight: set one for each group that is judged, as in canary=1,control=1,main=8", names[i])
		}
	}
	switch {
	case judged[0] == 0:
		return nil, errors.New("the canary's weight is 0: if it gets only mirrored or test requests, do not set shares")
	case judged[1]+judged[2] == 0:
		return nil, errors.New("there is nothing to compare the canary with: set a weight above 0 for the control or for main, whichever is judged")
	}
	return []analysis.Share{{Canary: judged[0], Control: judged[1], Main: judged[2]}}, nil
}
