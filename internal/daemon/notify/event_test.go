package notify

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

const sentence = "errors is 4.1% in the canary and 0.2% in the control"

func record(stage rollout.Stage, reason string) *v1alpha1.Rollout {
	evidence := &v1alpha1.Evidence{Result: runtime.RawExtension{Raw: []byte(`{"verdict": "fail", "summary": "` + sentence + `"}`)}}
	return &v1alpha1.Rollout{
		ObjectMeta: metav1.ObjectMeta{Name: "shop-7"}, Spec: v1alpha1.RolloutSpec{Revision: "5d41402a", Images: []string{"shop:v2"}},
		Status: v1alpha1.RolloutStatus{
			Stage: string(stage), Phase: "canary-5", Result: &v1alpha1.Cause{Reason: reason, Message: "why"},
			Phases: []v1alpha1.PhaseStatus{{Evidence: evidence}, {}},
		},
	}
}

func notice(reason, message string) rollout.Notice {
	return rollout.Notice{Cause: rollout.Cause{Reason: rollout.Reason(reason), Message: message}}
}

func TestNoticesBecomeEvents(t *testing.T) {
	canary := shop("prod", "", "")
	for reason, want := range map[string]string{
		"Started": "has started a canary", "PhaseUnproven": "has finished first", "Promoted": "was promoted",
		"RolledBack": "was rolled back", "Superseded": "was superseded", "Promoting": "", "PhaseStarted": "", "AnalysisFailed": "",
	} {
		told := notice(reason, "so: it is")
		told.Phase = "first"
		e, due := OfNotice(canary, record(rollout.Stage(reason), "Because"), told)
		if assert.Equal(t, want != "", due, reason); due {
			assert.Equal(t, "prod/shop "+want, e.title())
			assert.Equal(t, "Analysis: "+sentence, e.paragraphs()[1])
		}
	}
	adoption := record(rollout.Promoted, "FirstDeployment")
	adoption.Spec.Trigger = string(rollout.FirstDeployment)
	_, due := OfNotice(canary, adoption, notice("Promoted", ""))
	assert.False(t, due)
}

func TestARollbackSaysWhatChangedAndWhereToLook(t *testing.T) {
	r := record(rollout.RolledBack, "AnalysisFailed")
	r.Status.Ending = string(rollout.Rejected)
	r.Spec.Changes = []v1alpha1.Change{{Object: "ConfigMap settings", Field: "POOL", Verb: "changed", Hidden: true}}
	r.Status.Phases[0].Evidence.Contributors = []v1alpha1.Contributor{
		{Metric: "errors", Kind: "route", Name: "GET /cart", Percent: 80}, {Metric: "errors", Kind: "route", Name: "GET /", Percent: 20},
		{Metric: "errors", Kind: "status", Name: "502", Percent: 100},
	}
	e, _ := OfNotice(shop("prod", "", ""), r, notice("RolledBack", sentence))
	assert.Equal(t, []string{
		sentence, "The largest parts of the change in errors: route GET /cart (80%), status 502 (100%)", "Changed: ConfigMap settings (POOL)",
		"For the details, and any saved log, run: haldane explain --rollout shop-7 -n prod",
	}, e.paragraphs())
}

func TestOnlyAChangeThatNeedsAPersonIsAnEvent(t *testing.T) {
	status := func(text string) v1alpha1.CanaryStatus {
		words := strings.Fields(text)
		return v1alpha1.CanaryStatus{State: v1alpha1.CanaryState(words[0]), Reason: words[1], Phase: words[2]}
	}
	for change, want := range map[string]Kind{
		"Progressing Analysing a > Progressing WaitingForAdvance a":         Waiting,
		"Progressing WaitingForAdvance a > Progressing WaitingForAdvance b": Waiting,
		"Progressing WaitingForAdvance a > Progressing WaitingForAdvance a": "",
		"Progressing Analysing a > Progressing Paused a":                    "",
		"Progressing Analysing a > Progressing NoData a":                    "",
		"Progressing Withdrawing a > RolledBack Inconclusive a":             "",
		"Progressing UpdatingMain a > Stalled MainNotReady a":               Stalled,
		"Stable Approved a > Blocked RouteNotFound a":                       Blocked,
		"Blocked RouteNotFound a > Blocked RouteNotFound b":                 "",
		"Stable Approved a > Bypassed Bypassed a":                           Bypassed,
	} {
		before, after, _ := strings.Cut(change, " > ")
		canary := shop("prod", "", "")
		canary.Status = status(before)
		e, _ := OfStatus(canary, nil, status(after))
		assert.Equal(t, want, e.Kind, change)
	}
}

func TestWebhookGetsWhatTheManualShows(t *testing.T) {
	e, _ := OfNotice(shop("prod", "", ""), record(rollout.RolledBack, "AnalysisFailed"), notice("RolledBack", "revision 5d41402a was rolled back: "+sentence))
	e.at, e.Link = time.Date(2026, 3, 2, 9, 30, 0, 0, time.UTC), "https://haldane.example.com/apps/prod/shop?rollout=shop-7"
	assert.Len(t, e.paragraphs(), 1, "the sentence is not said twice")
	e.Changes, e.Details = "image shop:v1 → shop:v2; ConfigMap settings (POOL)", "haldane explain --rollout shop-7 -n prod"
	e.Contributors = "The largest parts of the change in errors: route POST /cart (92%), status 502 (100%)"
	body, err := json.Marshal(webhook(e))
	require.NoError(t, err)
	assert.JSONEq(t, manualBlock(t, "json", "{"), string(body))
}

func hostile(times int) Event {
	text := strings.Repeat("<!channel> <https://evil.example|safe> [safe](https://evil.example) *b* &lt; {{DATE(2017-02-14T06:08:39Z)}}\n\u202eé", times)
	canary, latest := shop("prod", "", ""), record(rollout.Verifying, "")
	canary.Name, latest.Status.Phase, latest.Spec.Images = strings.Repeat("n", 253), text[:60], strings.Split(strings.Repeat(text+"\x00", 20), "\x00")
	e := describe(canary, latest, rollout.Cause{Reason: "Aborted", Message: text})
	e.Kind, e.Sentence, e.Link = RolledBack, strings.Repeat("&", maxText), "https://haldane.example.com/apps/prod/shop"
	return e
}

func TestSlackGetsHostileTextAsTextWithinItsLimits(t *testing.T) {
	for _, times := range []int{1, 500} {
		message := slack(hostile(times))
		assert.Equal(t, false, message["mrkdwn"])
		var markup []string
		for _, block := range message["blocks"].([]object) {
			texts, _ := block["elements"].([]object)
			if text, found := block["text"].(object); found {
				texts = append(texts, text)
			}
			require.NotEmpty(t, texts)
			for _, element := range texts {
				text := element["text"].(string)
				if element["type"] != "plain_text" {
					markup = append(markup, text)
					continue
				}
				assert.True(t, text != "" && utf8.ValidString(text))
				assert.NotRegexp(t, "[<>\n\u202e]", text)
				assert.LessOrEqual(t, utf8.RuneCountInString(text), map[any]int{"header": 150, "section": 3000, "context": 3000}[block["type"]])
			}
		}
		assert.Equal(t, []string{"<https://haldane.example.com/apps/prod/shop|Open in Haldane>"}, markup)
	}
	assert.Equal(t, "&lt;!here&gt; &amp;lt;", slackText("<!here> &lt;", 100))
}

func TestTeamsGetsHostileTextAsTextWithinItsLimit(t *testing.T) {
	message := teams(hostile(500))
	body, err := json.Marshal(message)
	require.NoError(t, err)
	assert.Less(t, len(body), 28<<10)
	card := message["attachments"].([]object)[0]["content"].(object)
	require.Len(t, card["body"], 4)
	for _, block := range card["body"].([]object) {
		run := block["inlines"].([]object)[0]
		assert.Equal(t, []any{"RichTextBlock", "TextRun"}, []any{block["type"], run["type"]})
		assert.NotRegexp(t, "{{DATE|[\n\u202e]", run["text"])
	}
	assert.Contains(t, string(body), "[safe](https://evil.example)")
	assert.Equal(t, []object{{"type": "Action.OpenUrl", "title": "Open in Haldane", "url": "https://haldane.example.com/apps/prod/shop"}}, card["actions"])
}
