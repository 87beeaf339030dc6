// Package tlsfiles reads the PEM files of either side of a TLS connection.
package tlsfiles

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

// Files names our own certificate and key, and the CAs that vouch for the peer.
// An empty name leaves that part out.
type Files struct{ Cert, Key, CA string }

// Client reads the files for dialling. Without a CA file, the system's CAs are trusted.
func (f Files) Client() (*tls.Config, error) {
	own, trusted, err := f.read()
	if err != nil {
		return nil, err
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, Certificates: own, RootCAs: trusted}, nil
}

// Server reads the files for listening. With a CA file, every client needs a certificate.
func (f Files) Server() (*tls.Config, error) {
	own, trusted, err := f.read()
	if err != nil {
		return nil, err
	}
	if own == nil {
		return nil, errors.New("a TLS listener needs a certificate file and a key file")
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: own, ClientCAs: trusted}
	if trusted != nil {
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	return config, nil
}

func (f Files) read() (own []tls.Certificate, trusted *x509.CertPool, err error) {
	if (f.Cert == "") != (f.Key == "") {
		return nil, nil, errors.New("a certificate file and a key file go together, and only one is set")
	}
	if f.Cert != "" {
		pair, err := tls.LoadX509KeyPair(f.Cert, f.Key)
		if err != nil {
			return nil, nil, fmt.Errorf("certificate file %q with key file %q: %w", f.Cert, f.Key, err)
		}
		own = []tls.Certificate{pair}
	}
	if f.CA != "" {
		pem, err := os.ReadFile(f.CA)
		if err != nil {
			return nil, nil, fmt.Errorf("CA file: %w", err)
		}
		trusted = x509.NewCertPool()
		if !trusted.AppendCertsFromPEM(pem) {
			return nil, nil, fmt.Errorf("CA file %q holds no PEM certificate", f.CA)
		}
	}
	return own, trusted, nil
}
