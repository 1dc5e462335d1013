package judge

// NewWithout is New with one check left out.
func NewWithout(s Settings, check string) (Judge, error) { return newSequential(s, check) }
