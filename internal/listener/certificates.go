package listener

import (
	"crypto/tls"
	"sync/atomic"

	"bfproxy/internal/tlsfiles"
)

// Certificates is a listener's TLS set-up, which can be renewed while it serves.
type Certificates struct {
	files   tlsfiles.Files
	current atomic.Pointer[tls.Config] // nil without TLS
}

// LoadCertificates reads the files. Zero Files mean no TLS.
func LoadCertificates(files tlsfiles.Files) (*Certificates, error) {
	c := &Certificates{files: files}
	return c, c.Reload()
}

// Reload reads the files again for later handshakes. After an error the old ones stay in use.
func (c *Certificates) Reload() error {
	if c.files == (tlsfiles.Files{}) {
		return nil
	}
	config, err := c.files.Server()
	if err != nil {
		return err
	}
	c.current.Store(config)
	return nil
}

// Config follows every Reload. It is nil without TLS.
func (c *Certificates) Config() *tls.Config {
	if c.current.Load() == nil {
		return nil
	}
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		return c.current.Load(), nil
	}}
}
