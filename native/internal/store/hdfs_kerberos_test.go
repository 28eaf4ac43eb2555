package store_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/store"
)

const (
	briefTicket = 6 * time.Second

	// One file serves the KDC and its clients.
	kerberosConfig = `[libdefaults]
default_realm = LAKE.TEST
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
udp_preference_limit = 1
clockskew = 2
[kdcdefaults]
kdc_listen = %[1]s
kdc_tcp_listen = %[1]s
[realms]
LAKE.TEST = {
  kdc = %[1]s
  database_name = %[2]s/principals
  key_stash_file = %[2]s/stash
}
[logging]
default = FILE:%[2]s/log
`
)

// realm is the folder of a running KDC. Each principal has a keytab in it.
type realm string

func (r realm) file(name string) string { return filepath.Join(string(r), name) }

func (r realm) command(program string, arguments ...string) *exec.Cmd {
	command := exec.Command(program, arguments...)
	command.Env = []string{"KRB5_CONFIG=" + r.file("krb5.conf"), "KRB5_KDC_PROFILE=" + r.file("krb5.conf"), "KRB5CCNAME=" + r.file("cache")}
	return command
}

func (r realm) run(t *testing.T, program string, arguments ...string) {
	t.Helper()
	output, err := r.command(program, arguments...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func startKDC(t *testing.T) realm {
	r := realm(t.TempDir())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	require.NoError(t, os.WriteFile(r.file("krb5.conf"), fmt.Appendf(nil, kerberosConfig, listener.Addr(), r), 0o600))
	r.run(t, "kdb5_util", "create", "-s", "-P", "master")
	for _, p := range []struct {
		name, keytab string
		life         time.Duration
	}{
		{"hdfs/localhost", "hdfs", time.Hour},
		{"HTTP/localhost", "hdfs", time.Hour},
		{"alice", "users", time.Hour},
		{"etl/localhost", "users", time.Hour},
		{"brief", "brief", briefTicket},
	} {
		life := fmt.Sprint(p.life.Seconds(), " seconds")
		r.run(t, "kadmin.local", "add_principal", "-randkey", "+requires_preauth", "-maxlife", life, p.name)
		r.run(t, "kadmin.local", "ktadd", "-k", r.file(p.keytab), p.name)
	}
	server := r.command("krb5kdc", "-n")
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	require.Eventually(t, func() bool {
		return r.command("kinit", "-k", "-t", r.file("users"), "alice").Run() == nil
	}, time.Minute, 100*time.Millisecond)
	return r
}

func (r realm) startHDFS(t *testing.T, properties ...string) *cluster {
	c := startHDFS(t, []string{"-Djava.security.krb5.conf=" + r.file("krb5.conf")}, append(properties,
		"hadoop.security.authentication=kerberos",
		"dfs.block.access.token.enable=true",
		"dfs.namenode.kerberos.principal=hdfs/_HOST@LAKE.TEST",
		"dfs.datanode.kerberos.principal=hdfs/localhost@LAKE.TEST",
		"dfs.web.authentication.kerberos.principal=HTTP/localhost@LAKE.TEST",
		"dfs.namenode.keytab.file="+r.file("hdfs"),
		"dfs.datanode.keytab.file="+r.file("hdfs"),
		"ignore.secure.ports.for.testing=true", // or the web pages would need certificates
	)...)
	t.Cleanup(c.stop)
	return c
}

// logIn sets the variables of the stores that the cluster opens next: a name, then its value.
func (r realm) logIn(c *cluster, variables ...string) {
	c.environment = map[string]string{"HADOOP_CONF_DIR": c.folder, "KRB5_CONFIG": r.file("krb5.conf")}
	for i := 0; i < len(variables); i += 2 {
		c.environment[variables[i]] = variables[i+1]
	}
}

func TestHDFSWithKerberos(t *testing.T) {
	if os.Getenv("LAKEIO_TEST_KERBEROS") == "" {
		t.Skip("./build.sh test kerberos runs this")
	}
	r := startKDC(t)
	roundTrip := func(t *testing.T, c *cluster, owner string) {
		s, data := c.open(t), noise(5, multipartSize)
		require.NoError(t, write(t.Context(), s, "file", data))
		requireContent(t, s, "file", data)
		c.requireReadable(t, s, "file", data)
		require.Equal(t, owner+"\n", c.do(t, "fs", "-stat", "%u", s.Location("file")))
	}
	for name, properties := range map[string][]string{
		"integrity": {"hadoop.rpc.protection=integrity", "dfs.data.transfer.protection=integrity"},
		"privacy":   {"hadoop.rpc.protection=privacy", "dfs.data.transfer.protection=privacy"},
		"AES": {
			"dfs.data.transfer.protection=privacy", "dfs.encrypt.data.transfer=true",
			"dfs.encrypt.data.transfer.cipher.suites=AES/CTR/NoPadding",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := r.startHDFS(t, properties...)
			r.logIn(c, "KRB5CCNAME", "FILE:"+r.file("cache"))
			roundTrip(t, c, "alice")
		})
	}

	c := r.startHDFS(t, "dfs.data.transfer.protection=authentication")
	t.Run("keytab", func(t *testing.T) {
		r.logIn(c, "KRB5KEYTAB", r.file("users"), "KRB5PRINCIPAL", "etl/localhost@LAKE.TEST")
		roundTrip(t, c, "etl")
		r.logIn(c, "KRB5_CLIENT_KTNAME", r.file("users"))
		liveWholeLife(t, c.open(t), lakeio.Access{Environment: c.environment}, func() { c.do(t, "fail-over") })
	})

	t.Run("expiry", func(t *testing.T) {
		r.logIn(c, "KRB5_CLIENT_KTNAME", r.file("brief"))
		fromKeytab := c.open(t)
		r.logIn(c, "KRB5CCNAME", r.file("cache"))
		fromCache := c.open(t)
		r.run(t, "kinit", "-k", "-t", r.file("brief"), "brief")
		for _, s := range []store.Store{fromCache, fromKeytab} {
			require.NoError(t, write(t.Context(), s, "file", []byte("x")))
		}
		time.Sleep(2 * briefTicket)
		store.HangUp(fromKeytab)
		requireContent(t, fromKeytab, "file", []byte("x"))
		store.HangUp(fromCache)
		_, err := read(t.Context(), fromCache, "file", -1)
		requireError(t, err, errs.Storage, "expired", "kinit")
		r.run(t, "kinit", "-k", "-t", r.file("brief"), "brief")
		requireContent(t, fromCache, "file", []byte("x"))
	})

	t.Run("refusals", func(t *testing.T) {
		refused := func(s store.Store, words ...string) {
			t.Helper()
			_, err := read(t.Context(), s, "file", -1)
			requireError(t, err, errs.Storage, words...)
			t.Log(err)
		}
		r.logIn(c, "KRB5_CLIENT_KTNAME", r.file("users"))
		refused(c.open(t, "hadoop.security.authentication", "simple"), "Kerberos settings")
		refused(c.open(t, "dfs.namenode.kerberos.principal", "other/_HOST"), "dfs.namenode.kerberos.principal")
		r.run(t, "kadmin.local", "change_password", "-randkey", "alice")
		refused(c.open(t), "keytab", "kinit -k -t")
	})
}
