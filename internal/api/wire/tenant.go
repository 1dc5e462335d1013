package wire

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
)

type tenantKey struct{}

// TenantToken is the token of one namespace. Only whoever has the API's own can make it.
func TenantToken(token, namespace string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(namespace))
	return fmt.Sprintf("%s.%x", namespace, mac.Sum(nil))
}

// WithTenant marks a request as made with a namespace's token.
func WithTenant(ctx context.Context, namespace string) context.Context {
	return context.WithValue(ctx, tenantKey{}, namespace)
}

// TenantOf is empty for any other caller, who may use all of the API.
func TenantOf(ctx context.Context) string {
	namespace, _ := ctx.Value(tenantKey{}).(string)
	return namespace
}
