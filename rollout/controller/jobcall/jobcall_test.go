package jobcall

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyWhatLiesBelowAnAllowedURLIsAllowed(t *testing.T) {
	c, err := New([]string{"https://ci.example.com/hooks", "http://tests.example.com:8080"})
	require.NoError(t, err)
	for address, want := range map[string]bool{
		"https://ci.example.com/hooks":              true,
		"https://CI.example.com/hooks/a?b=c":        true,
		"http://tests.example.com:8080/any":         true,
		"http://tests.example.com/any":              false,
		"http://ci.example.com/hooks":               false,
		"https://ci.example.com/hooks-admin":        false,
		"https://ci.example.com/hooks/../admin":     false,
		"https://ci.example.com/hooks/%2e%2e/admin": false,
		"https://ci.example.com.example.org/hooks":  false,
		"https://ci.example.com@example.org/hooks":  false,
	} {
		assert.Equal(t, want, c.Allows("shop", address), address)
	}
	assert.False(t, Caller{}.Allows("shop", "https://ci.example.com/hooks"))
	_, err = New([]string{"ci.example.com"})
	assert.ErrorContains(t, err, "must be an http or https URL")
}

func TestAURLCanBeKeptToOneNamespace(t *testing.T) {
	c, err := New([]string{"bank=https://ci.example.com/bank", "https://ci.example.com/team=all"})
	require.NoError(t, err)
	assert.True(t, c.Allows("bank", "https://ci.example.com/bank/smoke"))
	assert.True(t, c.Allows("bank", "https://ci.example.com/team=all"))
	assert.False(t, c.Allows("shop", "https://ci.example.com/bank/smoke"))
}

func TestOnlyA2xxIsASuccess(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/ok":
			assert.Equal(t, "run-1", r.Header.Get("Haldane-Run"))
		case "/moved":
			http.Redirect(w, r, "/ok", http.StatusTemporaryRedirect)
		default:
			http.Error(w, "swordfish", http.StatusForbidden)
		}
	}))
	c, err := New([]string{server.URL})
	require.NoError(t, err)
	call := func(path string) error { return c.Call(t.Context(), "shop", server.URL+path, "run-1", struct{}{}) }

	assert.NoError(t, call("/ok"))
	assert.EqualError(t, call("/moved"), "its webhook responded with 307 Temporary Redirect")
	assert.EqualError(t, call("/swordfish"), "its webhook responded with 403 Forbidden")
	server.Close()
	err = call("/swordfish")
	require.ErrorContains(t, err, "could not be reached")
	assert.NotContains(t, err.Error(), "swordfish")
}
