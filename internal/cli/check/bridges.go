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
			found = append(found, warned("bridge", read.Note.Why, "nothing, if the Deployment's release is about to follow; otherwise make the Service's selector and ports match the Deployment's pods"))
		case read.Bypassed && s.Selects(service):
			found = append(found, warned("bridge", "Service "+service.Name+" is bypassed, so a change to it can stop traffic to the Deployment's pods", "remove its label "+hold.Label))
		}
	}
	return found
}
