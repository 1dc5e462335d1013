package promql

import "sync"

// memo remembers what a function makes of each query. An analysis asks the same few at every step, and parsing one
// compiles its regular expressions.
func memo[T any](read func(string) T) func(string) T {
	var known sync.Map
	return func(text string) T {
		result, found := known.Load(text)
		if !found {
			result, _ = known.LoadOrStore(text, read(text))
		}
		return result.(T)
	}
}
