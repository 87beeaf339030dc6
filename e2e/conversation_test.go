package e2e

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"bfproxy/e2e/harness"
)

// A conversation is a text with one step a line:
//
//	[client:] [verb] words [=> reply]
//
// Each client name is a connection of its own. A word in double quotes is a Go
// string literal. The expected reply has a space for each line end; "..." in it
// stands for any text. Without a verb, the words are a command. The verbs are:
//
//	direct COMMAND   run it on every server, past the proxy
//	sorted COMMAND   sort the reply's elements
//	kind COMMAND     keep only the reply's type
//	send COMMAND     do not read the reply
//	raw BYTES        write the bytes as they are
//	receive          read one reply or push
//	closed           read until the other side closes
//	close            hang up
//	blocked N        wait until the servers have N blocked clients
type conversation struct {
	t        *testing.T
	addr     string
	nodes    []*harness.Redis
	protocol int
	clients  map[string]*harness.Client
}

var (
	stepPattern = regexp.MustCompile(`^(?:([a-z]+): )?(.*?)(?: +=> (.*))?$`)
	wordPattern = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\S+`)
)

func splitWords(t *testing.T, line string) []string {
	t.Helper()
	words := wordPattern.FindAllString(line, -1)
	for i, word := range words {
		if word[0] == '"' {
			var err error
			words[i], err = strconv.Unquote(word)
			harness.Check(t, err)
		}
	}
	return words
}

// talk starts a conversation with the proxy in RESP2.
func (s stack) talk(t *testing.T) *conversation { return newConversation(t, s.Addr, s.nodes, 2) }

func newConversation(t *testing.T, addr string, nodes []*harness.Redis, protocol int) *conversation {
	return &conversation{t, addr, nodes, protocol, map[string]*harness.Client{}}
}

func (c *conversation) client(name string) *harness.Client {
	c.t.Helper()
	if c.clients[name] == nil {
		c.clients[name] = dialProtocol(c.t, c.addr, c.protocol)
	}
	return c.clients[name]
}

func textLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// play runs the steps. One that expects no reply in particular must not get an error.
func (c *conversation) play(text string) {
	c.t.Helper()
	for _, line := range textLines(text) {
		got := strings.TrimSpace(strings.ReplaceAll(string(c.step(line)), "\r\n", " "))
		want := stepPattern.FindStringSubmatch(line)[3]
		pattern := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, ".*") + "$"
		if want == "" && strings.HasPrefix(got, "-") || want != "" && !regexp.MustCompile(pattern).MatchString(got) {
			c.t.Fatalf("%.300s\n got %.500q", line, got)
		}
	}
}

// playBeside runs each step in both conversations, and compares the replies.
func (c *conversation) playBeside(twin *conversation, text string) {
	c.t.Helper()
	for _, line := range textLines(text) {
		if want, got := twin.step(line), c.step(line); got != want {
			c.t.Errorf("%.300s\nproxy %.500q\nRedis %.500q", line, got, want)
		}
	}
}

func (c *conversation) step(line string) (reply harness.Reply) {
	c.t.Helper()
	parts := stepPattern.FindStringSubmatch(line)
	name, words := parts[1], splitWords(c.t, parts[2])
	switch verb, rest := words[0], words[1:]; verb {
	case "direct":
		for _, node := range c.nodes {
			reply = node.Must(rest...)
		}
	case "sorted":
		reply = c.client(name).Do(rest...)
		if items := reply.Items(); items != nil {
			slices.Sort(items)
			reply = reply[:1] + harness.Array(items...)[1:]
		}
	case "kind":
		reply = c.client(name).Do(rest...)[:1]
	case "send":
		c.client(name).Send(rest...)
	case "raw":
		c.client(name).Write(rest[0])
	case "receive":
		reply = c.client(name).Receive()
	case "closed":
		reply = harness.Array(c.client(name).AwaitClose()...)
		delete(c.clients, name)
	case "close":
		c.client(name).Close()
		delete(c.clients, name)
	case "blocked":
		harness.Eventually(c.t, line, func() bool { return strconv.Itoa(sumInfo(c.nodes, "blocked_clients")) == rest[0] })
	default:
		reply = c.client(name).Do(words...)
	}
	return reply
}

func sumInfo(nodes []*harness.Redis, field string) (sum int) {
	for _, node := range nodes {
		n, _ := strconv.Atoi(node.Info(field))
		sum += n
	}
	return sum
}

// twinCase is a conversation that must go with the proxy as it does with a plain server.
type twinCase struct {
	name string
	only twinCondition
	text string
}

type twinCondition int

const (
	anywhere twinCondition = 0
	oneNode  twinCondition = 1 << iota
	redis7
	resp2
	resp3
)

// compareWithTwin runs the cases in both protocols, each on empty servers.
func compareWithTwin(t *testing.T, s stack, cases []twinCase) {
	twin := stack{nodes: oneServer(t)}
	inBothProtocols(t, func(t *testing.T, protocol int) {
		for _, tc := range cases {
			if tc.only&oneNode != 0 && s.isCluster() || tc.only&redis7 != 0 && harness.Redis6() ||
				tc.only&resp2 != 0 && protocol != 2 || tc.only&resp3 != 0 && protocol != 3 {
				continue
			}
			t.Run(tc.name, func(t *testing.T) {
				s.flush()
				twin.flush()
				newConversation(t, s.Addr, s.nodes, protocol).
					playBeside(newConversation(t, twin.nodes[0].Addr, twin.nodes, protocol), tc.text)
			})
		}
	})
}
