//go:build clients

package clients

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"bfproxy/e2e/harness"
)

// tool is the command line of one of Redis's own programs, up to its arguments.
func (to target) tool(name string) []string {
	argv := []string{name, "-h", "127.0.0.1", "-p", to.port()}
	if to.password != "" {
		argv = append(argv, "-a", to.password)
	}
	return argv
}

func (to target) testCLI(t *testing.T) {
	to.empty(t)
	cli := func(input, args string) string {
		if to.mode == "cluster" {
			args = "-c " + args
		}
		return run(t, input, append(to.tool("redis-cli"), strings.Fields("--no-auth-warning "+args)...)...)
	}
	var bulk []byte
	for i := range 1000 {
		bulk = append(bulk, harness.Encode([]string{"BF.ADD", "piped", strconv.Itoa(i)}, []string{"INCR", "counter"})...)
	}
	for _, c := range []struct{ input, args, want string }{
		{"", "--no-raw BF.ADD seen alice", "(integer) 1"},
		{"", "--no-raw -3 BF.MEXISTS seen alice bob", "1) (true)\n2) (false)"},
		{"MULTI\nBF.ADD seen bob\nTYPE seen\nEXEC\n", "", "OK\nQUEUED\nQUEUED\n1\nMBbloom--"},
		{string(bulk), "--pipe", "errors: 0, replies: 2000"},
		{"", "--no-raw BF.EXISTS piped 999", "(integer) 1"},
		{"", "--no-raw GET counter", `"1000"`},
		{"", "--bigkeys", "2 MBbloom--s with"},
		{"", "--memkeys", "2 MBbloom--s with"},
	} {
		if got := cli(c.input, c.args); !strings.Contains(got, c.want) {
			t.Errorf("redis-cli %s: got %q, want %q in it", c.args, got, c.want)
		}
	}
	keys := slices.Sorted(strings.FieldsSeq(cli("", "--scan")))
	if want := []string{"counter", "piped", "seen"}; !slices.Equal(keys, want) {
		t.Errorf("redis-cli --scan: got %q, want %q", keys, want)
	}
}

// redis-benchmark exits with 1 on any error reply.
func (to target) testBenchmark(t *testing.T) {
	if to.mode == "cluster" {
		t.Skip("redis-benchmark --cluster refuses every cluster of one node, a real one too")
	}
	conn := to.empty(t)
	benchmark := func(args string) string {
		return run(t, "", append(to.tool("redis-benchmark"), strings.Fields("-q -c 10 "+args)...)...)
	}
	if output := benchmark("-n 200"); !strings.Contains(output, "MSET (10 keys)") {
		t.Errorf("the default suite did not reach its end:\n%s", output)
	}
	benchmark("-n 2000 -P 20 -r 10 BF.ADD seen __rand_int__")
	conn.Expect(harness.Int(10), "BF.CARD", "seen")
}
