package store_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/parallel"
	"lakeio/native/internal/store"
	"lakeio/native/internal/store/storetest"
)

const shortStall = 300 * time.Millisecond

func TestRequestCounts(t *testing.T) {
	p := newProxy(t, store.Config{})
	p.spoilAll("PUT", func(p *proxy, w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Content-Sha256") != "UNSIGNED-PAYLOAD" || r.Header.Get("Expect") != "" {
			refuse(http.StatusBadRequest, "Wasteful")(p, w, r)
			return
		}
		relay(p, w, r)
	})
	require.NoError(t, write(t.Context(), p, "file", noise(1, store.FirstPartSize)))
	file, err := p.Open(t.Context(), "file", store.FirstPartSize)
	require.NoError(t, err)
	require.True(t, file.Remote())
	require.NoError(t, file.ReadAt(t.Context(), make([]byte, 1<<20), 5))
	require.Equal(t, map[string]int{"PUT": 1, "GET": 1}, p.counts)
	require.NoError(t, file.ReadAt(t.Context(), make([]byte, 4<<20), 5))
	require.Equal(t, 1+2, p.count("GET"))
}

func TestEveryCallIsRetried(t *testing.T) {
	p := newProxy(t, store.Config{})
	for _, name := range []string{"PUT", "begin", "part", "complete", "GET", "list", "DELETE"} {
		p.spoil(name, unavailable, drop, refuse(http.StatusInternalServerError, "InternalError"), refuse(499, ""))
	}
	for _, size := range []int{100, multipartSize} {
		require.NoError(t, write(t.Context(), p, "d/file", noise(1, size)))
		requireContent(t, p, "d/file", noise(1, size))
	}
	require.Equal(t, []string{"d/file"}, list(t, p, ""))
	p.spoilAll("batch", refuse(http.StatusNotImplemented, "NotImplemented"))
	require.NoError(t, p.DeleteAll(t.Context(), "d"))
	require.Empty(t, list(t, p.direct, ""))
}

func TestRetriesHaveNoQuota(t *testing.T) {
	p := newProxy(t, store.Config{})
	for range 100 { // the SDK's own quota ends after 100 retries
		p.spoil("DELETE", unavailable, unavailable)
		require.NoError(t, p.Delete(t.Context(), "file"))
	}
	require.Equal(t, 300, p.count("DELETE"))
}

func TestRetriesEnd(t *testing.T) {
	p := newProxy(t, store.Config{})
	p.spoilAll("PUT", unavailable)
	err := write(t.Context(), p, "file", nil)
	requireError(t, err, errs.Storage, "503", "SlowDown", p.Location("file"))
	require.Contains(t, err.Error(), "Credential=***/")
	require.Equal(t, 30, p.count("PUT"))
}

func TestDamagedUploadIsSentAgain(t *testing.T) {
	p := newProxy(t, store.Config{})
	p.spoil("PUT", flipBit)
	p.spoil("part", flipBit)
	for _, size := range []int{100, multipartSize} {
		require.NoError(t, write(t.Context(), p, "file", noise(1, size)))
		requireContent(t, p.direct, "file", noise(1, size))
	}
	require.Equal(t, 2, p.count("PUT"))
	require.Equal(t, 3, p.count("part"))

	// A store's first upload does not know yet which checksum the server honours.
	p = newProxy(t, store.Config{})
	p.spoil("part", flipBit)
	require.NoError(t, write(t.Context(), p, "file", noise(1, multipartSize)))
	requireContent(t, p.direct, "file", noise(1, multipartSize))
	p = newProxy(t, store.Config{})
	p.spoil("PUT", flipBit)
	require.NoError(t, p.PutNew(t.Context(), "id", noise(1, 100)))
	requireContent(t, p.direct, "id", noise(1, 100))
}

func onSeaweedFS() bool { return os.Getenv("LAKEIO_TEST_S3_SERVER") == "SeaweedFS" }

func TestChecksumsCanBeSwitchedOff(t *testing.T) {
	environment := storetest.Environment()
	environment["AWS_REQUEST_CHECKSUM_CALCULATION"] = "WHEN_REQUIRED"
	p := newProxy(t, store.Config{Environment: environment})
	for _, name := range []string{"PUT", "begin", "part"} {
		p.spoilAll(name, func(p *proxy, w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("X-Amz-Checksum-Crc32c")+r.Header.Get("X-Amz-Checksum-Algorithm") != "" {
				refuse(http.StatusNotImplemented, "NotImplemented")(p, w, r)
				return
			}
			relay(p, w, r)
		})
	}
	for _, size := range []int{100, multipartSize} {
		require.NoError(t, write(t.Context(), p, "file", noise(1, size)))
		requireContent(t, p.direct, "file", noise(1, size))
	}
}

func TestLostReplies(t *testing.T) {
	p := newProxy(t, store.Config{})
	p.spoil("part", loseReply)
	p.spoil("complete", loseReply)
	require.NoError(t, write(t.Context(), p, "file", noise(1, multipartSize)))
	requireContent(t, p.direct, "file", noise(1, multipartSize))
	require.Equal(t, 2, p.count("complete"))
	if !onSeaweedFS() { // which lets an upload be completed twice
		require.Equal(t, 1, p.count("HEAD"))
	}

	p.spoil("PUT", loseReply)
	require.NoError(t, p.PutNew(t.Context(), "id", []byte("same")))
	p.spoil("PUT", loseReply)
	requireError(t, p.PutNew(t.Context(), "id", []byte("same")), errs.AlreadyExists)
}

func TestAnOlderObjectIsNotTakenForACompletedUpload(t *testing.T) {
	p := newProxy(t, store.Config{})
	require.NoError(t, write(t.Context(), p, "file", noise(1, multipartSize)))
	p.spoil("complete", drop, refuse(http.StatusNotFound, "NoSuchUpload"))
	requireError(t, write(t.Context(), p, "file", noise(2, multipartSize)), errs.Storage, "NoSuchUpload")
}

func TestAnErrorAfterA200IsRetried(t *testing.T) {
	p := newProxy(t, store.Config{})
	p.spoil("complete", refuse(http.StatusOK, "InternalError"))
	require.NoError(t, write(t.Context(), p, "file", noise(1, multipartSize)))
	requireContent(t, p.direct, "file", noise(1, multipartSize))
}

// watchAbort returns a channel that gives the server's answer to an abort.
func watchAbort(p *proxy) <-chan int {
	status := make(chan int, 1)
	p.spoil("abort", unavailable, func(p *proxy, w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		relay(p, reply, r)
		status <- reply.Code
		w.WriteHeader(reply.Code)
	})
	return status
}

func TestFailedUploadIsAborted(t *testing.T) {
	for _, name := range []string{"part", "complete"} {
		p := newProxy(t, store.Config{})
		aborted := watchAbort(p)
		p.spoil(name, refuse(http.StatusForbidden, "AccessDenied"))
		requireError(t, write(t.Context(), p, "file", noise(1, multipartSize)), errs.Storage, "access denied")
		require.Len(t, aborted, 1)
		require.Equal(t, http.StatusNoContent, <-aborted)
		require.Empty(t, list(t, p.direct, ""))
		require.NoError(t, write(t.Context(), p, "file", noise(1, multipartSize)))
	}
}

func TestCancelledUploadIsAborted(t *testing.T) {
	for name, then := range map[string]fault{"begin": relay, "part": hang} {
		p := newProxy(t, store.Config{})
		aborted := watchAbort(p)
		ctx, cancel := context.WithCancel(t.Context())
		p.spoilAll(name, func(p *proxy, w http.ResponseWriter, r *http.Request) {
			cancel()
			then(p, w, r)
		})
		requireError(t, write(ctx, p, "file", noise(1, multipartSize)), errs.Cancelled)
		require.Len(t, aborted, 1, name)
		require.Equal(t, http.StatusNoContent, <-aborted)
	}
}

func TestBrokenBodyResumes(t *testing.T) {
	p := newProxy(t, store.Config{})
	data := noise(1, 3<<19)
	require.NoError(t, write(t.Context(), p.direct, "file", data))
	p.spoilAll("GET", after(100_000, drop)) // more breaks than one request may have failures
	requireContent(t, p, "file", data)
	require.Equal(t, 1+16, p.count("GET"))

	p.spoilAll("GET", after(10, drop))
	_, err := read(t.Context(), p, "file", int64(len(data)))
	requireError(t, err, errs.Storage, "unexpected EOF")
}

func TestStallsAreRetriedAndThenFail(t *testing.T) {
	p := newProxy(t, store.Config{})
	store.Hurry(p.Store, shortStall)
	data := noise(1, 1000)
	require.NoError(t, write(t.Context(), p.direct, "file", data))
	p.spoilAll("GET", hang)
	_, err := read(t.Context(), p, "file", 1000)
	requireError(t, err, errs.Storage, "timeout", "s3.endpoint")

	// The proxy answers for itself, so that a slow server cannot add stalls.
	p.spoilAll("GET", func(p *proxy, w http.ResponseWriter, r *http.Request) {
		var from int
		_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d", &from)
		w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-999/1000", from))
		w.WriteHeader(http.StatusPartialContent)
		_, _ = w.Write(data[from : from+500])
		_ = http.NewResponseController(w).Flush()
		hang(p, w, r)
	})
	got, err := read(t.Context(), p, "file", 1000)
	require.NoError(t, err)
	require.Equal(t, data, got)
}

func TestCancelEndsAStalledRead(t *testing.T) {
	p := newProxy(t, store.Config{})
	require.NoError(t, write(t.Context(), p.direct, "file", noise(1, 4<<20)))
	ctx, cancel := context.WithCancel(t.Context())
	p.spoilAll("GET", after(10, func(p *proxy, w http.ResponseWriter, r *http.Request) {
		cancel()
		hang(p, w, r)
	}))
	_, err := read(ctx, p, "file", 4<<20)
	requireError(t, err, errs.Cancelled)
}

func TestReplacedObjectGivesNoMixedBytes(t *testing.T) {
	const size = 4 << 20
	p := newProxy(t, store.Config{})
	require.NoError(t, write(t.Context(), p.direct, "file", noise(1, size)))
	file, err := p.Open(t.Context(), "file", size)
	require.NoError(t, err)
	require.NoError(t, file.ReadAt(t.Context(), make([]byte, 10), 0))
	require.NoError(t, write(t.Context(), p.direct, "file", noise(2, size)))
	requireError(t, file.ReadAt(t.Context(), make([]byte, 10), 10), errs.Storage, "replaced")

	// The two halves of a first read have no ETag to send, and the object changes between them.
	bothSent, replaced := make(chan struct{}), make(chan struct{})
	p.spoil("GET", func(p *proxy, w http.ResponseWriter, r *http.Request) {
		<-bothSent
		relay(p, w, r)
		_ = write(t.Context(), p.direct, "file", noise(3, size))
		close(replaced)
	}, func(p *proxy, w http.ResponseWriter, r *http.Request) {
		close(bothSent)
		<-replaced
		relay(p, w, r)
	})
	_, err = read(t.Context(), p, "file", size)
	requireError(t, err, errs.Storage, "replaced")
}

func TestServerThatIgnoresRanges(t *testing.T) {
	p := newProxy(t, store.Config{})
	p.spoilAll("GET", func(_ *proxy, w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("0123456789")) })
	file, err := p.Open(t.Context(), "file", -1)
	require.NoError(t, err)
	requireError(t, file.ReadAt(t.Context(), make([]byte, 2), 5), errs.Storage, "range")
}

func TestListFollowsPages(t *testing.T) {
	p := newProxy(t, store.Config{})
	want := make([]string, 1003)
	require.NoError(t, parallel.Each(len(want), 8, func(i int) error {
		want[i] = fmt.Sprintf("d/%04d", i)
		return write(t.Context(), p.direct, want[i], nil)
	}))
	require.Equal(t, want, list(t, p, "d"))
	require.NoError(t, p.DeleteAll(t.Context(), "d"))
	require.Equal(t, map[string]int{"list": 4, "batch": 2}, p.counts)
	require.Empty(t, list(t, p, ""))
}

func TestSmallUploadsHoldLittleMemory(t *testing.T) {
	budget := offheap.NewBudget(1 << 20)
	p := newProxy(t, store.Config{Budget: budget})
	upload, err := p.Create(t.Context(), "file")
	require.NoError(t, err)
	defer upload.Abort()
	require.Equal(t, budget.Limit(), budget.Free())
	_, err = upload.Write(make([]byte, 1000))
	require.NoError(t, err)
	require.Less(t, budget.Free(), budget.Limit())
	require.Greater(t, budget.Free(), budget.Limit()-40<<10)
}

func TestOneWriterFillsManyUploadsPastTheBudget(t *testing.T) {
	p := newProxy(t, store.Config{Budget: offheap.NewBudget(1 << 20)})
	data, uploads := noise(1, multipartSize), make([]store.Upload, 5)
	for i := range uploads {
		var err error
		uploads[i], err = p.Create(t.Context(), fmt.Sprint(i))
		require.NoError(t, err)
	}
	for piece := range slices.Chunk(data, 1<<20) {
		for _, upload := range uploads {
			_, err := upload.Write(piece)
			require.NoError(t, err)
		}
	}
	for i, upload := range uploads {
		require.NoError(t, upload.Finish())
		requireContent(t, p.direct, fmt.Sprint(i), data)
	}
}

func TestPartsOverlapTheWriterUpToTheBound(t *testing.T) {
	p := newProxy(t, store.Config{Budget: offheap.NewBudget(1 << 20)}) // two parts may be on their way
	arrived := make(chan struct{}, 10)
	p.spoilAll("part", func(p *proxy, w http.ResponseWriter, r *http.Request) {
		arrived <- struct{}{}
		hang(p, w, r)
	})
	ctx, cancel := context.WithCancel(t.Context())
	upload, err := p.Create(ctx, "file")
	require.NoError(t, err)
	_, err = upload.Write(make([]byte, 3*store.FirstPartSize))
	require.NoError(t, err)
	<-arrived
	<-arrived

	time.AfterFunc(100*time.Millisecond, cancel)
	n, err := upload.Write([]byte{1})
	requireError(t, err, errs.Cancelled)
	require.Zero(t, n)
	require.Equal(t, 2, p.count("part"))
}
