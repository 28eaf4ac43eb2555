package catalog

import (
	"unsafe"

	"golang.org/x/sys/unix"
	"modernc.org/libc"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"lakeio/native/internal/errs"
)

// POSIX locks belong to the process. A second SQLite in the host, such as Python's, does not see
// ours, and drops them when it closes the file; then it or another process deletes the live WAL,
// truncates its index, or writes at the same time as we do. Open file description (OFD) locks have
// neither fault. The driver can use them for the database file, but not for the -shm file, which
// holds the write lock, so we also replace the fcntl that it calls.
//
// Both changes are for the whole process, and must come before its first SQLite lock.
func init() {
	if _, err := sqlite.OFDLocking(true); err != nil {
		errNoSafeLocks = errs.New(errs.InvalidInput,
			"a SQLite catalog needs OFD locks (%w); do not use modernc.org/sqlite in a package's init", err)
		return
	}
	tls := libc.NewTLS()
	defer tls.Close()
	name, err := libc.CString("fcntl")
	if err != nil {
		errNoSafeLocks = errs.New(errs.Internal, "setting up SQLite's locks: %w", err)
		return
	}
	defer libc.Xfree(tls, name)

	// In the translated C, a function pointer is a Go func value held in a uintptr.
	vfs := sqlite3.Xsqlite3_vfs_find(tls, 0)
	setSystemCall := *(*func(tls *libc.TLS, vfs, name, call uintptr) int32)(
		unsafe.Pointer(&at[sqlite3.Tsqlite3_vfs](vfs).FxSetSystemCall))
	replacement := fcntlWithOFDLocks
	if code := setSystemCall(tls, vfs, name, *(*uintptr)(unsafe.Pointer(&replacement))); code != sqlite3.SQLITE_OK {
		errNoSafeLocks = errs.New(errs.Internal, "setting up SQLite's locks: error %d", code)
	}
}

// fcntlWithOFDLocks is safe to swap in because SQLite opens a -shm file once in a process, and
// keeps that process's connections apart by itself.
func fcntlWithOFDLocks(tls *libc.TLS, fd, command int32, arguments uintptr) int32 {
	// The driver turns OFD locks off where the kernel or the file system rejects them.
	if (command == unix.F_SETLK || command == unix.F_GETLK) && sqlite3.Xmodernc_ofd_locking(tls, -1) == 1 {
		rest := arguments
		at[sqlite3.Tflock](libc.VaUintptr(&rest)).Fl_pid = 0 // OFD commands insist on it.
		if command == unix.F_SETLK {
			command = unix.F_OFD_SETLK
		} else {
			command = unix.F_OFD_GETLK
		}
	}
	return libc.Xfcntl(tls, fd, command, arguments)
}

// at points to memory of the translated C, which is outside Go's heap and never moves.
func at[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }
