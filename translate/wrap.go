package translate

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"bfproxy/internal/command"
)

// scriptNeeds is what a user's script may do to filters, judging by its text.
type scriptNeeds struct {
	namesFilters bool // it mentions a BF command
	wrapping     bool // it needs our Lua in front of it
	tidying      bool // it deletes or expires keys, which a probe afterwards can see to
}

func analyse(tokens []token) (needs scriptNeeds) {
	at := func(i int) token {
		if i < 0 || i >= len(tokens) {
			return token{}
		}
		return tokens[i]
	}
	endsArgument := func(i int) bool { return at(i).is(",") || at(i).is(")") }
	mentions := false
	for i, t := range tokens {
		mentions = mentions || (t.isString && strings.HasPrefix(strings.ToLower(t.text), "bf."))
		if (!t.is("redis") && !t.is("server")) || at(i-1).is(".") {
			continue
		}
		if !at(i + 1).is(".") {
			needs.wrapping = needs.wrapping || t.is("redis") // it is passed around
			continue
		}
		if !at(i+2).is("call") && !at(i+2).is("pcall") {
			continue
		}
		name := at(i + 4)
		if !at(i+3).is("(") || !name.isString || !endsArgument(i+5) || strings.Contains(name.text, `\`) {
			needs.wrapping = true // the command is chosen as it runs
			continue
		}
		switch spec := command.Lookup([][]byte{[]byte(name.text)}); spec.Handling {
		case command.Items, command.Filter:
			needs.wrapping, mentions = true, true
		case command.Transfer, command.Type:
			needs.wrapping = true
		case command.Lifetime:
			// Segments that miss a DEL are only orphans; those that miss a PERSIST expire.
			declared := at(i+6).is("KEYS") && at(i+9).is("]") && endsArgument(i+10)
			needs.tidying = true
			needs.wrapping = needs.wrapping || (!declared && spec.Spread == command.OneNode)
		}
	}
	needs.namesFilters = mentions && needs.wrapping
	return needs
}

// prelude goes in front of a user's script, on its first line, so that line
// numbers stay the client's. %WATCHED% stands for the commands to intercept.
var prelude = "local bfproxy_line = 1 local redis = (function() " + lua.link("shim") +
	"return shim('%WATCHED%', function() " + lua.link("intercept") + "return intercept end, " +
	"function() return bfproxy_line end) end)() local server = redis; "

// wrap returns a script with the prelude in front.
func wrap(source []byte, tokens []token, needs scriptNeeds) string {
	watched := []command.Handling{command.Items, command.Filter, command.Lifetime, command.Transfer, command.Type}
	if needs.namesFilters {
		watched = append(watched, command.Hash)
	}
	done := 0
	if bytes.HasPrefix(source, []byte("#!")) {
		done = bytes.IndexByte(source, '\n') + 1
		if done == 0 {
			return string(source) // Redis refuses it
		}
	}
	text := append(slices.Clone(source[:done]), strings.Replace(prelude, "%WATCHED%", nameList(watched...), 1)...)
	for _, t := range tokens {
		if t.is("return") && t.offset >= done {
			text = append(append(text, source[done:t.offset]...), " bfproxy_line="+strconv.Itoa(t.line)+" "...)
			done = t.offset
		}
	}
	return string(append(text, source[done:]...))
}
