package kayenta

import (
	"net/http"
	"slices"
	"strings"

	"github.com/haldane-dev/haldane/internal/api/wire"
	"github.com/haldane-dev/haldane/providers"
)

// storageAccount is the one place where configs and results are kept, whichever account a caller names.
const storageAccount = "haldane"

func (s *Service) credentials(*http.Request) (any, error) {
	type account struct {
		Name           string   `json:"name"`
		Type           string   `json:"type"`
		SupportedTypes []string `json:"supportedTypes"`
		Locations      []string `json:"locations"`
		Recommended    []string `json:"recommendedLocations"`
	}
	none := []string{}
	var accounts []account
	for _, name := range s.metricsAccounts() {
		accounts = append(accounts, account{name, "prometheus", []string{"METRICS_STORE"}, none, none})
	}
	return append(accounts, account{storageAccount, "haldane", []string{"CONFIGURATION_STORE", "OBJECT_STORE"}, none, none}), nil
}

// metricsAccounts are the providers that read PromQL, and are not kept to some namespaces.
func (s *Service) metricsAccounts() []string {
	return slices.DeleteFunc(s.Providers.Names(), func(name string) bool {
		_, err := s.Providers.Plan(providers.Query{Provider: name, Kind: providers.Verbatim})
		return err != nil
	})
}

// providerOf maps a metrics account to a provider. With only one, any other name means it, so that pipelines need no edit.
func (s *Service) providerOf(account string) (string, error) {
	switch usable := s.metricsAccounts(); {
	case len(usable) == 0:
		return "", wire.Invalid("the server has no PromQL metrics store that every caller may use: start it with --prometheus URL")
	case account == "" || slices.Contains(usable, account):
		if _, err := s.Providers.Plan(providers.Query{Provider: account, Kind: providers.Verbatim}); err == nil {
			return account, nil
		}
	case len(usable) == 1 && !slices.Contains(s.Providers.Names(), account):
		return usable[0], nil
	}
	return "", wire.Invalid("metricsAccountName: %.80q is not a provider that can be used here: use one of %s", account, strings.Join(s.metricsAccounts(), ", "))
}
