package notify

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

type object = map[string]any

const linkLabel = "Open in Haldane"

// paragraphs are the message, the judge's sentence unless that quotes it already, and what else is known.
func (e Event) paragraphs() []string {
	texts := []string{cmp.Or(e.Message, e.Reason)}
	if e.Sentence != "" && !strings.Contains(e.Message, e.Sentence) {
		texts = append(texts, "Analysis: "+e.Sentence)
	}
	if e.Undo != "" && !strings.HasSuffix(e.Message, e.Undo) {
		texts = append(texts, "To undo it, run: "+e.Undo)
	}
	if e.Contributors != "" {
		texts = append(texts, e.Contributors)
	}
	if e.Changes != "" {
		texts = append(texts, "Changed: "+e.Changes)
	}
	if e.Details != "" {
		texts = append(texts, "For the details, and any saved log, run: "+e.Details)
	}
	return texts
}

func (e Event) facts() string {
	facts := slices.Concat([]string{e.Rollout, e.Phase, e.Reason}, e.Images)
	return strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), " · ")
}

// oneLine drops what could fake a line of our own, or turn the text around.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, text)
}

// Slack's limits on a block's text.
const (
	slackHeader  = 150
	slackSection = 3000
	slackContext = 2000
)

// slackText escapes the three characters that begin mentions and links, and keeps within a limit.
func slackText(text string, most int) string {
	escaped := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(oneLine(text))
	return clip(escaped, most)
}

// slack is a message for an incoming webhook. Only the link, which holds no user's text but names, is markup.
func slack(e Event) object {
	plain := func(text string, most int) object {
		return object{"type": "plain_text", "text": slackText(text, most), "emoji": false}
	}
	blocks := []object{{"type": "header", "text": plain(e.title(), slackHeader)}}
	for _, text := range e.paragraphs() {
		blocks = append(blocks, object{"type": "section", "text": plain(text, slackSection)})
	}
	context := []object{plain(e.facts(), slackContext)}
	if e.Link != "" {
		context = append(context, object{"type": "mrkdwn", "verbatim": true, "text": "<" + slackText(e.Link, slackContext) + "|" + linkLabel + ">"})
	}
	return object{
		"text": slackText(e.title(), slackSection), "mrkdwn": false, "unfurl_links": false, "unfurl_media": false,
		"blocks": append(blocks, object{"type": "context", "elements": context}),
	}
}

// teams is an Adaptive Card for a workflow's webhook. It uses TextRuns, since a TextBlock or a fact is read as Markdown.
func teams(e Event) object {
	line := func(text string, run object) object {
		// Even a TextRun expands {{DATE(…)}} and {{TIME(…)}}.
		run["type"], run["text"] = "TextRun", strings.NewReplacer("{DATE(", "{ DATE(", "{TIME(", "{ TIME(").Replace(oneLine(text))
		return object{"type": "RichTextBlock", "inlines": []object{run}}
	}
	colour := cmp.Or(map[Kind]string{
		Promoted: "good", Waiting: "warning", Bypassed: "warning", RolledBack: "attention", Stalled: "attention", Blocked: "attention",
		WouldRollBack: "attention",
	}[e.Kind], "default")
	body := []object{line(e.title(), object{"size": "medium", "weight": "bolder", "color": colour})}
	for _, text := range e.paragraphs() {
		body = append(body, line(text, object{}))
	}
	card := object{
		"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2",
		"body": append(body, line(e.facts(), object{"size": "small", "isSubtle": true})), "msteams": object{"width": "Full"},
	}
	if e.Link != "" {
		card["actions"] = []object{{"type": "Action.OpenUrl", "title": linkLabel, "url": e.Link}}
	}
	return object{"type": "message", "attachments": []object{{"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": nil, "content": card}}}
}
