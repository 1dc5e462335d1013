package admission

import (
	"context"
	"fmt"
)

// guardCopy is asked when an object that was made for a rollout is created with no owner, as a backup tool does.
// Main would adopt a canary's ReplicaSet, and a job would run again.
func guardCopy(_ context.Context, request Request) Response {
	return Denied(fmt.Sprintf("this %s is a copy of one that Haldane created for a rollout; do not apply it, because Haldane creates again what it needs",
		request.Kind.Kind))
}

// alreadyGiven refuses a Command or a Release that was admitted once before.
func alreadyGiven(request Request, user string) Response {
	return Denied(fmt.Sprintf("this %[1]s is a copy of one that %[2]s created earlier, for example from a backup, and Haldane does not run it twice; "+
		"do not apply it, or remove spec.requestedBy to make a new request", request.Kind.Kind, user))
}
