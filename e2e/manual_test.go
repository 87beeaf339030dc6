package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"bfproxy/e2e/harness"
)

func readManual(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile("../" + page)
	harness.Check(t, err)
	return string(text)
}

func TestReadmeExamples(t *testing.T) {
	t.Parallel()
	s := proxyOn(t, oneServer(t))
	examples := regexp.MustCompile(`(?m)^\$ redis-cli -p 6380 (.*)\n((?:[^$`+"`"+`].*\n)*)`).FindAllStringSubmatch(readManual(t, "README.md"), -1)
	if len(examples) == 0 {
		t.Fatal("the README has no example")
	}
	c := s.Dial(t)
	for _, example := range examples {
		if got := asRedisCLIShows(c.Do(splitWords(t, example[1])...)); got != example[2] {
			t.Errorf("%s\n got %q\nwant %q", example[1], got, example[2])
		}
	}
}

func asRedisCLIShows(reply harness.Reply) (shown string) {
	switch reply[0] {
	case ':':
		return "(integer) " + reply.Text() + "\n"
	case '*':
		for i, item := range reply.Items() {
			shown += string(rune('1'+i)) + ") " + asRedisCLIShows(item)
		}
		return shown
	}
	return reply.Text() + "\n"
}

func TestEveryMetricIsDocumented(t *testing.T) {
	t.Parallel()
	s := proxyOn(t, oneServer(t))
	s.Dial(t).Must("PING")
	_, page := s.Get("/metrics")
	names := func(pattern, text string) (found []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found = append(found, match[1])
		}
		return slices.Sorted(slices.Values(found))
	}
	served, documented := names(`(?m)^# TYPE (bfproxy_\w+)`, page), names("(?m)^\\| `(bfproxy_\\w+)", readManual(t, "docs/operations.md"))
	if len(served) == 0 || !slices.Equal(served, documented) {
		t.Errorf("served %q\ndocumented %q", served, documented)
	}
}

func TestTheDocumentedLeastRightsSuffice(t *testing.T) {
	t.Parallel()
	if harness.Redis6() {
		t.Skip("the rules use Redis 7's key permissions")
	}
	rules := regexp.MustCompile(`(?s)ACL SETUSER .*?[^\\]\n`).FindAllString(readManual(t, "docs/managed-hosts.md"), -1)
	onBothPaths(t, func(t *testing.T, path string) {
		s := proxyOn(t, oneServer(t), path)
		for _, rule := range rules {
			s.nodes[0].Must(strings.Fields(strings.ReplaceAll(rule, "\\\n", " "))...)
		}
		talk := s.talk(t)
		talk.play(`
			writer: AUTH writer secret
			reader: AUTH reader secret
			writer: BF.RESERVE app:f 0.001 2
			writer: BF.MADD app:f a b c d e => *5 :1 :1 :1 :1 :1
			writer: BF.INSERT app:large CAPACITY 30000000 ITEMS a => *1 :1
			writer: BF.EXISTS app:f a => :1
			writer: BF.ADD other a => -NOPERM ...
			reader: BF.MEXISTS app:f a z => *2 :1 :0
			reader: BF.EXISTS app:large a => :1
			reader: BF.CARD app:f => :5
			reader: BF.CARD app:none => :0
			reader: BF.ADD app:f a => -NOPERM ...
			reader: BF.EXISTS other a => -NOPERM ...`)
		if added := countYes(talk.client("writer").Must(withNumbers("BF.MADD app:large", 1, 200)...)); added != 200 {
			t.Errorf("%d of 200 items were new", added)
		}
		s.expectPathUsed(t, path)
	})
}
