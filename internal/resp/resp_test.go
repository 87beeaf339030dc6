package resp

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var testLimits = Limits{RequestSize: 1 << 10, Arguments: 8, InlineLength: 64}

// parseAll feeds input to a parser in pieces of the given size.
func parseAll(input []byte, piece int) (commands [][]string, err error) {
	parser := RequestParser{Limits: testLimits}
	for start, end := 0, 0; end < len(input); {
		end = min(end+piece, len(input))
		for {
			cmd, n, err := parser.Next(input[start:end])
			if err != nil {
				return commands, err
			} else if n == 0 {
				break
			}
			if start += n; len(cmd.Args) > 0 {
				var args []string
				for _, arg := range cmd.Args {
					args = append(args, string(arg))
				}
				if !bytes.Equal(cmd.Wire, Encode(args...)) {
					panic("Wire and Args differ: " + string(cmd.Wire))
				}
				commands = append(commands, args)
			}
		}
	}
	return commands, nil
}

var requestCases = []struct {
	input, problem string
	want           [][]string
}{
	{input: "*2\r\n$3\r\nGET\r\n$0\r\n\r\n*0\r\n*-1\r\n\r\nPING\n", want: [][]string{{"GET", ""}, {"PING"}}},
	{input: "*1\r\n$4\r\n\r\n\r\n\r\n", want: [][]string{{"\r\n\r\n"}}},
	{input: "set\t\"a\\x41\\n\\\"\" 'b\\'\\n' c\"d e\" \"\"\r\n", want: [][]string{{"set", "aA\n\"", `b'\n`, "cd e", ""}}},
	{input: "$3 a\r\n", want: [][]string{{"$3", "a"}}},
	{input: "*9223372036854775807\r\n", problem: "invalid multibulk length"},
	{input: "*9\r\n", problem: "the limit is 8 arguments"},
	{input: "*01\r\n", problem: "invalid multibulk length"},
	{input: "*1\r\n$9223372036854775807\r\n", problem: "invalid bulk length"},
	{input: "*1\r\n$-2\r\n", problem: "invalid bulk length"},
	{input: "*1\r\n$2000\r\n", problem: "the limit is 1024 bytes"},
	{input: "*1\r\n$1\r\nabc", problem: "invalid bulk length"},
	{input: "*1\r\n:1\r\n", problem: "expected '$', got ':'"},
	{input: strings.Repeat("a", 65), problem: "too big inline request"},
	{input: "get \"a\r\n", problem: "unbalanced quotes"},
	{input: "get \"a\"b\r\n", problem: "unbalanced quotes"},
}

func TestRequests(t *testing.T) {
	for _, c := range requestCases {
		for _, piece := range []int{1, 3, len(c.input)} {
			got, err := parseAll([]byte(c.input), piece)
			if !reflect.DeepEqual(got, c.want) || (err == nil) != (c.problem == "") || (err != nil && !strings.Contains(err.Error(), c.problem)) {
				t.Errorf("%q in pieces of %d: got %q, %v; want %q, %q", c.input, piece, got, err, c.want, c.problem)
			}
		}
	}
}

func FuzzRequestsDoNotDependOnHowTheyArrive(f *testing.F) {
	for _, c := range requestCases {
		f.Add([]byte(c.input), uint8(2))
	}
	f.Fuzz(func(t *testing.T, input []byte, piece uint8) {
		whole, wholeErr := parseAll(input, len(input))
		pieces, piecesErr := parseAll(input, 1+int(piece))
		if !reflect.DeepEqual(whole, pieces) || (wholeErr == nil) != (piecesErr == nil) {
			t.Fatalf("whole: %q, %v; in pieces: %q, %v", whole, wholeErr, pieces, piecesErr)
		}
	})
}

func frameAll(input []byte, piece int) (replies []Value, err error) {
	framer := ReplyFramer{MaxDepth: 4}
	for start, end := 0, 0; end < len(input); {
		end = min(end+piece, len(input))
		for {
			n, err := framer.Next(input[start:end])
			if err != nil {
				return replies, err
			} else if n == 0 {
				break
			}
			replies, start = append(replies, input[start:start+n]), start+n
		}
	}
	return replies, nil
}

var everyReply = []string{
	"+OK\r\n", "-ERR a\r\n", ":-1\r\n", "$-1\r\n", "*-1\r\n", "*0\r\n", "$2\r\n\r\n\r\n", "_\r\n", "#t\r\n", ",1.5\r\n", "(12\r\n",
	"!1\r\nx\r\n", "=5\r\ntxt:a\r\n", "%1\r\n+a\r\n~1\r\n*0\r\n", ">2\r\n:1\r\n*1\r\n:2\r\n", "|1\r\n+a\r\n+b\r\n:1\r\n",
}

func TestReplies(t *testing.T) {
	for _, piece := range []int{1, 5, 1000} {
		got, err := frameAll([]byte(strings.Join(everyReply, "")), piece)
		if err != nil || !slices.EqualFunc(got, everyReply, func(a Value, b string) bool { return string(a) == b }) {
			t.Errorf("in pieces of %d: got %q, %v", piece, got, err)
		}
	}
	for _, bad := range []string{"hello\r\n", "$x\r\n", "!-1\r\n", "=-1\r\n", "*99999999999999999999\r\n", strings.Repeat("*1\r\n", 5)} {
		if _, err := frameAll([]byte(bad), 1); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func FuzzRepliesDoNotDependOnHowTheyArrive(f *testing.F) {
	f.Add([]byte(strings.Join(everyReply, "")), uint8(2))
	f.Fuzz(func(t *testing.T, input []byte, piece uint8) {
		whole, wholeErr := frameAll(input, len(input))
		pieces, piecesErr := frameAll(input, 1+int(piece))
		if !reflect.DeepEqual(whole, pieces) || (wholeErr == nil) != (piecesErr == nil) {
			t.Fatalf("whole: %q, %v; in pieces: %q, %v", whole, wholeErr, pieces, piecesErr)
		}
		for _, reply := range whole {
			if first, rest := reply.Cut(); len(rest) > 0 || len(first.Bytes())+len(first.Elements()) > len(reply) {
				t.Fatalf("Cut(%q) = %q, %q", reply, first, rest)
			}
		}
	})
}

func TestErrorsCannotBreakOutOfTheirLine(t *testing.T) {
	if got := string(Error("ERR a\r\n+OK")); got != "-ERR a  +OK\r\n" {
		t.Errorf("got %q", got)
	}
}

func TestBufferKeepsEveryByteAndFollowsWhatArrived(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	input := make([]byte, 3<<20)
	for i := range input {
		input[i] = byte(random.Uint32())
	}
	var buffer Buffer
	var output []byte
	for source := bytes.NewReader(input); buffer.Fill(source) == nil; buffer.Compact() {
		n := random.IntN(len(buffer.Bytes())/8 + 1)
		output = append(output, buffer.Bytes()[:n]...)
		if buffer.Consume(n); len(buffer.data) > max(streamingSize, 2*(len(input)-source.Len())) {
			t.Fatalf("%d bytes of room for %d read", len(buffer.data), len(input)-source.Len())
		}
	}
	if output = append(output, buffer.Bytes()...); !bytes.Equal(output, input) {
		t.Error("bytes were lost or changed")
	}
	buffer.Consume(len(buffer.Bytes()))
	if buffer.Shrink(); len(buffer.data) != restingSize {
		t.Errorf("%d bytes of room at rest", len(buffer.data))
	}
}
