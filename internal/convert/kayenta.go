package convert

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/haldane-dev/haldane/config/document"
	"github.com/haldane-dev/haldane/internal/convert/kayenta"
)

func convertKayentaConfig(o *object) {
	at := o.root
	// A request to run a config holds it beside its scopes.
	if inner := at.Get("canaryConfig"); inner.IsMap() {
		at = inner
	}
	var given kayenta.Config
	if !decodeKayenta(at, &given) {
		return
	}
	if o.name = given.Name; given.Judge.Name == kayenta.HaldaneJudge {
		o.readHaldaneJudge(at)
		return
	}
	template, losses := given.Template()
	for _, loss := range losses {
		field := at.Find(loss.Field)
		field.Skip()
		o.lostCheck = o.lostCheck || strings.Contains(loss.Message, "is left out") || strings.HasSuffix(loss.Field, ".groupByFields") || loss.Field == "judge.name"
		o.note(Lost, field, "%s", redact(loss.Message))
	}
	if template == nil {
		o.root.Skip()
		return
	}
	for _, metric := range template.Spec.Metrics {
		if _, err := new(query).arguments(queriesOf(metric)...); err != nil {
			o.lose(o.root, "the query of %s %v", metric.Name, err)
			return
		}
	}
	template.ObjectMeta, o.template = o.meta(templateKind, template.Name), template
	o.accountForKayenta(at)
	o.note(Changed, at.Get("metrics"), "matchers on the scope, the location and the namespace are removed, because Haldane finds each group's series by its pods")
}

func decodeKayenta(at *document.Value, into *kayenta.Config) bool {
	plain := at.Peek().(map[string]any)
	// Kayenta takes these numbers in quotes too, as Spinnaker's forms write them.
	for _, key := range []string{"groupWeights", "scoreThresholds"} {
		classifier, _ := plain["classifier"].(map[string]any)
		numbers, _ := classifier[key].(map[string]any)
		for name, value := range numbers {
			if _, quoted := value.(string); quoted {
				numbers[name] = at.Get("classifier", key, name).Number()
			}
		}
	}
	text, err := json.Marshal(plain)
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kind, _, _ := strings.Cut(mismatch.Value, " ")
		at.Find(mismatch.Field).Fail("Kayenta does not accept a %s as %s. Fix its type", kind, mismatch.Field)
		return false
	}
	if err == nil {
		err = into.CheckMetrics()
	}
	if err != nil {
		at.Fail("%v", err)
	}
	return err == nil
}

// accountForKayenta marks the fields that the translation has read, so that the others are reported.
func (o *object) accountForKayenta(config *document.Value) {
	// Kayenta's server writes the ids and the times.
	skip(config, "name", "id", "createdTimestamp", "createdTimestampIso", "updatedTimestamp", "updatedTimestampIso")
	skip(config.Get("classifier"), "groupWeights")
	skip(config.Get("classifier", "scoreThresholds"), "pass", "marginal")
	skip(config.Get("judge"), "name")
	if settings := config.Get("judge", "judgeConfigurations"); settings.IsMap() {
		settings.Fields() // none is no loss
	}
	config.Get("templates").Fields()
	for _, metric := range config.Get("metrics").Items() {
		query, comparison := metric.Get("query"), metric.Get("analysisConfigurations", "canary")
		skip(metric, "name", "groups", "scopeName")
		skip(query, "type", "serviceType", "metricName", "labelBindings", "groupByFields", "resourceType", "customInlineTemplate")
		skip(config.Get("templates"), query.Get("customFilterTemplate").Text())
		skip(comparison, "direction", "nanStrategy", "critical", "muted", "mustHaveData")
		skip(comparison.Get("outliers"), "strategy", "outlierFactor")
		skip(comparison.Get("effectSize"), "measure", "allowedIncrease", "allowedDecrease", "criticalIncrease", "criticalDecrease")
	}
	o.loseEach(config, "a Canary names the templates that it uses", "applications")
}
