package verify

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/haldane-dev/haldane/judge"
)

// markupPattern is what Markdown, or a code host's dialect of it, could take for more than text.
var markupPattern = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&#$@!]")

// oneLine keeps labels and a store's messages from forging a line, or driving a terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, text)
}

func (o *outcome) groups() string {
	text := "{" + o.Canary + "}"
	if o.Control != "" {
		text += " vs {" + o.Control + "}"
	}
	if o.ControlOffset > 0 {
		text += " " + span(time.Duration(o.ControlOffset)) + " earlier"
	}
	if o.Main != "" {
		text += " with main {" + o.Main + "}"
	}
	return text
}

func (o *outcome) scope() string {
	if o.Steps == 0 {
		return fmt.Sprintf("No step of %s was judged.", o.groups())
	}
	return fmt.Sprintf("Judged %s, from %s to %s, in steps of %s.", o.groups(), rfc3339(o.From), rfc3339(o.To), span(time.Duration(o.Step)))
}

func finding(m judge.MetricResult) string {
	sentence := strings.TrimPrefix(m.Sentence, m.Name+": ")
	if m.Advisory {
		sentence += " (advisory)"
	}
	return sentence
}

func asText(o *outcome) ([]byte, error) {
	var out bytes.Buffer
	line := func(format string, args ...any) { out.WriteString(oneLine(fmt.Sprintf(format, args...)) + "\n") }
	line("%s (%s): %s", strings.ToUpper(string(o.Verdict)), o.Reason, o.Summary)
	for _, m := range o.Metrics {
		line("  %-12s  %s: %s", m.Verdict, m.Name, finding(m))
	}
	if traffic := o.traffic(); traffic != "" {
		line("  %-12s  %s", "requests", traffic)
	}
	for _, warning := range o.Warnings {
		line("  %-12s  %s", "warning", warning)
	}
	line("%s", o.scope())
	return out.Bytes(), nil
}

func asMarkdown(o *outcome) ([]byte, error) {
	var out bytes.Buffer
	text := func(s string) string { return markupPattern.ReplaceAllString(oneLine(s), `\$0`) }
	fmt.Fprintf(&out, "### Canary analysis: %s\n\n**%s:** %s\n\n", o.Verdict, o.Reason, text(o.Summary))
	if len(o.Metrics) > 0 {
		out.WriteString("| metric | verdict | evidence |\n|---|---|---|\n")
		for _, m := range o.Metrics {
			fmt.Fprintf(&out, "| %s | %s | %s |\n", text(m.Name), m.Verdict, text(finding(m)))
		}
		out.WriteString("\n")
	}
	if traffic := o.traffic(); traffic != "" {
		out.WriteString("Requests: " + text(traffic) + ".\n\n")
	}
	for _, warning := range o.Warnings {
		fmt.Fprintf(&out, "> **Warning:** %s\n\n", text(warning))
	}
	out.WriteString(text(o.scope()) + "\n")
	return out.Bytes(), nil
}
