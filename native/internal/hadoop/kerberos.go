package hadoop

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"lakeio/native/internal/errs"
)

// Kerberos holds a login, and replaces it when it stops working. It reads its files anew each time,
// so it follows a kinit and a new keytab. It is safe for concurrent use.
type Kerberos struct {
	env       Getenv
	principal string // the user's choice among those of a keytab

	mu     sync.Mutex
	client *client.Client
}

// With runs a handshake, and once more with a new login if an older one failed it. Handshakes take
// turns, because a login is not safe for concurrent use.
func (k *Kerberos) With(handshake func(*client.Client) (refused bool)) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.client != nil && !handshake(k.client) {
		return nil
	}
	k.logOut()
	login, err := k.logIn()
	if err == nil {
		k.client = login
		handshake(login)
	}
	return err
}

// Close stops the renewal of tickets.
func (k *Kerberos) Close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.logOut()
}

func (k *Kerberos) logOut() {
	if k.client != nil {
		k.client.Destroy()
		k.client = nil
	}
}

func (k *Kerberos) logIn() (*client.Client, error) {
	conf, err := k.readConfig()
	if err != nil {
		return nil, err
	}
	if path := cmp.Or(k.env("KRB5_CLIENT_KTNAME"), k.env("KRB5KEYTAB")); path != "" {
		path = strings.TrimPrefix(path, "FILE:")
		login, err := k.fromKeytab(path, conf)
		if err != nil {
			return nil, errs.New(errs.Storage, "cannot log in to Kerberos with the keytab %s: %w; "+
				"check it with kinit -k -t, and check the KDCs in krb5.conf", path, err)
		}
		return login, nil
	}
	path := strings.TrimPrefix(cmp.Or(k.env("KRB5CCNAME"), "/tmp/krb5cc_"+strconv.Itoa(os.Getuid())), "FILE:")
	login, err := fromCache(path, conf)
	if err != nil {
		return nil, errs.New(errs.Storage, "cannot log in to Kerberos with the ticket cache %s: %w; "+
			"run kinit with KRB5CCNAME set to a file, or set KRB5_CLIENT_KTNAME to a keytab", path, err)
	}
	return login, nil
}

func (k *Kerberos) readConfig() (*config.Config, error) {
	paths := filepath.SplitList(cmp.Or(k.env("KRB5_CONFIG"), "/etc/krb5.conf"))
	path := paths[max(0, slices.IndexFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}))]
	conf, err := parse(func() (*config.Config, error) { return config.Load(path) })
	if _, harmless := errors.AsType[config.UnsupportedDirective](err); err != nil && !harmless {
		return nil, errs.New(errs.Storage, "cannot read the Kerberos configuration %s: %w; mend it, or KRB5_CONFIG", path, err)
	}
	return conf, nil
}

func (k *Kerberos) fromKeytab(path string, conf *config.Config) (*client.Client, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	keys := keytab.New()
	// The parser's own errors can quote the file, which holds keys.
	if _, err := parse(func() (any, error) { return nil, keys.Unmarshal(data) }); err != nil {
		return nil, errMalformed
	}
	wanted := cmp.Or(k.principal, k.env("KRB5PRINCIPAL"))
	for _, entry := range keys.Entries {
		name, realm := strings.Join(entry.Principal.Components, "/"), entry.Principal.Realm
		if wanted == "" || wanted == name || wanted == name+"@"+realm {
			// Active Directory does not answer the request for FAST.
			login := client.NewWithKeytab(name, realm, keys, conf, client.DisablePAFXFAST(true))
			return login, login.Login()
		}
	}
	return nil, fmt.Errorf("it has no key for %q, which %s or KRB5PRINCIPAL names", wanted, UserOption)
}

func fromCache(path string, conf *config.Config) (*client.Client, error) {
	if kind, _, found := strings.Cut(path, ":"); found && !strings.Contains(kind, "/") {
		return nil, fmt.Errorf("a cache of the type %s cannot be read", kind)
	}
	cache, err := parse(func() (*credentials.CCache, error) { return credentials.LoadCCache(path) })
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(cache.GetEntries(), func(c *credentials.Credential) bool { return time.Now().Before(c.EndTime) }) {
		return nil, errors.New("its tickets have expired")
	}
	return client.NewFromCCache(cache, conf, client.DisablePAFXFAST(true))
}

var errMalformed = errors.New("the file is damaged, or of another kind")

// parse guards one of gokrb5's parsers, which panic on a truncated file.
func parse[T any](parser func() (T, error)) (value T, err error) {
	defer func() {
		if recover() != nil {
			err = errMalformed
		}
	}()
	return parser()
}
