package command

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"bfproxy/e2e/harness"
)

// examples are calls of the commands whose keys do not stand at fixed places.
var examples = strings.Split(`eval s 2 a b c; eval_ro s 1 a c; evalsha s 2 a b c; evalsha_ro s 1 a c; fcall f 2 a b c; fcall_ro f 1 a c
	blmpop 0 2 a b left; bzmpop 0 2 a b min; lmpop 2 a b left; zmpop 2 a b min; msetex 2 a 1 b 2 ex 5
	sintercard 2 a b limit 1; zdiff 2 a b; zinter 2 a b; zintercard 2 a b; zunion 2 a b withscores
	zdiffstore d 2 a b; zinterstore d 2 a b weights 1 2; zunionstore d 1 a
	sort a by store get store store d; sort_ro a by w; georadius a 1 1 1 m store d; georadiusbymember a store 1 m storedist d
	xread count 1 streams a b 0 0; xreadgroup group streams c streams a 0; migrate h 1 a 0 5; migrate h 1 "" 0 5 keys a b`, "\n")

func split(line string) (args [][]byte) {
	for word := range strings.FieldsSeq(line) {
		args = append(args, []byte(strings.Trim(word, `"`)))
	}
	return args
}

func keysOf(args [][]byte) (keys []string) {
	for _, i := range Lookup(args).AppendKeyPositions(nil, args) {
		keys = append(keys, string(args[i]))
	}
	return keys
}

// The table must route and treat every command of the server under test as that server describes it.
func TestTableAgreesWithRedis(t *testing.T) {
	redis := harness.StartRedis(t).Dial(t)
	calls := map[string][]string{}
	for call := range strings.SplitSeq(strings.Join(examples, ";"), ";") {
		calls[strings.Fields(call)[0]] = append(calls[strings.Fields(call)[0]], call)
	}
	entries := redis.Must("COMMAND").Items()
	for i := 0; i < len(entries); i++ {
		fields := entries[i].Items()
		name, flags := strings.ToLower(fields[0].Text()), fields[2].Strings()
		if len(fields) > 9 && len(fields[9].Items()) > 0 {
			entries = append(entries, fields[9].Items()...)
			continue
		}
		arity, first, last, step := fields[1].Int(), fields[3].Int(), fields[4].Int(), fields[5].Int()
		args := split(strings.Replace(name, "|", " ", 1))
		for len(args) < max(arity, 3-arity) && len(args) != arity {
			args = append(args, []byte("k"+strconv.Itoa(len(args))))
		}
		spec := Lookup(args)
		switch {
		case spec == unknown:
			t.Errorf("%s is not in the table", name)
		case spec.ReadOnly && slices.Contains(flags, "write"):
			t.Errorf("%s writes", name)
		case slices.Contains(flags, "blocking") && !slices.Contains([]Handling{Blocking, Stream, Wait}, spec.Handling):
			t.Errorf("%s blocks", name)
		case !spec.Accepts(len(args)) || !spec.Accepts(max(arity, -arity)):
			t.Errorf("%s has arity %d, not %d", name, arity, spec.Arity)
		case slices.Contains(flags, "movablekeys") && name != "stralgo" && name != "memory": // Redis 6.2's; see docs/compatibility.md
			if len(calls[name]) == 0 {
				t.Errorf("%s needs an example", name)
			}
			for _, call := range calls[name] {
				want := redis.Must(append([]string{"COMMAND", "GETKEYS"}, strings.Split(strings.ReplaceAll(strings.TrimSpace(call), `""`, ""), " ")...)...).Strings()
				if got := keysOf(split(call)); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
					t.Errorf("%s: got keys %q, want %q", call, got, want)
				}
			}
		case first > 0:
			var want []string
			for at := first; at <= (last+len(args))%len(args); at += step {
				want = append(want, string(args[at]))
			}
			if got := keysOf(args); !slices.Equal(got, want) {
				t.Errorf("%s: got keys %q, want %q", name, got, want)
			}
		}
	}
}
