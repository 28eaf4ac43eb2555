//go:build linux

package chaos

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
	"lakeio/native/internal/catalog/catalogtest"
	"lakeio/native/internal/store/storetest"
)

func TestRestartsOfTheServersAreRiddenOut(t *testing.T) {
	t.Parallel()
	random := seeded(t)
	var config lakeio.Config
	var minio, postgres *server
	minio, config.Warehouse, config.Options = startMinIO(t)
	postgres, config.Catalog = startPostgres(t)
	w := newWorld(t, config)
	w.run()
	w.awaitProgress()

	outages := []time.Duration{time.Second}
	if long() {
		outages = append(slices.Repeat([]time.Duration{0, time.Second}, 3), 30*time.Second)
	}
	for _, outage := range outages {
		for _, s := range []*server{postgres, minio} {
			for _, down := range []func(){s.shutDown, s.crash} {
				w.clock.aim(t, random, pick(random, writing, staging, committing))
				began := time.Now()
				down()
				time.Sleep(outage)
				s.up()
				t.Logf("%s was away for %.1f s", s.name, time.Since(began).Seconds())
				w.awaitProgress()
			}
		}
	}
	w.finish()
}

func TestSlowDownsAndDroppedConnectionsAreRiddenOut(t *testing.T) {
	t.Parallel()
	random := seeded(t)
	config := lakeio.Config{Catalog: catalogtest.Postgres(t)}
	config.Warehouse, config.Options = storetest.S3(t)
	p := newProxy(t, &config)
	w := newWorld(t, config)
	w.run()
	w.awaitProgress()

	// Each request of the upload in parts meets a fault, and so does one in five of the others.
	faults := []fault{slowDown, dropAtOnce, cutRequest, loseReply, cutReply, dropAtLast}
	met := map[string]bool{}
	p.spoil(func(r *http.Request) fault {
		ofUpload := r.Method != http.MethodGet && (r.URL.Query().Has("uploads") || r.URL.Query().Has("uploadId"))
		first := !met[r.Method+r.RequestURI]
		met[r.Method+r.RequestURI] = true
		f := pick(random, faults...)
		switch {
		case f == cutRequest && r.ContentLength == 0:
			f = cutReply
		case f == cutReply && (r.Method == http.MethodPut || r.Method == http.MethodDelete):
			f = loseReply
		}
		if ofUpload && first || random.IntN(5) == 0 {
			return f
		}
		return relay
	})
	require.NoError(t, writeBulk(t.Context(), w.lake))
	w.requireBulk(noise())
	each := 5
	if long() {
		each = 200
	}
	for _, f := range faults {
		for p.counts()[f] < each {
			w.awaitProgress()
		}
	}

	// Then the server turns everyone away for a while.
	p.spoil(func(*http.Request) fault { return slowDown })
	time.Sleep(2 * time.Second)
	p.spoil(nil)
	w.awaitProgress()
	t.Logf("requests: %v", p.counts())
	w.finish()
	require.Zero(t, p.unfinishedUploads(t))
}
