package hadoop_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/hadoop"
)

type settings = map[string]string

// load reads the properties from a HADOOP_HOME.
func load(t *testing.T, authority string, properties, variables settings) (*hadoop.Cluster, error) {
	t.Helper()
	home, site := t.TempDir(), []byte("<configuration>")
	for name, value := range properties {
		site = fmt.Appendf(site, "<property><name> %s </name><value>\n%s\n</value></property>", name, value)
	}
	folder := filepath.Join(home, "etc", "hadoop")
	require.NoError(t, os.MkdirAll(folder, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "hdfs-site.xml"), append(site, "</configuration>"...), 0o600))
	return hadoop.Load(authority, "", func(name string) string {
		if name == "HADOOP_HOME" {
			return home
		}
		return variables[name]
	})
}

func TestNameNodes(t *testing.T) {
	federation := settings{
		"fs.defaultFS":                  "hdfs://${main}/",
		"main":                          "ha",
		"loop":                          "${loop}${again}",
		"again":                         "${loop}${loop}",
		"dfs.nameservices":              "ha, single",
		"dfs.ha.namenodes.ha":           "a, b",
		"dfs.namenode.rpc-address.ha.a": "${env.FIRST}:1",
		"dfs.namenode.rpc-address.ha.b": "${env.SECOND:-two}",

		"dfs.namenode.rpc-address.single": "three:3",
	}
	for authority, want := range map[string][]string{
		"":        {"one:1", "two:8020"},
		"ha:8020": {"one:1", "two:8020"},
		"single":  {"three:3"},
		"host":    {"host:8020"},
		"[::1]":   {"[::1]:8020"},
		"host:9":  {"host:9"},
	} {
		cluster, err := load(t, authority, federation, settings{"FIRST": "one", "HADOOP_USER_NAME": "etl"})
		require.NoError(t, err)
		require.Equal(t, want, cluster.NameNodes, authority)
		require.Equal(t, "etl", cluster.Client.User)
	}
}

func TestFileSettings(t *testing.T) {
	for text, want := range map[string]int64{"": 0, "1048576": 1 << 20, "512k": 512 << 10, "128M": 128 << 20, "1g": 1 << 30} {
		cluster, err := load(t, "host", settings{"dfs.blocksize": text}, nil)
		require.NoError(t, err)
		require.Equal(t, want, cluster.BlockSize)
	}
	for text, want := range map[string]fs.FileMode{"": 0o022, "0077": 0o077, "u=rwx,g=rx,o=": 0o027, "a=r,ug=w": 0o113} {
		cluster, err := load(t, "host", settings{"fs.permissions.umask-mode": text}, nil)
		require.NoError(t, err)
		require.Equal(t, want, cluster.Umask)
	}
}

func TestBadConfigurationIsNamed(t *testing.T) {
	for _, bad := range [][3]string{
		{"fs.defaultFS", "file:///", "fs.defaultFS"},
		{"dfs.blocksize", "1000", "dfs.blocksize"},
		{"dfs.blocksize", "99999999999t", "dfs.blocksize"},
		{"dfs.replication", "0", "dfs.replication"},
		{"fs.permissions.umask-mode", "089", "umask-mode"},
		{"dfs.ha.namenodes.name", "a,b", "dfs.nameservices"},
		{"hadoop.security.authentication", "kerberos", "dfs.namenode.kerberos.principal"},
		{"broken", "<", "cannot read"},
	} {
		properties := settings{"fs.defaultFS": "hdfs://name"}
		properties[bad[0]] = bad[1]
		_, err := load(t, "", properties, nil)
		require.ErrorIs(t, err, errs.InvalidInput)
		require.ErrorContains(t, err, bad[2])
	}
}

func TestBadCredentialsAreNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("krb5.conf", []byte("[libdefaults]\ndns_lookup_kdc = false\n"), 0o600))
	require.NoError(t, os.WriteFile("truncated", []byte("\x05\x02\x00\x00\x70\x00hunter2"), 0o600))
	kerberos := settings{"hadoop.security.authentication": "kerberos", "dfs.namenode.kerberos.principal": "nn/_HOST"}
	for _, bad := range [][3]string{
		{"KRB5_CONFIG", "none", "KRB5_CONFIG"},
		{"KRB5CCNAME", "none", "kinit"},
		{"KRB5CCNAME", "KEYRING:persistent:0", "type KEYRING"},
		{"KRB5CCNAME", "FILE:truncated", "damaged"},
		{"KRB5_CLIENT_KTNAME", "none", "keytab none"},
		{"KRB5KEYTAB", "truncated", "damaged"},
	} {
		variables := settings{"KRB5_CONFIG": "none:krb5.conf"}
		variables[bad[0]] = bad[1]
		cluster, err := load(t, "host", kerberos, variables)
		require.NoError(t, err)
		err = cluster.Kerberos.With(func(*client.Client) bool { panic("there is no login") })
		require.ErrorIs(t, err, errs.Storage)
		require.ErrorContains(t, err, bad[2])
		require.NotContains(t, err.Error(), "hunter2")
	}
}
