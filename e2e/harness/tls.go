package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Certificates is a new authority and one certificate from it, good for servers and clients.
type Certificates struct {
	CAFile, CertFile, KeyFile string
	// Config trusts the authority and presents the certificate.
	Config *tls.Config
}

// NewCertificates issues a certificate for the given DNS names, or without any for 127.0.0.1.
func NewCertificates(t T, names ...string) *Certificates {
	t.Helper()
	ca, caKey := issue(t, &x509.Certificate{
		Subject: pkix.Name{CommonName: "test authority"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil, nil)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "test"}, DNSNames: names}
	if len(names) == 0 {
		template.IPAddresses = []net.IP{net.ParseIP(host)}
	}
	leaf, key := issue(t, template, ca, caKey)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	Check(t, err)

	dir := t.TempDir()
	write := func(name, kind string, der []byte) string {
		file := filepath.Join(dir, name)
		Check(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return file
	}
	roots := x509.NewCertPool()
	roots.AddCert(ca)
	return &Certificates{
		CAFile:   write("ca.pem", "CERTIFICATE", ca.Raw),
		CertFile: write("cert.pem", "CERTIFICATE", leaf.Raw),
		KeyFile:  write("key.pem", "PRIVATE KEY", keyBytes),
		Config:   &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{{Certificate: [][]byte{leaf.Raw}, PrivateKey: key}}},
	}
}

// issue signs template with a new key. Without a parent it signs itself.
func issue(t T, template, parent *x509.Certificate, parentKey *ecdsa.PrivateKey) (*x509.Certificate, *ecdsa.PrivateKey) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Check(t, err)
	if parent == nil {
		parent, parentKey = template, key
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, parent, &key.PublicKey, parentKey)
	Check(t, err)
	certificate, err := x509.ParseCertificate(der)
	Check(t, err)
	return certificate, key
}

// RedisArgs makes a server or a cluster use TLS and ask its clients for a certificate.
func (c *Certificates) RedisArgs() []string {
	return []string{
		"--tls-cert-file", c.CertFile, "--tls-key-file", c.KeyFile, "--tls-ca-cert-file", c.CAFile,
		"--tls-cluster", "yes", "--tls-replication", "yes",
	}
}

// BackendFlags lets bfproxy reach a server that was started with RedisArgs.
func (c *Certificates) BackendFlags() []string {
	return []string{"--backend-ca-file", c.CAFile, "--backend-cert-file", c.CertFile, "--backend-key-file", c.KeyFile}
}

// TryDialTLS connects to host:port with TLS.
func TryDialTLS(t T, addr string, config *tls.Config) (*Client, error) {
	conn, err := tls.DialWithDialer(&net.Dialer{Timeout: Patience}, "tcp", addr, config)
	if err != nil {
		return nil, err
	}
	return NewClient(t, conn), nil
}
