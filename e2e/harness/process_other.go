//go:build !linux

package harness

import "syscall"

// Only Linux can tie a child's life to its parent's. Elsewhere a crashed test leaves its servers.
func dieWithParent() *syscall.SysProcAttr { return nil }
