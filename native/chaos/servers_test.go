//go:build linux

package chaos

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	random "math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// A server is a test's own MinIO or PostgreSQL, which keeps its port and its data over restarts.
type server struct {
	*process
	t       *testing.T
	name    string
	command func() *exec.Cmd
	ready   func() bool
}

func (s *server) up() {
	s.process = start(s.t, s.command(), nil)
	s.t.Cleanup(func() {
		// After a kill PostgreSQL would leave its shared memory behind.
		s.signal(syscall.SIGINT)
		<-s.ended
	})
	await(s.t, s.name+" to start", s.ready)
}

// shutDown stops the server as its administrator would. On TERM PostgreSQL would wait for its clients.
func (s *server) shutDown() { s.stop(syscall.SIGINT) }

// crash kills the server with its children, which PostgreSQL puts in process groups of their own.
func (s *server) crash() {
	// While it is stopped it starts no child, and reaps none, so their ids stay theirs.
	s.signal(syscall.SIGSTOP)
	pid := s.cmd.Process.Pid
	await(s.t, s.name+" to halt", func() bool { state, _ := status(pid); return state == "T" })
	entries, err := os.ReadDir("/proc")
	require.NoError(s.t, err)
	for _, entry := range entries {
		child, _ := strconv.Atoi(entry.Name())
		if _, parent := status(child); parent == pid {
			require.NoError(s.t, syscall.Kill(child, syscall.SIGKILL))
		}
	}
	s.kill()
}

// status returns zeroes for a process that does not exist.
func status(pid int) (state string, parent int) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The fields follow the program's name, which may hold anything.
	_, _ = fmt.Sscan(string(text[bytes.LastIndexByte(text, ')')+1:]), &state, &parent)
	return state, parent
}

func installed(t *testing.T, variable string) string {
	path := os.Getenv(variable)
	if path == "" {
		require.NotEqual(t, "true", os.Getenv("CI"), "%s is not set, and CI must restart its servers", variable)
		t.Skipf("no server to restart: %s is not set; ./build.sh test sets it", variable)
	}
	return path
}

// freeAddress picks a port below those that Linux hands out, so that no connection takes it while
// its server is down.
func freeAddress(t *testing.T) (address string) {
	await(t, "a free port", func() bool {
		address = fmt.Sprint("127.0.0.1:", 20000+random.IntN(10000))
		listener, err := net.Listen("tcp", address)
		return err == nil && listener.Close() == nil
	})
	return address
}

func answersOK(url string) bool {
	reply, err := (&http.Client{Timeout: patience}).Get(url)
	return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
}

func startMinIO(t *testing.T) (s *server, warehouse string, options map[string]string) {
	minio, folder, address := installed(t, "LAKEIO_TEST_MINIO"), t.TempDir(), freeAddress(t)
	const access = "lakeio-test"
	secret, data := rand.Text(), filepath.Join(folder, "data")
	require.NoError(t, os.MkdirAll(filepath.Join(data, "chaos"), 0o700))
	s = &server{
		t: t, name: "MinIO",
		command: func() *exec.Cmd {
			cmd := exec.Command(minio, "server", "--quiet", "--address", address, "--certs-dir", filepath.Join(folder, "certs"), data)
			cmd.Env = append(os.Environ(), "MINIO_ROOT_USER="+access, "MINIO_ROOT_PASSWORD="+secret, "MINIO_UPDATE=off", "MINIO_BROWSER=off")
			return cmd
		},
		ready: func() bool { return answersOK("http://" + address + "/minio/health/cluster") },
	}
	s.up()
	return s, "s3://chaos/lake", map[string]string{
		"s3.endpoint": "http://" + address, "s3.region": "us-east-1", "s3.path-style-access": "true",
		"s3.access-key-id": access, "s3.secret-access-key": secret,
	}
}

// startPostgres leaves fsync off, which loses nothing while the machine stays up.
func startPostgres(t *testing.T) (s *server, uri string) {
	bin, folder, address := installed(t, "LAKEIO_TEST_POSTGRES_BIN"), t.TempDir(), freeAddress(t)
	password, owner := rand.Text(), unprivileged(t, folder)
	command := func(name string, arguments ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, name), append(arguments, "-D", "data")...)
		cmd.Dir, cmd.SysProcAttr = folder, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	require.NoError(t, os.WriteFile(filepath.Join(folder, "password"), []byte(password), 0o644))
	output, err := command("initdb", "-U", "lakeio", "--pwfile=password", "-A", "password", "-E", "UTF8", "--locale=C", "--no-sync").CombinedOutput()
	require.NoError(t, err, "%s", output)

	uri = fmt.Sprintf("postgresql://lakeio:%s@%s/postgres?sslmode=disable", password, address)
	host, port, _ := net.SplitHostPort(address)
	s = &server{
		t: t, name: "PostgreSQL",
		command: func() *exec.Cmd {
			return command("postgres", "-h", host, "-p", port, "-c", "unix_socket_directories=", "-c", "fsync=off")
		},
		ready: func() bool {
			conn, err := pgx.Connect(t.Context(), uri)
			return err == nil && conn.Close(context.WithoutCancel(t.Context())) == nil
		},
	}
	s.up()
	return s, uri
}

// unprivileged gives a folder to nobody if the test runs as root, as which PostgreSQL will not.
func unprivileged(t *testing.T, folder string) *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	require.NoError(t, err)
	var owner syscall.Credential
	_, err = fmt.Sscan(nobody.Uid+" "+nobody.Gid, &owner.Uid, &owner.Gid)
	require.NoError(t, err)
	require.NoError(t, os.Chmod(filepath.Dir(folder), 0o711))
	require.NoError(t, os.Chown(folder, int(owner.Uid), int(owner.Gid)))
	return &owner
}
