package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/pflag"

	"github.com/haldane-dev/haldane/config/credential"
	"github.com/haldane-dev/haldane/internal/api/records"
	"github.com/haldane-dev/haldane/internal/api/wire"
)

// TokenVariable is the environment variable that may hold the token.
const TokenVariable = "HALDANE_API_TOKEN"

const (
	shortestToken = 16
	maxRecords    = 10_000
	maxBytes      = 256 << 20
)

// Options are the API's flags, the same in haldane serve and in the daemon.
type Options struct {
	Listen         string
	TokenFile      string
	AllowAnonymous bool
	TLSCertFile    string
	TLSKeyFile     string
	Retention      time.Duration
	MaxRunning     int
}

// AddFlags adds the flags, and sets the defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Listen, "listen", "127.0.0.1:8090", "`ADDRESS` of the API and the console; port 0 picks a free one. An address "+
		"other than loopback needs a token, or --allow-anonymous")
	flags.StringVar(&o.TokenFile, "token-file", "", "`FILE` with the token that callers of the API must send; by default $"+TokenVariable)
	flags.BoolVar(&o.AllowAnonymous, "allow-anonymous", false, "Let anyone who can reach the API use it, for clients that cannot send a token")
	flags.StringVar(&o.TLSCertFile, "tls-cert-file", "", "PEM `FILE` of a certificate, with which the API and the console are served over TLS")
	flags.StringVar(&o.TLSKeyFile, "tls-key-file", "", "PEM `FILE` of that certificate's key")
	flags.DurationVar(&o.Retention, "retention", 7*24*time.Hour, "How long the API keeps an analysis after it ends")
	flags.IntVar(&o.MaxRunning, "max-running", 100, "How many of the API's analyses may run at once")
}

// Limits are those of the store.
func (o *Options) Limits() records.Limits {
	return records.Limits{Records: maxRecords, Bytes: maxBytes, Running: o.MaxRunning}
}

// Listener is the API's socket, with who may use it.
type Listener struct {
	net.Listener
	scheme    string
	guard     guard
	retention time.Duration
}

// Open checks the options and, only then, listens.
func (o *Options) Open() (*Listener, error) {
	switch {
	case o.Retention < time.Second:
		return nil, errors.New("--retention: must be at least 1s, such as 72h")
	case o.MaxRunning < 1:
		return nil, errors.New("--max-running: must be at least 1")
	}
	g, err := o.guard()
	if err != nil {
		return nil, err
	}
	secured, err := o.tlsConfig()
	if err != nil {
		return nil, err
	}
	socket, err := net.Listen("tcp", o.Listen)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	l := &Listener{Listener: socket, scheme: "http", guard: g, retention: o.Retention}
	if secured != nil {
		l.Listener, l.scheme = tls.NewListener(socket, secured), "https"
	}
	return l, nil
}

func (o *Options) guard() (guard, error) {
	host, _, err := net.SplitHostPort(o.Listen)
	if err != nil {
		return guard{}, fmt.Errorf("--listen %q: specify a host and a port, such as 127.0.0.1:8090", o.Listen)
	}
	token, err := o.token()
	switch {
	case err != nil:
		return guard{}, err
	case token != "" && o.AllowAnonymous:
		return guard{}, fmt.Errorf("--allow-anonymous cannot be used with a token: remove the flag, or remove --token-file and $%s", TokenVariable)
	case token == "" && !o.AllowAnonymous && !wire.IsLoopback(host):
		return guard{}, fmt.Errorf("--listen %s is not a loopback address, so anyone who can reach it could query your metrics: set $%s "+
			"or --token-file, or use --allow-anonymous for clients that cannot send a token", o.Listen, TokenVariable)
	}
	return guard{token: token, localOnly: token == "" && !o.AllowAnonymous}, nil
}

func (o *Options) token() (string, error) {
	token, source := os.Getenv(TokenVariable), "$"+TokenVariable
	if o.TokenFile != "" {
		text, err := credential.FromFile(o.TokenFile).Read(context.Background())
		if err != nil {
			return "", fmt.Errorf("--token-file %s: %w", o.TokenFile, err)
		}
		token, source = text, "--token-file"
	} else if token == "" {
		return "", nil
	}
	token = strings.TrimSpace(strings.TrimPrefix(token, "\uFEFF"))
	if len(token) < shortestToken || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return "", fmt.Errorf("%s: the token must be one word of at least %d ASCII characters: make one with `openssl rand -hex 32`", source, shortestToken)
	}
	return token, nil
}
