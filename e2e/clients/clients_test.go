//go:build clients

// Package clients runs unmodified client libraries through the proxy. Start it
// with `make test-clients`, which builds the programs in the folders beside this file.
//
// Each program takes MODE (standalone or cluster), PORT and PASSWORD (or ""), finds
// an empty server, leaves "alice" in the filter "seen", and fails on a wrong answer.
package clients

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"bfproxy/e2e/harness"
)

const built = "../../.tools/clients/"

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

// target is a proxy, and how clients talk to it.
type target struct {
	mode, backend, password string
	proxy                   *harness.Proxy
}

func TestClients(t *testing.T) {
	// Clients that log in take another way through the proxy than those that do not.
	for name, password := range map[string]string{"open": "", "password": "open-sesame"} {
		for _, to := range []target{
			{mode: "standalone", backend: "standalone", password: password},
			{mode: "standalone", backend: "cluster", password: password},
			{mode: "cluster", backend: "cluster", password: password},
		} {
			t.Run(to.mode+"-client-"+to.backend+"-backend-"+name, to.testAll)
		}
	}
}

func (to target) testAll(t *testing.T) {
	var url string
	if to.backend == "cluster" {
		url = harness.StartCluster(t, "--requirepass", to.password).URL()
	} else {
		url = harness.StartRedis(t, "--requirepass", to.password).URL()
	}
	to.proxy = harness.StartProxy(t, url, "--backend-password", to.password)
	t.Run("redis-cli", to.testCLI)
	t.Run("redis-benchmark", to.testBenchmark)
	for _, program := range programs {
		t.Run(program.name, func(t *testing.T) {
			conn := to.empty(t)
			run(t, "", append(program.argv, to.mode, to.port(), to.password)...)
			conn.Expect(harness.Int(1), "BF.EXISTS", "seen", "alice")
		})
	}
}

func (to target) port() string { return harness.Port(to.proxy.Addr) }

// empty deletes all keys and returns a logged-in connection.
func (to target) empty(t *testing.T) *harness.Client {
	conn := to.proxy.Dial(t)
	if to.password != "" {
		conn.Must("AUTH", to.password)
	}
	conn.Must("FLUSHALL")
	return conn
}

// run returns all that a program printed, and fails unless it succeeded.
func run(t *testing.T, input string, argv ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*harness.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), "PYTHONPATH="+built+"python")
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%.4000s", strings.Join(argv, " "), err, output)
	}
	return string(output)
}
