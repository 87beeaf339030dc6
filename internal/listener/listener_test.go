package listener

import (
	"crypto/tls"
	"net"
	"os"
	"path/filepath"
	"testing"

	"bfproxy/e2e/harness"
	"bfproxy/internal/tlsfiles"
)

func TestOpenReplacesOnlyAnAbandonedSocket(t *testing.T) {
	dir := t.TempDir()
	socket, plain := filepath.Join(dir, "s"), filepath.Join(dir, "f")
	harness.Check(t, os.WriteFile(plain, nil, 0o600))
	first, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	harness.Check(t, err)
	for _, taken := range []string{socket, plain} {
		if _, err := Open("unix", taken); err == nil {
			t.Errorf("%s was replaced", taken)
		}
	}
	first.SetUnlinkOnClose(false)
	first.Close()
	second, err := Open("unix", socket)
	harness.Check(t, err)
	second.Close()
}

func TestReloadRenewsTheCertificateOrKeepsIt(t *testing.T) {
	old, renewed := harness.NewCertificates(t), harness.NewCertificates(t)
	certificates, err := LoadCertificates(tlsfiles.Files{Cert: old.CertFile, Key: old.KeyFile})
	harness.Check(t, err)
	l, err := tls.Listen("tcp", "127.0.0.1:0", certificates.Config())
	harness.Check(t, err)
	defer l.Close()
	expectTrustedBy := func(client *harness.Certificates) {
		t.Helper()
		go func() {
			if conn, err := l.Accept(); err == nil {
				_, _ = conn.Write([]byte("+OK\r\n")) // shakes hands; the client reports a failure
				conn.Close()
			}
		}()
		_, err := harness.TryDialTLS(t, l.Addr().String(), client.Config)
		harness.Check(t, err)
	}

	harness.Check(t, os.Rename(renewed.CertFile, old.CertFile))
	if certificates.Reload() == nil {
		t.Error("a certificate was accepted with another's key")
	}
	expectTrustedBy(old)

	harness.Check(t, os.Rename(renewed.KeyFile, old.KeyFile))
	harness.Check(t, certificates.Reload())
	expectTrustedBy(renewed)
}
