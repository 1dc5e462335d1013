package page

import (
	"html/template"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/haldane-dev/haldane/judge"
	"github.com/haldane-dev/haldane/rollout"
	"github.com/haldane-dev/haldane/rollout/status"
)

// Tone is how well something goes. Each has an icon of its own shape, as well as a colour.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Bad     Tone = "bad"
	Waiting Tone = "waiting"
	Warning Tone = "warning"
	Busy    Tone = "busy"
	Idle    Tone = "idle"
)

// Mark is a state in a word or two.
type Mark struct {
	Tone  Tone
	Label string
}

// markOf covers the stages of attempts, and the outcomes of phases and jobs, which share Running and Failed.
func markOf(outcome string) Mark {
	tone := Idle
	switch outcome {
	case string(rollout.Promoted), string(rollout.Passed), string(rollout.Advanced), string(rollout.JobSucceeded):
		tone = Good
	case string(rollout.RolledBack), string(rollout.Demoting), string(rollout.Failed), string(rollout.JobTerminated):
		tone = Bad
	case string(rollout.PromotionStalled), string(rollout.DemotionStalled), string(rollout.Unproven), string(rollout.JobIgnored):
		tone = Warning
	case string(rollout.Clearing), string(rollout.Scaling), string(rollout.Verifying), string(rollout.Promoting),
		string(rollout.Running):
		tone = Busy
	}
	return Mark{tone, spaced(outcome)}
}

func verdictMark(verdict judge.Verdict) Mark {
	switch verdict {
	case judge.Pass:
		return Mark{Good, "Pass"}
	case judge.Fail:
		return Mark{Bad, "Fail"}
	case judge.Undecided:
		return Mark{Busy, "Undecided"}
	default:
		return Mark{Warning, spaced(string(verdict))}
	}
}

// spaced writes RolledBack as Rolled back.
func spaced(name string) string {
	var words []rune
	for i, r := range name {
		switch {
		case i == 0:
			words = append(words, unicode.ToUpper(r))
		case unicode.IsUpper(r):
			words = append(words, ' ', unicode.ToLower(r))
		default:
			words = append(words, r)
		}
	}
	return string(words)
}

var (
	quoted        = regexp.MustCompile("`([^`]+)`")
	quotedCommand = regexp.MustCompile("`((?:haldane|kubectl) [^`]+)`")
	plainWord     = regexp.MustCompile(`^[a-z]+[ ,]`)
)

// prose shows a message as a sentence, with its commands as code. The message may be anyone's, and stays text.
func prose(message string) template.HTML {
	if plainWord.MatchString(message) {
		message = strings.ToUpper(message[:1]) + message[1:]
	}
	message = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, message)
	text := quotedCommand.ReplaceAllString(template.HTMLEscapeString(message), `<code class="command">$1</code>`)
	return template.HTML(quoted.ReplaceAllString(text, "<code>$1</code>"))
}

// AppURL is the path of an app's page.
func AppURL(namespace, canary string) string {
	return "/apps/" + url.PathEscape(namespace) + "/" + url.PathEscape(canary)
}

func functions() template.FuncMap {
	return template.FuncMap{
		"prose": prose, "mark": markOf, "spaced": spaced, "count": status.Count[int], "image": status.ShortImage,
		"containerState": status.ContainerState,
		"anchor":         func(title string) string { return strings.ReplaceAll(strings.ToLower(title), " ", "-") },
		"iso":            func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"clock":          func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") },
	}
}
