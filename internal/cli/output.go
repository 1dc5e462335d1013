package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/haldane-dev/haldane/rollout/status"
)

// format is the value of -o. It is empty for text.
type format string

func outputFlag(cmd *cobra.Command) *format {
	f := new(format)
	cmd.Flags().VarP(f, "output", "o", "print json or yaml instead of text")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp))
	return f
}

// Printer writes a value as JSON or YAML, or else has text write it.
type Printer func(w io.Writer, value any, text func(io.Writer)) error

// OutputFlag adds -o, and returns what prints in the chosen format.
func OutputFlag(cmd *cobra.Command) Printer { return outputFlag(cmd).print }

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(value string) error {
	if value != "json" && value != "yaml" {
		return errors.New("must be json or yaml")
	}
	*f = format(value)
	return nil
}

// print writes the value as JSON or YAML, or else has text write it.
func (f *format) print(w io.Writer, value any, text func(io.Writer)) error {
	var out strings.Builder
	if *f == "" {
		text(suggestLike(w, &out))
	} else if err := f.encode(&out, value); err != nil {
		return err
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (f *format) encode(out *strings.Builder, value any) error {
	var raw, escaped strings.Builder
	encoder := json.NewEncoder(&raw)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// JSON lets the controls above ASCII's first 32 stand as they are.
	for _, r := range raw.String() {
		if r != '\n' && movesTerminal(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	if *f == "json" {
		out.WriteString(escaped.String())
		return nil
	}
	text, err := yaml.JSONToYAML([]byte(escaped.String()))
	// The encoder escapes control characters, but has no way to escape those that reverse the text.
	out.WriteString(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, string(text)))
	return err
}

func movesTerminal(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// harmless keeps text that others wrote on one line, and unable to drive a terminal.
func harmless(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t' || r == '\r':
			return ' '
		case movesTerminal(r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Say writes one line that cannot drive a terminal. All text for people goes through Say or Table.
func Say(w io.Writer, layout string, args ...any) {
	_, _ = fmt.Fprintln(w, strings.TrimRight(harmless(completeCommands(w, fmt.Sprintf(layout, args...))), " "))
}

// Table writes rows in aligned columns.
func Table(w io.Writer, indent string, rows [][]string) {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = harmless(cell)
		}
		_, _ = fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush() // a Builder takes any write
	for text := range strings.Lines(aligned.String()) {
		Say(w, "%s%s", indent, text)
	}
}

// Count writes a number with its noun.
func Count[N int | int32](n N, noun string) string { return status.Count(n, noun) }
