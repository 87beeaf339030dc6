//go:build clients

// Package clients runs unmodified client libraries through the proxy. Start it
// with `make test-clients`, which builds the programs in the folders beside this file.
//
// Each program takes MODE (standalone or cluster), PORT and PASSWORD, finds an
// empty server, leaves "alice" in the filter "seen", and fails on a wrong answer.
package clients

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"bfproxy/e2e/harness"
)

const (
	built    = "../../.tools/clients/"
	password = "open-sesame"
)

func java(folder, class string) []string {
	return []string{"java", "-XX:TieredStopAtLevel=1", "-cp", built + folder + ":" + built + folder + "/*", class}
}

var programs = []struct {
	name string
	argv []string
}{
	{"go-redis", []string{built + "go-clients", "go-redis"}},
	{"rueidis", []string{built + "go-clients", "rueidis"}},
	{"redis-py", []string{"python3", "python/redis_py.py"}},
	{"node-redis", []string{"node", built + "node/node-redis.js"}},
	{"ioredis", []string{"node", built + "node/ioredis.js"}},
	{"Jedis", java("java", "JedisApp")},
	{"JRedisBloom", java("jrebloom", "JRedisBloomApp")},
	{"Spring", java("java", "SpringApp")},
	{"Redisson", java("java", "RedissonApp")},
}

// target is a proxy, and the mode in which clients talk to it.
type target struct {
	proxy *harness.Proxy
	mode  string
}

func TestClients(t *testing.T) {
	for _, c := range []struct{ mode, backend string }{{"standalone", "standalone"}, {"standalone", "cluster"}, {"cluster", "cluster"}} {
		t.Run(c.mode+"-client-on-"+c.backend, func(t *testing.T) {
			var url string
			if c.backend == "cluster" {
				url = harness.StartCluster(t, "--requirepass", password).URL()
			} else {
				url = harness.StartRedis(t, "--requirepass", password).URL()
			}
			to := target{harness.StartProxy(t, url, "--backend-password", password), c.mode}
			t.Run("redis-cli", to.testCLI)
			t.Run("redis-benchmark", to.testBenchmark)
			for _, program := range programs {
				t.Run(program.name, func(t *testing.T) {
					conn := to.empty(t)
					run(t, "", append(program.argv, to.mode, to.port(), password)...)
					conn.Expect(harness.Int(1), "BF.EXISTS", "seen", "alice")
				})
			}
		})
	}
}

func (to target) port() string { return harness.Port(to.proxy.Addr) }

// empty deletes all keys and returns a logged-in connection.
func (to target) empty(t *testing.T) *harness.Client {
	conn := to.proxy.Dial(t)
	conn.Must("AUTH", password)
	conn.Must("FLUSHALL")
	return conn
}

// run returns all that a program printed, and fails unless it succeeded.
func run(t *testing.T, input string, argv ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*harness.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), "PYTHONPATH="+built+"python", "REDISCLI_AUTH="+password)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%.4000s", strings.Join(argv, " "), err, output)
	}
	return string(output)
}
