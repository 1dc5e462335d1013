// Package judge decides from per-pod metrics whether a canary is within its tolerances.
//
// It is pure: it reads no clock, does no I/O and starts no goroutine, so the same steps always give the same
// result. docs/judge.md states the method and what it guarantees.
package judge

// Judge takes an analysis one step at a time. It is not safe for concurrent use.
type Judge interface {
	// Observe takes the next step, and returns the present verdict. It may be called after any verdict: a Pass
	// can lapse, and a Fail is final. A step that it refuses changes nothing. It keeps none of the step's slices.
	Observe(Step) (Verdict, error)
	// Result explains the present verdict.
	Result() Result
}

// Replay feeds a recording to a new judge made from its settings. It stops at the first Pass or Fail, or at
// maxDuration; with ToEnd set, only at a Fail.
func Replay(j Judge, r *Recording) (Result, error) {
	if err := r.Validate(); err != nil {
		return Result{}, err
	}
	policy := r.WithDefaults()
	for i, step := range r.Steps() {
		verdict, err := j.Observe(step)
		if err != nil {
			return Result{}, err
		}
		if verdict == Fail || !r.ToEnd && (verdict == Pass || i+1 >= policy.StepsIn(policy.MaxDuration)) {
			break
		}
	}
	return j.Result(), nil
}
