package check

import (
	"io"
	"strings"

	"github.com/haldane-dev/haldane/internal/cli"
)

type level string

const (
	levelOK      level = "ok"
	levelWarning level = "warning"
	levelError   level = "error"
	// levelSkipped is for a check that could not be made, which says nothing either way.
	levelSkipped level = "skipped"
)

type finding struct {
	Subject string `json:"subject"`
	Check   string `json:"check"`
	Level   level  `json:"level"`
	Message string `json:"message"`
	// Cure is set for every level but ok.
	Cure string `json:"cure,omitempty"`
}

func passed(check, message string) finding {
	return finding{Check: check, Level: levelOK, Message: message}
}

func warned(check, message, cure string) finding {
	return finding{Check: check, Level: levelWarning, Message: message, Cure: cure}
}

func failed(check, message, cure string) finding {
	return finding{Check: check, Level: levelError, Message: message, Cure: cure}
}

func skipped(check, message, cure string) finding {
	return finding{Check: check, Level: levelSkipped, Message: message, Cure: cure}
}

// unchecked is for a request that the API server did not answer.
func unchecked(check string, err error) finding {
	return skipped(check, err.Error(), "try again, or ask someone who has that permission to run this check")
}

// refused takes a sentence that ends, after a semicolon, in its own cure.
func refused(check, sentence, otherwise string) finding {
	if message, cure, found := strings.Cut(sentence, "; "); found {
		return failed(check, message, cure)
	}
	return failed(check, sentence, otherwise)
}

type report struct {
	Errors   int       `json:"errors"`
	Warnings int       `json:"warnings"`
	Skipped  int       `json:"skipped"`
	Findings []finding `json:"findings"`
	hint     string
}

func (r *report) add(subject string, findings ...finding) {
	counts := map[level]*int{levelError: &r.Errors, levelWarning: &r.Warnings, levelSkipped: &r.Skipped, levelOK: new(int)}
	for _, f := range findings {
		f.Subject = subject
		r.Findings = append(r.Findings, f)
		*counts[f.Level]++
	}
}

func (r report) write(w io.Writer) {
	width := 0
	for _, f := range r.Findings {
		width = max(width, len(f.Check))
	}
	for i, f := range r.Findings {
		if i == 0 || f.Subject != r.Findings[i-1].Subject {
			cli.Say(w, "%s", f.Subject)
		}
		cli.Say(w, "  %-7s  %-*s  %s", f.Level, width, f.Check, f.Message)
		if f.Cure != "" {
			cli.Say(w, "  %-7s  %-*s  To do: %s", "", width, "", f.Cure)
		}
	}
	cli.Say(w, "")
	if r.hint != "" {
		cli.Say(w, "%s", r.hint)
	}
	cli.Say(w, "%s, %s, %d skipped", cli.Count(r.Errors, "error"), cli.Count(r.Warnings, "warning"), r.Skipped)
}
