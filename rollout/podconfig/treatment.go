package podconfig

// Treatment says what becomes of a ConfigMap that is changed with no new pod template.
type Treatment string

// The treatments. With all but Untracked, a change that comes with a template is part of its release.
const (
	Judged    Treatment = "Judged"
	Untracked Treatment = "Untracked"
	Refreshed Treatment = "Refreshed"
	Shared    Treatment = "Shared"
	Unjudged  Treatment = "Unjudged"
)

// Treat decides by how the pods use the ConfigMap. judged says that the Canary has an analysis.
func (u Uses) Treat(name string, object Object, judged bool) Treatment {
	switch {
	case object.Digest == Live:
		return Untracked
	case u.refreshes(name):
		return Refreshed
	case object.Shared:
		return Shared
	case !judged:
		return Unjudged
	}
	return Judged
}

// Explain puts it in a sentence.
func (t Treatment) Explain(name string) string {
	const withTemplate = " gets a canary only together with a new pod template; otherwise a change reaches main immediately, because "
	return "ConfigMap " + name + map[Treatment]string{
		Judged:    " gets a canary when it changes, with or without a new pod template",
		Untracked: " never gets a canary, because a controller owns it or its " + TrackKey + " is false",
		Refreshed: " is mounted as a directory, so every change reaches the files of main's running pods; together with a new pod template, it also gets a canary",
		Shared:    withTemplate + "another workload uses it",
		Unjudged:  withTemplate + "the Canary has no analysis",
	}[t]
}
