package lakeio

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog/catalogtest"
	"lakeio/native/internal/store/storetest"
)

// grantRoles makes a reader and a writer with the statements of the manual, and returns their configs.
func grantRoles(t *testing.T, owner Config) (reader, writer Config) {
	db, suffix := catalogSQL(t, owner), "_"+strings.ToLower(rand.Text())
	role := func(name string) Config {
		name, password := name+suffix, rand.Text()
		must(db.Exec(fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'", name, password)))
		t.Cleanup(func() { must(db.Exec(fmt.Sprintf("DROP OWNED BY %s; DROP ROLE %[1]s", name))) })
		config, uri := owner, must(url.Parse(owner.Catalog))
		uri.User = url.UserPassword(name, password)
		config.Catalog = uri.String()
		return config
	}
	reader, writer = role("lake_reader"), role("lake_writer")
	grants := regexp.MustCompile("(?s)## Access.*?```sql(.*?)```").FindSubmatch(must(os.ReadFile("../docs/recovery.md")))[1]
	must(db.Exec("REVOKE ALL ON SCHEMA public FROM PUBLIC"))
	must(db.Exec(regexp.MustCompile("lake_(reader|writer)").ReplaceAllString(string(grants), "${0}"+suffix)))
	return reader, writer
}

// fillForReaders makes the table that readsEverything expects.
func fillForReaders(t *testing.T, lake *Lake) *fixture {
	f := newTally(t, lake)
	f.write(row{1, 1}, row{2, 1})
	must(f.CreateTag(t.Context(), "first", nil))
	must(f.Commit(t.Context(), CommitOptions{Writes: []*Staged{f.stage(input(tally, row{1, 2}), WriteOptions{})}, ID: "job"}))
	return f
}

func readsEverything(t *testing.T, lake *Lake) *fixture {
	ctx := t.Context()
	f := &fixture{must(lake.Table(ctx, must(lake.Tables(ctx, ""))[0])), t, tally}
	f.has("1 3", "2 1")
	first := must(f.Snapshots(ctx))[0]
	for _, version := range []Version{AtTag("first"), AtSnapshot(1), AsOf(first.Time)} {
		require.Equal(t, []string{"1 1", "2 1"}, f.rowsOf(ScanOptions{Version: version}))
	}
	require.Equal(t, []string{"2 1"}, must(f.read(f.Get(ctx, input("id int64", row{2}), ScanOptions{}))))
	require.Equal(t, []string{"1 1 -U 2", "1 3 +U 2"}, f.changesAfter(1))
	require.Equal(t, SnapshotID(2), must(f.FindCommit(ctx, "job")).ID)
	require.Len(t, must(f.explainKey("id = 1", Version{})), 2)
	require.Empty(t, must(f.Consumers(ctx)))
	require.Empty(t, must(f.Vacuum(ctx, VacuumOptions{DryRun: true})))
	require.Equal(t, 1, must(lake.BackupCatalog(ctx, BackupOptions{To: t.TempDir()})).Tables)
	f.checksClean()
	return f
}

// everyChange works for a writer, in this order.
func (f *fixture) everyChange() []error {
	ctx := f.t.Context()
	return []error{
		failure(f.Write(ctx, input(tally, row{1, 1}), WriteOptions{})),
		failure(f.Update(ctx, input("n int64", row{0}), where("id = 1"))),
		failure(f.Delete(ctx, where("id = 2"))),
		failure(f.Compact(ctx, CompactOptions{Full: true})),
		failure(f.Rescale(ctx, 2)),
		failure(f.Overwrite(ctx, input(tally, row{1, 1}), nil, WriteOptions{})),
		failure(f.Rollback(ctx, AtSnapshot(1))),
		failure(f.CreateTag(ctx, "new", nil)),
		f.SetConsumer(ctx, "new", 1),
		f.Alter(ctx, SetOptions(opts{"write-only": "true", "file.compression": "zstd"})),
		failure(f.lake.BackupCatalog(ctx, BackupOptions{To: f.t.TempDir(), Hold: true})),
		failure(f.lake.CreateTable(ctx, "new", columns(tally), TableSpec{})),
		f.lake.DropTable(ctx, "t0"),
	}
}

func changesNothing(t *testing.T, config Config) {
	lake, faulty := connectFaulty(t, config)
	f := readsEverything(t, lake)
	for _, err := range f.everyChange() {
		refused(t, err, ErrStorage, "read-only", "nothing was changed")
	}
	require.Zero(t, faulty.Count(storetest.Create, storetest.Delete))
	f.has("1 3", "2 1")
}

func TestPostgresRoles(t *testing.T) {
	owner := fillForReaders(t, connect(t, Config{Catalog: catalogtest.Postgres(t)})).lake
	reader, writer := grantRoles(t, owner.config)
	changesNothing(t, reader)

	require.NoError(t, owner.catalog.PrepareService(t.Context()))
	must(connect(t, reader).catalog.Activity(t.Context(), "", 1))
	require.NoError(t, errors.Join(readsEverything(t, connect(t, writer)).everyChange()...))
	must(MoveCatalog(t.Context(), writer, catalogtest.SQLite(t), MoveOptions{}))
}

func TestAReaderWaitsForTheCommitUnderWay(t *testing.T) {
	var beforeCommit atomic.Pointer[func()]
	config := Config{Catalog: catalogtest.Postgres(t)}
	config.catalogOptions.AroundCommit = func(commit func() error) error {
		if hook := beforeCommit.Swap(nil); hook != nil {
			(*hook)()
		}
		return commit()
	}
	f := fillForReaders(t, connect(t, config))
	readerConfig, _ := grantRoles(t, f.lake.config)
	reader, db, staged := f.reopened(readerConfig), catalogSQL(t, config), f.stage(input(tally, row{1, 4}), WriteOptions{})

	answer := make(chan Version, 1)
	beforeCommit.Store(new(func() {
		go func() { answer <- must(reader.Pin(t.Context(), AsOf(time.Now()))) }()
		require.Eventually(t, func() bool {
			const waiting = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'SELECT 1 FROM pg_locks%'"
			return len(answer) > 0 || db.QueryRow(waiting).Scan(new(int)) == nil
		}, time.Minute, 5*time.Millisecond)
	}))
	must(f.lake.Commit(t.Context(), staged))
	require.Equal(t, SnapshotID(3), *(<-answer).Snapshot)
}

const readOnlyVariable = "LAKEIO_TEST_READ_ONLY_WAREHOUSE"

// The reader is a process of its own: root, whom permissions do not bind, must become another user.
func TestAReadOnlyWarehouse(t *testing.T) {
	if warehouse := os.Getenv(readOnlyVariable); warehouse != "" {
		if os.Getuid() == 0 {
			const nobody = 65534
			require.NoError(t, errors.Join(syscall.Setgid(nobody), syscall.Setuid(nobody)))
		}
		changesNothing(t, Config{Warehouse: warehouse})
		return
	}
	root := filepath.Dir(t.TempDir())
	warehouse, scratch := filepath.Join(root, "lake"), filepath.Join(root, "scratch")
	require.NoError(t, errors.Join(os.Chmod(root, 0o755), os.Mkdir(scratch, 0o777), os.Chmod(scratch, 0o777)))
	lake := fillForReaders(t, connect(t, Config{Warehouse: warehouse})).lake
	permit := func(mode fs.FileMode) (paths []string) {
		require.NoError(t, filepath.WalkDir(warehouse, func(path string, _ fs.DirEntry, err error) error {
			paths = append(paths, path)
			return errors.Join(err, os.Chmod(path, mode))
		}))
		return paths
	}
	readAsAnother := func() {
		before := permit(0o555)
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), readOnlyVariable+"="+warehouse, "TMPDIR="+scratch, "GOTMPDIR=")
		output, err := child.CombinedOutput()
		require.Equal(t, before, permit(0o755))
		require.NoError(t, err, "%s", output)
	}
	readAsAnother()
	require.NoError(t, lake.Close())
	require.NoFileExists(t, filepath.Join(warehouse, catalogFile+"-wal"))
	readAsAnother()
}

func TestReadOnlyS3Credentials(t *testing.T) {
	root, options := storetest.S3(t)
	config := Config{Warehouse: root, Catalog: catalogtest.SQLite(t), Access: Access{Options: options, Environment: storetest.Environment()}}
	owner := fillForReaders(t, connect(t, config))

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	session, err := sts.New(sts.Options{
		Region: options["s3.region"], BaseEndpoint: new(options["s3.endpoint"]),
		Credentials: credentials.NewStaticCredentialsProvider(options["s3.access-key-id"], options["s3.secret-access-key"], ""),
	}).AssumeRole(ctx, &sts.AssumeRoleInput{
		RoleArn: new("arn:aws:iam::000000000000:role/reader"), RoleSessionName: new("reader"),
		Policy: new(`{"Version": "2012-10-17", "Statement": [
			{"Effect": "Allow", "Action": ["s3:GetObject", "s3:ListBucket"], "Resource": ["arn:aws:s3:::*"]}]}`),
	})
	require.NoError(t, err, "this test needs MinIO's session policies")
	config.Options = opts{
		"s3.endpoint": options["s3.endpoint"], "s3.region": options["s3.region"], "s3.path-style-access": "true",
		"s3.access-key-id": *session.Credentials.AccessKeyId, "s3.secret-access-key": *session.Credentials.SecretAccessKey,
		"s3.session-token": *session.Credentials.SessionToken,
	}
	f := readsEverything(t, connect(t, config))
	refused(t, failure(f.Write(ctx, input(tally, row{1, 1}), WriteOptions{})), ErrStorage, "access denied")
	refused(t, failure(f.Compact(ctx, CompactOptions{Full: true})), ErrStorage, "access denied")
	require.Equal(t, SnapshotID(2), owner.last())
	require.Empty(t, owner.vacuumAll())
}
