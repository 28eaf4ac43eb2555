// Package hadoop reads a machine's Hadoop configuration and its Kerberos credentials.
package hadoop

import (
	"cmp"
	"io/fs"
	"log/slog"
	"math"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"lakeio/native/internal/errs"
)

// UserOption is the lake option that names the user.
const UserOption = "hdfs.user"

const (
	defaultPort     = "8020"
	defaultUmask    = "022"
	maxSubstitution = 20 // as in Hadoop; it ends a property that names itself
	checksumBytes   = 512
)

// Getenv returns an environment variable, or "" if it is not set.
type Getenv func(name string) string

// Cluster says how to reach one HDFS, and how to create files in it.
type Cluster struct {
	// Authority is the nameservice or the NameNode, as it stands in a URI.
	Authority string
	NameNodes []string

	// Client holds the settings that all connections share. It lacks addresses and credentials.
	Client hdfs.ClientOptions

	// Kerberos is nil unless the configuration asks for it.
	Kerberos *Kerberos

	// Replication and BlockSize are 0 where the NameNode's own values apply.
	Replication int
	BlockSize   int64
	Umask       fs.FileMode
}

// Load describes the cluster that a URI's authority names: the default one if that is empty. It
// makes no request.
func Load(authority, userName string, env Getenv) (*Cluster, error) {
	conf, source, err := readSite(env)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Authority: authority, Client: hdfs.ClientOptionsFromConf(conf)}
	if authority == "" {
		address, ok := strings.CutPrefix(cmp.Or(conf["fs.defaultFS"], conf["fs.default.name"]), "hdfs://")
		if c.Authority, _, _ = strings.Cut(address, "/"); !ok || c.Authority == "" {
			return nil, errs.New(errs.InvalidInput, "hdfs:/// stands for fs.defaultFS, but %s names no HDFS there; "+
				"set HADOOP_CONF_DIR to the folder of core-site.xml, or write hdfs://host:port/path", source)
		}
	}
	if c.NameNodes, err = nameNodes(conf, c.Authority, source); err != nil {
		return nil, err
	}
	if err := c.readFileSettings(conf, source); err != nil {
		return nil, err
	}
	if c.Client.KerberosClient == nil {
		c.Client.User, err = simpleUser(userName, env)
		return c, err
	}
	if c.Client.KerberosServicePrincipleName == "" {
		return nil, errs.New(errs.InvalidInput, "%s asks for Kerberos, but lacks dfs.namenode.kerberos.principal; "+
			"copy it from the cluster's hdfs-site.xml", source)
	}
	if protection := strings.ToLower(conf["hadoop.rpc.protection"]); protection != "" && !strings.Contains(protection, "authentication") {
		warnOfPlainRequests()
	}
	c.Client.KerberosClient, c.Kerberos = nil, &Kerberos{env: env, principal: userName}
	return c, nil
}

var warnOfPlainRequests = sync.OnceFunc(func() {
	slog.Warn("lakeio: hadoop.rpc.protection covers only the NameNode's replies; requests, which hold paths, are neither signed nor encrypted")
})

// readSite also returns what to call the configuration in a message.
func readSite(env Getenv) (conf hadoopconf.HadoopConf, source string, err error) {
	folders := []string{"/etc/hadoop/conf"}
	if folder := env("HADOOP_CONF_DIR"); folder != "" {
		folders = []string{folder}
	} else if home := env("HADOOP_HOME"); home != "" {
		folders = []string{filepath.Join(home, "etc", "hadoop"), filepath.Join(home, "conf"), folders[0]}
	}
	for _, folder := range folders {
		source = "the Hadoop configuration in " + folder
		if conf, err = hadoopconf.Load(folder); err != nil {
			return nil, "", errs.New(errs.InvalidInput, "cannot read %s: %w; mend it, or HADOOP_CONF_DIR", source, err)
		} else if conf != nil {
			return substituted(conf, env), source, nil
		}
	}
	return nil, "the Hadoop configuration, of which there is none in " + strings.Join(folders, " or ") + ",", nil
}

var variablePattern = regexp.MustCompile(`\$\{[^}$ ]+\}`)

// substituted trims names and values, and fills in ${property} and ${env.NAME:-default}.
func substituted(raw hadoopconf.HadoopConf, env Getenv) hadoopconf.HadoopConf {
	conf := hadoopconf.HadoopConf{}
	for name, value := range raw {
		conf[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	for name, value := range conf {
		for range maxSubstitution {
			variable := variablePattern.FindString(value)
			if variable == "" {
				break
			}
			key := variable[2 : len(variable)-1]
			text := conf[key]
			if key, ok := strings.CutPrefix(key, "env."); ok {
				key, fallback, _ := strings.Cut(key, ":-")
				text = cmp.Or(env(key), fallback)
			}
			if text == "" || key == name || len(value) > math.MaxUint16 {
				break
			}
			value = strings.Replace(value, variable, text, 1)
		}
		conf[name] = value
	}
	return conf
}

func nameNodes(conf hadoopconf.HadoopConf, authority, source string) ([]string, error) {
	// Hadoop accepts a nameservice with the default port, and some tools add it.
	service := strings.TrimSuffix(authority, ":"+defaultPort)
	addresses := conf.NamenodesForNameservice(service)
	if addresses == nil {
		if conf["dfs.ha.namenodes."+service] != "" {
			return nil, errs.New(errs.InvalidInput, "%s has no NameNode for the nameservice %s; list it in dfs.nameservices, "+
				"and set dfs.namenode.rpc-address.%s.* for each of its NameNodes", source, service, service)
		}
		addresses = []string{authority}
	}
	for i, address := range addresses {
		if _, _, err := net.SplitHostPort(address); err != nil {
			addresses[i] = address + ":" + defaultPort
		}
	}
	return addresses, nil
}

func (c *Cluster) readFileSettings(conf hadoopconf.HadoopConf, source string) error {
	invalid := func(name, example string) error {
		return errs.New(errs.InvalidInput, "%s has %q for %s; give a value such as %s", source, conf[name], name, example)
	}
	if text := conf["dfs.replication"]; text != "" {
		copies, err := strconv.ParseUint(text, 10, 15)
		if c.Replication = int(copies); err != nil || copies == 0 {
			return invalid("dfs.replication", "3")
		}
	}
	for _, name := range []string{"dfs.block.size", "dfs.blocksize"} {
		if text := conf[name]; text != "" {
			if c.BlockSize = parseSize(text); c.BlockSize == 0 || c.BlockSize%checksumBytes != 0 {
				return invalid(name, "128m")
			}
		}
	}
	var ok bool
	if c.Umask, ok = parseUmask(cmp.Or(conf["fs.permissions.umask-mode"], defaultUmask)); !ok {
		return invalid("fs.permissions.umask-mode", "022 or u=rwx,g=rx,o=")
	}
	return nil
}

// parseSize returns 0 for a text that is not a size.
func parseSize(text string) int64 {
	shift := 10 * (strings.Index("kmgt", strings.ToLower(text[len(text)-1:])) + 1)
	if shift > 0 {
		text = text[:len(text)-1]
	}
	size, err := strconv.ParseUint(text, 10, 63-shift)
	if err != nil {
		return 0
	}
	return int64(size << shift)
}

var clausePattern = regexp.MustCompile(`^([ugoa]*)=([rwx]*)$`)

// parseUmask takes the octal form, which says what is denied, or the symbolic one, which says what
// is allowed.
func parseUmask(text string) (fs.FileMode, bool) {
	if mask, err := strconv.ParseUint(text, 8, 9); err == nil {
		return fs.FileMode(mask), true
	}
	bits := map[rune]fs.FileMode{'u': 0o700, 'g': 0o070, 'o': 0o007, 'a': 0o777, 'r': 0o444, 'w': 0o222, 'x': 0o111}
	union := func(letters string) (mode fs.FileMode) {
		for _, letter := range letters {
			mode |= bits[letter]
		}
		return mode
	}
	mask := fs.ModePerm
	for clause := range strings.SplitSeq(text, ",") {
		match := clausePattern.FindStringSubmatch(strings.TrimSpace(clause))
		if match == nil {
			return 0, false
		}
		mask &^= union(cmp.Or(match[1], "a")) & union(match[2])
	}
	return mask, true
}

func simpleUser(option string, env Getenv) (string, error) {
	if name := cmp.Or(option, env("HADOOP_USER_NAME")); name != "" {
		return name, nil
	}
	current, err := user.Current()
	if err != nil {
		return "", errs.New(errs.InvalidInput, "user %d has no name to give to HDFS; set %s or HADOOP_USER_NAME", os.Getuid(), UserOption)
	}
	return current.Username, nil
}
