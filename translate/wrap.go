package translate

import (
	"bytes"
	"maps"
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

// analyse also returns the commands that the script runs, or nil if its text does not tell.
func analyse(tokens []token) (needs scriptNeeds, commands []string) {
	at := func(i int) token {
		if i < 0 || i >= len(tokens) {
			return token{}
		}
		return tokens[i]
	}
	endsArgument := func(i int) bool { return at(i).is(",") || at(i).is(")") }
	mentions, dynamic := false, false
	for i, t := range tokens {
		mentions = mentions || (t.isString && strings.HasPrefix(strings.ToLower(t.text), "bf."))
		if (!t.is("redis") && !t.is("server")) || at(i-1).is(".") {
			continue
		}
		if !at(i + 1).is(".") {
			dynamic = dynamic || t.is("redis") // it is passed around
			continue
		}
		if !at(i+2).is("call") && !at(i+2).is("pcall") {
			continue
		}
		name := at(i + 4)
		if !at(i+3).is("(") || !name.isString || !endsArgument(i+5) || strings.Contains(name.text, `\`) {
			dynamic = true // the command is chosen as it runs
			continue
		}
		spec := command.Lookup([][]byte{[]byte(name.text)})
		switch commands = append(commands, spec.Name); spec.Handling {
		case command.Items, command.Filter:
			needs.wrapping, mentions = true, true
		case command.Transfer, command.Type, command.ListKeys, command.Scan, command.RandomKey:
			needs.wrapping = true
		case command.Lifetime:
			// Segments that miss a DEL are only orphans; those that miss a PERSIST expire.
			declared := at(i+6).is("KEYS") && at(i+9).is("]") && endsArgument(i+10)
			needs.tidying = true
			needs.wrapping = needs.wrapping || (!declared && spec.Spread == command.OneNode)
		}
	}
	if dynamic {
		needs.wrapping, commands = true, nil
	}
	needs.namesFilters = mentions && needs.wrapping
	return needs, commands
}

// luaHandler names the Lua function that answers a command on a filter.
func luaHandler(spec *command.Spec) string {
	switch {
	case spec.Handling == command.Items:
		return "item_command"
	case spec.Name == "bf.info":
		return "info_command"
	case spec.Name == "bf.loadchunk":
		return "load_command"
	case spec.Handling == command.Filter:
		return strings.ReplaceAll(spec.Name, ".", "_")
	case spec.Handling == command.Type:
		return "type_command"
	case spec.Handling == command.ListKeys || spec.Handling == command.Scan || spec.Handling == command.RandomKey:
		return "listing_command"
	case spec.Handling == command.Hash:
		return "hash_command"
	}
	return "whole_key_command"
}

// prelude returns the Lua that goes in front of a user's script, with what its
// commands need. It is one line, so that line numbers stay the client's.
func prelude(needs scriptNeeds, commands []string) string {
	candidates := nameList(command.Items, command.Filter, command.Lifetime, command.Transfer, command.Type,
		command.ListKeys, command.Scan, command.RandomKey)
	if needs.namesFilters {
		candidates += nameList(command.Hash)
	}
	watched, handlers := " ", ""
	for name := range strings.FieldsSeq(candidates) {
		if commands == nil || slices.Contains(commands, name) {
			watched, handlers = watched+name+" ", handlers+"['"+name+"']="+luaHandler(command.Named(name))+","
		}
	}
	library := maps.Clone(lua)
	library.define([]byte("function HANDLERS() return {"+handlers+"} end"), nil)
	return "local bfproxy_line = 1 local redis = (function() " + lua.link("shim") +
		"return shim('" + watched + "', function() " + library.link("intercept") + "return intercept end, " +
		"function() return bfproxy_line end) end)() local server = redis; "
}

// wrap returns a script with a prelude in front.
func wrap(source []byte, tokens []token, prelude string) string {
	done := 0
	if bytes.HasPrefix(source, []byte("#!")) {
		done = bytes.IndexByte(source, '\n') + 1
		if done == 0 {
			return string(source) // Redis refuses it
		}
	}
	text := append(slices.Clone(source[:done]), prelude...)
	for _, t := range tokens {
		if t.is("return") && t.offset >= done {
			text = append(append(text, source[done:t.offset]...), " bfproxy_line="+strconv.Itoa(t.line)+" "...)
			done = t.offset
		}
	}
	return string(append(text, source[done:]...))
}
