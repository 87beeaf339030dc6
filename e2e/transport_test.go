package e2e

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"testing"

	"bfproxy/e2e/harness"
)

// everyKindOfConnection needs shared, private and subscribed connections, to every node of a cluster.
const everyKindOfConnection = `
	BF.ADD a x => :1
	BF.ADD b x => :1
	BF.ADD c x => :1
	BLPOP l 0.01 => *-1
	sub: SUBSCRIBE news
	PUBLISH news one
	sub: receive => *3 $7 message $4 news $3 one
	DEL a b c => :3`

func TestTLSToTheBackend(t *testing.T) {
	t.Parallel()
	certs, named := harness.NewCertificates(t), harness.NewCertificates(t, "redis.test")
	proxyOn(t, harness.StartCluster(t, certs.RedisArgs()...).Primaries, certs.BackendFlags()...).talk(t).play(everyKindOfConnection)

	nodes := oneServer(t, named.RedisArgs()...)
	good := proxyOn(t, nodes, append(named.BackendFlags(), "--backend-server-name=redis.test", mirrorEager)...)
	good.talk(t).play(everyKindOfConnection + "\n BF.ADD f a")
	good.warmMirror(t, good.Dial(t), "f")

	for name, flags := range map[string][]string{
		"wrong name":     named.BackendFlags(),
		"wrong CA":       append(named.BackendFlags(), "--backend-server-name=redis.test", "--backend-ca-file", certs.CAFile),
		"no certificate": {"--backend-server-name=redis.test", "--backend-ca-file", named.CAFile},
	} {
		if reply, err := proxyOn(t, nodes, flags...).Dial(t).Try("BF.EXISTS", "f", "a"); !isRefusal(reply, err) {
			t.Errorf("%s: got %q", name, reply)
		}
	}
}

// servedOverTLS reports whether a client with this configuration gets an answer.
func servedOverTLS(t *testing.T, addr string, config *tls.Config) bool {
	c, err := harness.TryDialTLS(t, addr, config)
	if err != nil {
		return false
	}
	defer c.Close()
	reply, _ := c.Try("BF.EXISTS", "f", "a")
	return reply == harness.Int(0)
}

func TestTLSFromClients(t *testing.T) {
	t.Parallel()
	certs, other := harness.NewCertificates(t), harness.NewCertificates(t)
	nodes := oneServer(t)
	flags := []string{"--tls-cert-file", certs.CertFile, "--tls-key-file", certs.KeyFile}
	open, mutual := proxyOn(t, nodes, flags...), proxyOn(t, nodes, append(flags, "--tls-client-ca-file", certs.CAFile)...)
	mutual.Dial(t) // A handshake that never starts holds up nobody.

	anonymous := &tls.Config{RootCAs: certs.Config.RootCAs}
	foreign := &tls.Config{RootCAs: certs.Config.RootCAs, Certificates: other.Config.Certificates}
	for name, tc := range map[string]struct {
		addr   string
		config *tls.Config
		want   bool
	}{
		"no certificate needed": {open.Addr, anonymous, true},
		"good certificate":      {mutual.Addr, certs.Config, true},
		"no certificate":        {mutual.Addr, anonymous, false},
		"foreign certificate":   {mutual.Addr, foreign, false},
	} {
		if got := servedOverTLS(t, tc.addr, tc.config); got != tc.want {
			t.Errorf("%s: served is %v", name, got)
		}
	}
	if reply, err := open.Dial(t).Try("PING"); !isRefusal(reply, err) {
		t.Errorf("a client without TLS got %q", reply)
	}
}

func TestUnixSockets(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "sock") // A test's own directory can be too long for a socket.
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, os.RemoveAll(dir)) })
	back, front := filepath.Join(dir, "redis"), filepath.Join(dir, "proxy")
	s := proxyVia(t, "unix://"+back, oneServer(t, "--unixsocket", back), "--listen", front)
	s.talk(t).play(everyKindOfConnection)
	s.Restart() // The killed proxy left its socket file.
	s.talk(t).play(everyKindOfConnection)
}

func TestDatabaseInTheBackendURL(t *testing.T) {
	t.Parallel()
	nodes := oneServer(t)
	proxyVia(t, nodes[0].URL()+"/3", nodes).talk(t).play(`
		BF.ADD f a
		direct DBSIZE => :0
		SELECT 3
		BF.EXISTS f a => :1
		SELECT 0
		BF.EXISTS f a => :0
		RESET
		BF.EXISTS f a => :1`)
}
