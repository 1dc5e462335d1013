package check

import (
	"github.com/haldane-dev/haldane/rollout/bridge"
	"github.com/haldane-dev/haldane/rollout/hold"
)

// bridges names each of the app's Services that is not as it was applied, or is not guarded.
func (s subject) bridges() (found []finding) {
	for _, service := range s.Services {
		switch read := bridge.Read(&service, &service.Spec).Unpinned(); {
		case read.Note != nil && read.Note.Deployment == s.Deployment.Name && read.Note.Why != "":
			found = append(found, warned("bridge", read.Note.Why, "nothing, if its release is on its way; otherwise apply the Service and the Deployment so that their labels and ports fit"))
		case read.Bypassed && s.Selects(service):
			found = append(found, warned("bridge", "Service "+service.Name+" is bypassed, so a change to it can cut main off", "remove its label "+hold.Label))
		}
	}
	return found
}
