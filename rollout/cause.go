package rollout

import "strings"

// Cause says why the attempt waits or, once it is over, why it ended.
func (s State) Cause() Cause {
	switch {
	case !s.Stage.Active():
		return s.Result
	case s.Wait.Reason == "":
		return Because(Reason(s.Stage), "the rollout is in progress")
	}
	return s.Wait.Cause
}

// Clip bounds others' text before it enters a status.
func Clip(text string) string { return ClipTo(text, 400) }

// ClipTo cuts text to so many bytes, and marks the cut.
func ClipTo(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
