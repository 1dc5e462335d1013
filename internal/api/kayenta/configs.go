package kayenta

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/haldane-dev/haldane/internal/api/records"
	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/internal/convert/kayenta"
)

const maxNameBytes = 255

var namePattern = regexp.MustCompile(`^[A-Za-z0-9_,-]+$`)

// document is a config as it was sent. Fields that Haldane does not read are kept, for Spinnaker's editor.
type document map[string]json.RawMessage

func (d document) parse() (*kayenta.Config, error) {
	text, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}
	var config kayenta.Config
	if err := wire.Decode(text, &config); err != nil {
		return nil, err
	}
	if err := config.CheckMetrics(); err != nil {
		return nil, wire.Invalid("%w", err)
	}
	return &config, nil
}

func (d document) set(field string, value any) {
	d[field], _ = json.Marshal(value) // only strings, numbers and times are set
}

// configSummary is an entry in the list of configs. Argo insists on these types.
type configSummary struct {
	ID            string    `json:"id"`
	Name          string    `json:"name"`
	Applications  []string  `json:"applications"`
	UpdatedMillis int64     `json:"updatedTimestamp"`
	Updated       time.Time `json:"updatedTimestampIso"`
}

func configKey(id string) records.Key { return records.Key{Kind: configKind, ID: id} }

func (s *Service) configs(applications []string) []configSummary {
	all := []configSummary{}
	for _, head := range s.Store.List(configKind) {
		var summary configSummary
		wanted := func(name string) bool { return slices.Contains(summary.Applications, name) }
		if json.Unmarshal(head.Summary, &summary) == nil && (len(applications) == 0 || slices.ContainsFunc(applications, wanted)) {
			all = append(all, summary)
		}
	}
	return all
}

func (s *Service) listConfigs(r *http.Request) (any, error) {
	return s.configs(slices.DeleteFunc(r.URL.Query()["application"], func(name string) bool { return name == "" })), nil
}

func (s *Service) loadConfig(ctx context.Context, id string) (d document, head records.Head, err error) {
	head, err = s.Store.Get(ctx, configKey(id), &d)
	return d, head, wire.Missing(err, "canary config", id)
}

func (s *Service) getConfig(r *http.Request) (any, error) {
	d, _, err := s.loadConfig(r.Context(), r.PathValue("id"))
	return d, err
}

func readConfig(r *http.Request) (d document, config *kayenta.Config, err error) {
	if err := wire.Read(r, &d); err != nil {
		return nil, nil, err
	}
	switch config, err = d.parse(); {
	case err != nil:
	case len(config.Name) > maxNameBytes || !namePattern.MatchString(config.Name):
		err = wire.Invalid("name: give the config a name of at most %d letters, digits, - and _", maxNameBytes)
	case len(config.Applications) == 0:
		err = wire.Invalid("applications: list at least one")
	}
	return d, config, err
}

func (s *Service) createConfig(r *http.Request) (any, error) {
	d, config, err := readConfig(r)
	if err != nil {
		return nil, err
	}
	id, created := cmp.Or(config.ID, uuid.NewString()), s.now()
	if !records.ValidID(id) {
		return nil, wire.Invalid("id: must be at most 128 letters, digits, - and _; leave it out to have one generated")
	}
	d.set("createdTimestamp", created.UnixMilli())
	d.set("createdTimestampIso", created)
	reply, err := s.saveConfig(r.Context(), records.Head{Key: configKey(id), Permanent: true}, d, config)
	if errors.Is(err, records.ErrConflict) {
		err = wire.Invalid("the canary config %q exists already: use PUT to change it", id)
	}
	return reply, err
}

func (s *Service) updateConfig(r *http.Request) (any, error) {
	d, config, err := readConfig(r)
	if err != nil {
		return nil, err
	}
	before, head, err := s.loadConfig(r.Context(), r.PathValue("id"))
	if err != nil && wire.StatusOf(err) == http.StatusNotFound {
		err = wire.Invalid("%w; use POST to create it", err) // Kayenta's status
	}
	if err != nil {
		return nil, err
	}
	d["createdTimestamp"], d["createdTimestampIso"] = before["createdTimestamp"], before["createdTimestampIso"]
	return s.saveConfig(r.Context(), head, d, config)
}

func (s *Service) saveConfig(ctx context.Context, head records.Head, d document, config *kayenta.Config) (any, error) {
	// Argo picks a config by its name, and would take either of two.
	for _, other := range s.configs(config.Applications) {
		if other.Name == config.Name && other.ID != head.ID {
			return nil, wire.Invalid("the canary config %q has that name already, in one of the same applications: change it with PUT, or use another name", other.ID)
		}
	}
	updated := s.now()
	d.set("id", head.ID)
	d.set("updatedTimestamp", updated.UnixMilli())
	d.set("updatedTimestampIso", updated)
	_, err := s.Store.Put(ctx, head, configSummary{head.ID, config.Name, config.Applications, updated.UnixMilli(), updated}, d)
	return map[string]string{"canaryConfigId": head.ID}, err
}

func (s *Service) deleteConfig(r *http.Request) (any, error) {
	_, head, err := s.loadConfig(r.Context(), r.PathValue("id"))
	if err == nil || errors.Is(err, records.ErrUnreadable) {
		err = s.Store.Delete(r.Context(), head)
	}
	return wire.Reply{Status: http.StatusNoContent}, err
}
