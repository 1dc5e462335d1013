package providers

import (
	"fmt"
	"log"
	"runtime/debug"
)

// Recover, when deferred, turns a panic into the function's error and logs its stack. Every goroutine that runs a provider
// or the judge needs it: analyses are resumed on every replica, so one odd input would crash them all, again and again.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		log.Printf("recovered from a panic: %v\n%s", cause, debug.Stack())
		*err = fmt.Errorf("internal error in Haldane (its log has the details for a bug report): %v", cause)
	}
}
