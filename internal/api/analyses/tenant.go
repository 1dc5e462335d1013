package analyses

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/haldane-dev/haldane/internal/api/records"
	"github.com/haldane-dev/haldane/internal/api/wire"
)

// Limits on one namespace's token, which leave room for the others.
const (
	maxTenantRunning = 25
	maxTenantStored  = 1000
)

// namespaceFor is the namespace that a caller may have analysed.
func namespaceFor(ctx context.Context, asked string) (string, error) {
	tenant := wire.TenantOf(ctx)
	if tenant != "" && cmp.Or(asked, tenant) != tenant {
		return "", wire.Errorf(http.StatusForbidden, "namespace: is %.80q, but the token is for %s", asked, tenant)
	}
	return cmp.Or(asked, tenant), nil
}

func (a Brief) hiddenFrom(tenant string) bool { return tenant != "" && a.Tenant != tenant }

// read treats another tenant's analysis as one that does not exist.
func (s *Service) read(ctx context.Context, id string) (a Analysis, head records.Head, err error) {
	if head, err = s.store.Get(ctx, key(id), &a); err == nil && a.hiddenFrom(wire.TenantOf(ctx)) {
		return Analysis{}, records.Head{}, records.ErrNotFound
	}
	return a, head, err
}

func (s *Service) listFor(tenant string) []Brief {
	return slices.DeleteFunc(s.List(), func(a Brief) bool { return a.hiddenFrom(tenant) })
}

func (s *Service) checkShare(tenant string) error {
	if tenant == "" {
		return nil
	}
	own := s.listFor(tenant)
	if len(own) >= maxTenantStored || len(slices.DeleteFunc(own, func(a Brief) bool { return a.State != Running })) >= maxTenantRunning {
		return wire.Errorf(http.StatusTooManyRequests, "a namespace's token may have %d analyses running and %d stored: wait for one to end or to expire",
			maxTenantRunning, maxTenantStored)
	}
	return nil
}
