package translate

import (
	"regexp"
	"strings"

	"bfproxy/internal/resp"
)

// Error texts that both Go and Lua give. The others stand at their checks in lua/.
const (
	wrongType       = "WRONGTYPE Operation against a key holding the wrong kind of value"
	notFound        = "ERR not found"
	noRoom          = "ERR Insufficient memory to create filter"
	isFull          = "ERR non scaling filter is full"
	noNewLayer      = "ERR problem inserting into filter"
	badData         = "ERR received bad data"
	badPayload      = "ERR Bad data format"
	badRate         = "Bad error rate"
	badCapacity     = "Bad capacity"
	badExpansion    = "Bad expansion"
	unknownArgument = "Unknown argument received"
)

// Errors of the proxy's own.
var (
	ErrReservedKey = resp.Error("ERR this key name is reserved for the bits of a Bloom filter")

	errFunctionNamesFilter = resp.Error("ERR bfproxy cannot run BF commands inside a function library: use EVAL or EVALSHA for this code")
	errMigrateFilter       = resp.Error("ERR bfproxy cannot MIGRATE a Bloom filter: use DUMP and RESTORE, or bfproxy migrate")
	errNeedsScripting      = resp.Error("NOPERM to rename, copy or move a Bloom filter, this user needs EVAL, EVALSHA, HEXISTS and the rights of a writer")
	errKeptChanging        = resp.Error("TRYAGAIN the filter was replaced while it was being dumped")
)

// WrongArity is Redis's reply to a command with too few or too many arguments.
func WrongArity(name string) resp.Value {
	return resp.Error("ERR wrong number of arguments for '" + name + "' command")
}

var scriptPosition = regexp.MustCompile(`^(ERR )?(@user_script: ?\d+: -?)`)

// asCommandError words an error from inside one of our scripts as Redis words
// it for a command, since the client has not sent a script.
func asCommandError(reply resp.Value) resp.Value {
	text := scriptPosition.ReplaceAllString(reply.Text(), "")
	for _, prefix := range []string{"ERR ACL failure in script: ", "ERR The user executing the script ", "The user executing the script "} {
		if rest, found := strings.CutPrefix(text, prefix); found {
			return resp.Error("NOPERM this user lacks a right that Bloom filters need: " + rest)
		}
	}
	return resp.Error(text)
}

// IsDenial reports whether Redis would not let the caller run a command at all.
func IsDenial(reply resp.Value) bool {
	return reply.HasPrefix("-NOPERM") || reply.HasPrefix("-ERR unknown command") || reply.HasPrefix("-NOAUTH")
}
