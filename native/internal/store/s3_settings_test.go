package store_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/store"
	"lakeio/native/internal/store/storetest"
)

type settings = map[string]string

func with(base, changes settings) settings {
	merged := maps.Clone(base)
	maps.Copy(merged, changes)
	return merged
}

func tempFile(t *testing.T, content string) string {
	name := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	return name
}

// requireEveryCallFails also expects that no message shows "hunter2".
func requireEveryCallFails(t *testing.T, s store.Store, words ...string) {
	t.Helper()
	_, openErr := s.Open(t.Context(), "file", -1)
	_, readErr := read(t.Context(), s, "file", 3<<20)
	for _, err := range []error{
		openErr,
		readErr,
		write(t.Context(), s, "file", noise(1, store.FirstPartSize)),
		write(t.Context(), s, "file", noise(1, multipartSize)),
		s.PutNew(t.Context(), "file", nil),
		s.Delete(t.Context(), "file"),
		s.DeleteAll(t.Context(), "folder"),
		s.List(t.Context(), "", nil),
	} {
		requireError(t, err, errs.Storage, words...)
		require.NotContains(t, fmt.Sprintf("%+v", err), "hunter2")
	}
}

func TestErrorsNameTheCauseAndTheOption(t *testing.T) {
	root, options := storetest.S3(t)
	closed := httptest.NewServer(nil)
	closed.Close()
	for name, c := range map[string]struct {
		root    string
		changes settings
		words   []string
	}{
		"bucket": {"s3://no-such-bucket-here/p", nil, []string{`bucket "no-such-bucket-here" does not exist`}},
		"key":    {root, settings{"s3.access-key-id": "hunter2"}, []string{"wrong credentials", "s3.access-key-id"}},
		"secret": {root, settings{"s3.secret-access-key": "hunter2"}, []string{"wrong credentials", "s3.secret-access-key"}},
		"token":  {root, settings{"s3.session-token": "hunter2"}, []string{"wrong credentials", "s3.session-token"}},
		"none": {
			root,
			settings{"s3.access-key-id": "", "s3.secret-access-key": ""},
			[]string{"no S3 credentials", "s3.access-key-id"},
		},
		"endpoint": {
			root,
			settings{"s3.endpoint": strings.Replace(closed.URL, "//", "//me:hunter2/#@", 1)},
			[]string{"cannot reach " + closed.URL, "refused", "s3.endpoint"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "bucket" && onSeaweedFS() {
				t.Skip("SeaweedFS creates the bucket that an administrator writes to")
			}
			requireEveryCallFails(t, open(t, c.root, store.Config{Options: with(options, c.changes)}), c.words...)
		})
	}
}

func TestDeniedAccess(t *testing.T) {
	root, options := storetest.S3(t)
	role, err := sts.New(sts.Options{
		Region:       "us-east-1",
		BaseEndpoint: new(options["s3.endpoint"]),
		Credentials:  credentials.NewStaticCredentialsProvider(options["s3.access-key-id"], options["s3.secret-access-key"], ""),
	}).AssumeRole(t.Context(), &sts.AssumeRoleInput{
		RoleArn:         new("arn:aws:iam::000000000000:role/nobody"),
		RoleSessionName: new("test"),
		Policy:          new(`{"Version":"2012-10-17","Statement":[{"Effect":"Deny","Action":"s3:*","Resource":"arn:aws:s3:::*"}]}`),
	})
	require.NoError(t, err)
	requireEveryCallFails(t, open(t, root, store.Config{Options: with(options, settings{
		"s3.access-key-id":     *role.Credentials.AccessKeyId,
		"s3.secret-access-key": *role.Credentials.SecretAccessKey,
		"s3.session-token":     *role.Credentials.SessionToken,
	})}), "access denied", "policy")
}

func TestWrongRegion(t *testing.T) {
	p := newProxy(t, store.Config{})
	p.spoilAll("GET", refuse(http.StatusMovedPermanently, "PermanentRedirect"))
	_, err := p.Open(t.Context(), "file", -1)
	requireError(t, err, errs.Storage, "set s3.region to eu-north-1")
	require.Equal(t, 1, p.count("GET"))
}

func TestBadOptions(t *testing.T) {
	good := settings{"s3.endpoint": "http://127.0.0.1:1", "memory-limit": "ignored here"}
	for option, value := range map[string]string{
		"s3.endpoint":          "ftp://me:hunter2@127.0.0.1",
		"s3.region":            "hunter2/",
		"s3.path-style-access": "maybe",
		"s3.secret-access-key": "hunter2",
	} {
		c := store.Config{Options: with(good, settings{option: value}), Environment: storetest.Environment()}
		_, err := store.Open(t.Context(), "s3://bucket", c)
		requireError(t, err, errs.InvalidInput, option)
		require.NotContains(t, err.Error(), "hunter2")
	}
	_, err := store.Open(t.Context(), "s3://bucket",
		store.Config{Options: good, Environment: with(storetest.Environment(), settings{"AWS_PROFILE": "absent"})})
	requireError(t, err, errs.Storage, `profile "absent"`)
}

func TestOptionsBeatVariablesWhichBeatTheProfile(t *testing.T) {
	t.Setenv("AWS_REGION", "from-the-process")
	check := func(options, environment settings, endpoint, region string, pathStyle bool) {
		t.Helper()
		gotEndpoint, gotRegion, gotStyle := store.Resolved(open(t, "s3://bucket", store.Config{Options: options, Environment: environment}))
		require.Equal(t, []any{endpoint, region, pathStyle}, []any{gotEndpoint, gotRegion, gotStyle})
	}
	environment := storetest.Environment()
	check(settings{"s3.endpoint": "localhost:1"}, environment, "https://localhost:1", "us-east-1", true)
	environment["AWS_CONFIG_FILE"] = tempFile(t, "[default]\nregion = r1\nendpoint_url = http://localhost:1\n")
	check(nil, environment, "http://localhost:1", "r1", true)
	environment = with(environment, settings{"AWS_DEFAULT_REGION": "r2", "AWS_ENDPOINT_URL_S3": "http://localhost:2"})
	check(nil, environment, "http://localhost:2", "r2", true)
	options := settings{"s3.region": "r3", "s3.endpoint": "http://localhost:3", "s3.path-style-access": "FALSE"}
	check(options, environment, "http://localhost:3", "r3", false)
}

func TestCredentialChain(t *testing.T) {
	root, options := storetest.S3(t)
	key, secret, endpoint := options["s3.access-key-id"], options["s3.secret-access-key"], options["s3.endpoint"]
	keys := fmt.Sprintf("aws_access_key_id = %s\naws_secret_access_key = %s\n", key, secret)
	asJSON := fmt.Sprintf(`{"Version": 1, "AccessKeyId": %q, "SecretAccessKey": %q}`, key, secret)
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") == "container-token":
			fmt.Fprint(w, asJSON)
		case r.FormValue("WebIdentityToken") == "web-token":
			fmt.Fprintf(w, "<R><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>%s</AccessKeyId>"+
				"<SecretAccessKey>%s</SecretAccessKey><SessionToken/><Expiration>2999-01-01T00:00:00Z</Expiration>"+
				"</Credentials></AssumeRoleWithWebIdentityResult></R>", key, secret)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer agent.Close()
	const role = "arn:aws:iam::000000000000:role/writer"

	// What the process has must not show through.
	t.Setenv("AWS_ACCESS_KEY_ID", "stale")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "stale")
	t.Setenv("AWS_PROFILE", "stale")
	for name, variables := range map[string]settings{
		"variables": {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret},
		"profile":   {"AWS_PROFILE": "p", "AWS_SHARED_CREDENTIALS_FILE": tempFile(t, "[p]\n"+keys)},
		"process":   {"AWS_CONFIG_FILE": tempFile(t, "[default]\ncredential_process = cat "+tempFile(t, asJSON)+"\n")},
		"role":      {"AWS_CONFIG_FILE": tempFile(t, "[default]\nrole_arn = "+role+"\nsource_profile = p\n[profile p]\n"+keys)},
		"container": {
			"AWS_CONTAINER_CREDENTIALS_FULL_URI":     agent.URL,
			"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": tempFile(t, "container-token"),
		},
		"web identity": {
			"AWS_ENDPOINT_URL_STS": agent.URL, "AWS_ROLE_ARN": role, "AWS_WEB_IDENTITY_TOKEN_FILE": tempFile(t, "web-token"),
		},
	} {
		variables["AWS_ENDPOINT_URL"] = endpoint
		s := open(t, root, store.Config{Environment: with(storetest.Environment(), variables)})
		require.NoError(t, s.PutNew(t.Context(), name, nil), name)
	}
}

func TestProcessVariablesApplyWithoutAnEnvironment(t *testing.T) {
	root, options := storetest.S3(t)
	for name, value := range with(storetest.Environment(), settings{
		"AWS_ACCESS_KEY_ID":     options["s3.access-key-id"],
		"AWS_SECRET_ACCESS_KEY": options["s3.secret-access-key"],
		"AWS_SESSION_TOKEN":     "",
		"AWS_PROFILE":           "",
	}) {
		t.Setenv(name, value)
	}
	s, err := store.Open(t.Context(), root, store.Config{Options: settings{"s3.endpoint": options["s3.endpoint"]}})
	require.NoError(t, err)
	defer s.Close()
	require.NoError(t, s.PutNew(t.Context(), "file", nil))
}

func TestWithoutCredentialsNothingIsAsked(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	environment := with(storetest.Environment(), settings{
		"AWS_ENDPOINT_URL": server.URL, "AWS_EC2_METADATA_SERVICE_ENDPOINT": server.URL,
	})
	requireEveryCallFails(t, open(t, "s3://bucket", store.Config{Environment: environment}), "no S3 credentials")

	environment["AWS_CONFIG_FILE"] = tempFile(t, "[default]\ncredential_process = echo hunter2\n")
	requireEveryCallFails(t, open(t, "s3://bucket", store.Config{Environment: environment}), "credential_process")
	require.Zero(t, requests.Load())
}

func TestPrivateCertificateAuthority(t *testing.T) {
	p := newProxy(t, store.Config{})
	root, options := storetest.S3(t)
	secure := httptest.NewUnstartedServer(p)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	c := store.Config{Options: with(options, settings{"s3.endpoint": secure.URL}), Environment: storetest.Environment()}
	requireError(t, open(t, root, c).PutNew(t.Context(), "file", nil), errs.Storage, "certificate", "AWS_CA_BUNDLE")

	c.Environment["AWS_CA_BUNDLE"] = tempFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	s := open(t, root, c)
	require.NoError(t, write(t.Context(), s, "file", noise(1, multipartSize)))
	requireContent(t, s, "file", noise(1, multipartSize))
}
