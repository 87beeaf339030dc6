// Package listener opens the daemon's sockets and holds the certificates that it shows to clients.
package listener

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"syscall"
)

// Open is net.Listen, except that it replaces a unix socket left by a killed process.
func Open(network, address string) (net.Listener, error) {
	if network == "unix" && isAbandonedSocket(address) {
		if err := os.Remove(address); err != nil {
			return nil, err
		}
	}
	return net.Listen(network, address)
}

func isAbandonedSocket(path string) bool {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return false
	}
	conn, err := net.Dial("unix", path)
	if err == nil {
		conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}
