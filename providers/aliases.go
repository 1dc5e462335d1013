package providers

// Aliases list, for a name in a query, the other names that an app may use for it, in order of preference.
type Aliases struct {
	Metrics map[string][]MetricAlias
	Labels  map[string]LabelAlias
}

// MetricAlias is another name for a counter or a histogram.
type MetricAlias struct {
	Name string
	// Scale turns its values into the query's unit, as 0.001 does milliseconds into seconds. It is 1 for a count.
	Scale float64
}

// LabelAlias is the other names of a label.
type LabelAlias struct {
	Names []string
	// Stands tells whether a value under one of them means what the label does.
	Stands func(value string) bool `json:"-"`
}
