package translate

import (
	"fmt"
	"strings"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"bfproxy/internal/resp"
	"bfproxy/passthrough"
)

// userScript is what the proxy knows about a client's script.
type userScript struct {
	scriptNeeds
	// wrapped is what Redis has in its place. It has no Text if another proxy loaded it.
	wrapped   *passthrough.Script
	published atomic.Bool
}

// scriptRegistry maps clients' digests to their scripts.
//
// Redis holds only the wrapped text, so another proxy must learn its digest
// from the client's. That is recorded in Redis's script cache itself, where it
// needs no key or right of its own and lasts just as long as the script: for
// each hex digit of the wrapped digest there is a tiny marker script whose text
// names the client's digest, the digit's place and its value. One SCRIPT EXISTS
// of all possible markers reads the digest back.
type scriptRegistry struct {
	known *lru.Cache[string, *userScript]
	// evalMarkers counts scripts published because of EVAL. Redis never evicts
	// markers, and some apps make a new text for each call.
	evalMarkers *atomic.Int64
}

const (
	knownScripts   = 2048
	maxEvalMarkers = 256
	hexDigits      = "0123456789abcdef"
	markedDigits   = 41 // the digest, then whether the script names filters
)

func newScriptRegistry() scriptRegistry {
	known, _ := lru.New[string, *userScript](knownScripts) // fails only for a size below 1
	return scriptRegistry{known, new(atomic.Int64)}
}

// learn returns the entry for a script's text, and the client's digest.
func (r scriptRegistry) learn(source []byte) (*userScript, string) {
	digest := passthrough.Digest(source)
	script, ok := r.known.Get(digest)
	if !ok || script == unreadScript || (script.wrapping && script.wrapped.Text == "") {
		tokens := tokenize(source)
		needs, commands := analyse(tokens)
		if script = (&userScript{scriptNeeds: needs}); needs.wrapping {
			script.wrapped = passthrough.NewScript(wrap(source, tokens, prelude(needs, commands)))
		}
		r.known.Add(digest, script)
	}
	return script, digest
}

// unreadScript stands for a script that Redis has as the client wrote it.
var unreadScript = new(userScript)

// Releases with different preludes must not read each other's markers.
var markerEdition = passthrough.Digest([]byte(prelude(scriptNeeds{}, nil)))[:8]

func marker(digest string, place int, digit byte) string {
	return fmt.Sprintf("-- bfproxy %s %s %d %c", markerEdition, digest, place, digit)
}

// markerRequests record a wrapped script for other proxies.
func markerRequests(digest string, script *userScript) (requests []passthrough.Request) {
	digits := script.wrapped.Digest + "0"
	if script.namesFilters {
		digits = script.wrapped.Digest + "1"
	}
	for place := range markedDigits {
		requests = append(requests, passthrough.Command(nil, "SCRIPT", "LOAD", marker(digest, place, digits[place])))
	}
	return requests
}

// findScript returns the entry for a client's digest, or nil if neither this
// proxy nor the node that serves key knows it.
func (c *Caller) findScript(digest string, key []byte) *userScript {
	if script, ok := c.scripts.known.Get(digest); ok || len(digest) != 40 {
		return script
	}
	args := []string{"SCRIPT", "EXISTS", digest}
	for place := range markedDigits {
		for _, digit := range []byte(hexDigits) {
			args = append(args, passthrough.Digest([]byte(marker(digest, place, digit))))
		}
	}
	question := passthrough.Command(key, args...)
	reply := c.Link.Ask(question)
	if IsDenial(reply) {
		proxy := c.asProxy()
		defer proxy.Link.Close()
		reply = proxy.Link.Ask(question)
	}
	script := readMarkers(reply.Elements())
	if script != nil {
		c.scripts.known.Add(digest, script)
	}
	return script
}

func readMarkers(exists []resp.Value) *userScript {
	if len(exists) == 0 {
		return nil
	}
	var digits strings.Builder
	for i, found := range exists[1:] {
		if found.Int() == 1 && digits.Len() == i/len(hexDigits) {
			digits.WriteByte(hexDigits[i%len(hexDigits)])
		}
	}
	if digits.Len() == markedDigits {
		digest, flag := digits.String()[:40], digits.String()[40]
		return &userScript{scriptNeeds: scriptNeeds{wrapping: true, namesFilters: flag == '1'}, wrapped: &passthrough.Script{Digest: digest}}
	}
	if exists[0].Int() == 1 {
		return unreadScript
	}
	return nil
}
