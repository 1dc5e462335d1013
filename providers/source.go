package providers

import (
	"cmp"
	"net"
)

// Source is the scrape target that a series was read from. A pod may have several: a sidecar's, which counts
// other events, or a second scrape of the same port, which counts the same ones again.
type Source struct {
	Job, Instance string
	// Scraper tells apart targets with one job and instance, such as those of a pair of Prometheus servers.
	Scraper string
}

// Compare puts sources in a repeatable order.
func (s Source) Compare(other Source) int {
	return cmp.Or(cmp.Compare(s.Job, other.Job), cmp.Compare(s.Instance, other.Instance), cmp.Compare(s.Scraper, other.Scraper))
}

// Overlap says whether two sources of one pod report the same events under a metric that both have.
type Overlap int

// The overlaps.
const (
	Distinct Overlap = iota
	// Unknown leaves it to the series: the labels do not say whether the two read the same process.
	Unknown
	Same
)

// istioMergedPort serves the series of Envoy and of the app together, which both have their own ports too.
const istioMergedPort = "15020"

// Overlap compares the addresses. An instance may have been relabelled to a name, which is then no proof.
func (s Source) Overlap(other Source) Overlap {
	ours, theirs := portOf(s.Instance), portOf(other.Instance)
	switch {
	case s.Instance == other.Instance && ours != "":
		return Same
	case s.Instance == other.Instance, ours != theirs && (ours == istioMergedPort || theirs == istioMergedPort):
		return Unknown
	case s.Job == other.Job, ours != "" && theirs != "" && ours != theirs:
		return Distinct
	}
	return Unknown
}

// portOf is empty unless the instance ends in a port's number.
func portOf(instance string) string {
	if _, port, _ := net.SplitHostPort(instance); port != "" && port[0] >= '0' && port[0] <= '9' {
		return port
	}
	return ""
}
