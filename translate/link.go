package translate

import (
	"cmp"
	"embed"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bfproxy/internal/bloom"
	"bfproxy/internal/command"
	"bfproxy/passthrough"
)

//go:embed lua/*.lua
var luaFiles embed.FS

// The scripts. Each holds only the Lua that its entry point reaches, because
// Redis hashes a script's text and runs all its definitions on every call.
var (
	lua = readLua()

	checkScript      = lua.script("main_check")
	addScript        = lua.script("main_add")
	describeScript   = lua.script("main_describe")
	buildScript      = lua.script("main_build")
	allocateScript   = lua.script("main_allocate")
	syncScript       = lua.script("main_sync")
	recordScript     = lua.script("main_record")
	reconcileScript  = lua.script("main_reconcile")
	keyCommandScript = lua.script("main_key_command")
	restoreScript    = lua.script("main_restore")
	dumpScript       = lua.script("main_dump")
	sweepScript      = lua.script("main_sweep")
)

// luaConstants are the values that Go and Lua must agree on, as Lua source.
func luaConstants() map[string]string {
	constants, writes := map[string]string{}, " "
	for name := range strings.FieldsSeq(nameList(command.Items, command.Filter, command.Lifetime, command.Transfer)) {
		if !command.Named(name).ReadOnly {
			writes += name + " "
		}
	}
	for name, n := range map[string]int{
		"STAMP_BYTES": stampBytes, "SEGMENT_BYTES": segmentBytes, "LOG_SLOTS": logSlots, "BULK_BYTES": bulkBytes,
		"SMALL_FILTER_BYTES": SmallFilterBytes, "EXPIRY_GRACE": expiryGraceMs, "SCRATCH_SEGMENT": scratchSegment,
		"NO_ROUNDING": bloom.NoRounding, "WIDE": bloom.Wide, "NON_SCALING": bloom.NonScaling,
		"MAX_CAPACITY": maxCapacity, "MAX_EXPANSION": maxExpansion,
	} {
		constants[name] = strconv.Itoa(n)
	}
	for name, text := range map[string]string{
		"FIELD_PREFIX": fieldPrefix, "FORMAT": formatValue, "FORMAT_FIELD": formatField, "SEGMENT_LABEL": segmentLabel,
		"HEADER_FIELD": fieldPrefix + "header", "STAMP_FIELD": fieldPrefix + "stamp", "HOME_FIELD": fieldPrefix + "home",
		"VERSION_FIELD": versionField, "SEQUENCE_FIELD": fieldPrefix + "sequence", "LOG_FIELD": fieldPrefix + "log:",
		"CHECK": string(Check), "ADD": string(Add),
		"PRESENT": string(Present), "ABSENT": string(Absent), "FULL": string(full), "CANNOT_GROW": string(cannotGrow),
		"TYPE_NAME": TypeName, "FILTER_WRITES": writes,
		"WRONG_TYPE": wrongType, "NOT_FOUND": notFound, "NO_ROOM": noRoom, "IS_FULL": isFull, "NO_NEW_LAYER": noNewLayer,
		"BAD_DATA": badData, "BAD_PAYLOAD": badPayload, "BAD_RATE": badRate, "BAD_CAPACITY": badCapacity,
		"BAD_EXPANSION": badExpansion, "UNKNOWN_ARGUMENT": unknownArgument,
	} {
		constants[name] = "'" + strings.ReplaceAll(text, "\x00", `\000`) + "'"
	}
	return constants
}

// nameList is the commands with the given handlings, each between spaces.
func nameList(handlings ...command.Handling) string {
	list := " "
	for _, handling := range handlings {
		list += strings.Join(command.Names(handling), " ") + " "
	}
	return list
}

// luaLibrary maps each top-level name to its definition.
type luaLibrary map[string]luaDefinition

type luaDefinition struct {
	code  string   // on one line, without comments and needless spaces
	words []string // those that may name other definitions
}

func readLua() luaLibrary {
	arities := ""
	for name := range strings.FieldsSeq(nameList(command.Items, command.Filter)) {
		arities += fmt.Sprintf("['%s']=%d,", name, command.Named(name).Arity)
	}
	library, constants := luaLibrary{}, luaConstants()
	library.define([]byte("ARITIES = {"+arities+"}"), nil)
	files, _ := luaFiles.ReadDir("lua") // embedded, so present
	for _, file := range files {
		source, _ := luaFiles.ReadFile("lua/" + file.Name())
		library.define(source, constants)
	}
	return library
}

// define adds a file's definitions, each of which starts in the first column.
func (l luaLibrary) define(source []byte, constants map[string]string) {
	tokens := tokenize(source)
	for len(tokens) > 0 {
		name, length := tokens[0].text, len(tokens)
		if name == "function" {
			name = tokens[1].text
		}
		if next := slices.IndexFunc(tokens[1:], func(t token) bool { return source[t.offset-1] == '\n' && !t.is("end") }); next >= 0 {
			length = 1 + next
		}
		var code []byte
		var words []string
		for i, t := range tokens[:length] {
			text := string(source[t.offset:t.end])
			if !t.isString && (i == 0 || !tokens[i-1].is(".")) {
				text, words = cmp.Or(constants[text], text), append(words, text)
			}
			if len(code) > 0 && isWordByte(code[len(code)-1]) && (isWordByte(text[0]) || text == "..") {
				code = append(code, ' ')
			}
			code = append(code, text...)
		}
		l[name], tokens = luaDefinition{string(code), words}, tokens[length:]
	}
}

// link returns the definitions that the names reach, as locals, on one line.
func (l luaLibrary) link(names ...string) string {
	var code strings.Builder
	for i := 0; i < len(names); i++ {
		code.WriteString(l[names[i]].code + " ")
		for _, word := range l[names[i]].words {
			if l[word].code != "" && !slices.Contains(names, word) {
				names = append(names, word)
			}
		}
	}
	return "local " + strings.Join(names, ",") + " " + code.String()
}

func (l luaLibrary) script(entry string) *passthrough.Script {
	return passthrough.NewScript(l.link("run", entry) + "return run(" + entry + ")")
}
