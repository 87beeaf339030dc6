package proxy

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"bfproxy/passthrough"
)

// identity is what CLIENT INFO and CLIENT LIST say about a session. Shared
// connections cannot hold it, and other sessions read it.
type identity struct {
	mu sync.Mutex
	details
}

type details struct {
	name, libraryName, libraryVersion string
	profile                           passthrough.Profile
	connected                         time.Time
	subscribed                        bool
	// backendID is the id of its private connection to the first primary, once
	// it has asked for its own and so may be named in other clients' commands.
	backendID int64
}

func (i *identity) start(p passthrough.Profile) { i.profile, i.connected = p, time.Now() }

func (i *identity) update(change func(*details)) {
	i.mu.Lock()
	defer i.mu.Unlock()
	change(&i.details)
}

func (i *identity) read() details {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.details
}

func (d *details) user() string { return cmp.Or(d.profile.Login.User, "default") }

// clientLine has the fields of Redis's own that mean something for a session.
func (s *session) clientLine() string {
	d, flags := s.identity.read(), "N"
	if d.subscribed {
		flags = "P"
	}
	return fmt.Sprintf("id=%d addr=%s laddr=%s name=%s age=%d idle=0 flags=%s db=%d user=%s resp=%s lib-name=%s lib-ver=%s\n",
		s.id, s.conn.RemoteAddr(), s.conn.LocalAddr(), d.name, int(time.Since(d.connected).Seconds()), flags,
		d.profile.DB, d.user(), d.profile.Protocol.Number(), d.libraryName, d.libraryVersion)
}
