package server

import (
	"crypto/tls"
	"errors"
	"fmt"
)

// tlsConfig is nil without the flags. The files are read for each handshake, so a renewed certificate needs no restart.
func (o *Options) tlsConfig() (*tls.Config, error) {
	if (o.TLSCertFile == "") != (o.TLSKeyFile == "") {
		return nil, errors.New("--tls-cert-file and --tls-key-file: set both, or neither")
	} else if o.TLSCertFile == "" {
		return nil, nil
	}
	load := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(o.TLSCertFile, o.TLSKeyFile)
		return &pair, err
	}
	if _, err := load(nil); err != nil {
		return nil, fmt.Errorf("--tls-cert-file and --tls-key-file: %w", err)
	}
	return &tls.Config{GetCertificate: load}, nil
}
