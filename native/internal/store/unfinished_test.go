package store_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/store"
)

// leftovers lists the files and the uploads under a folder.
func leftovers(t *testing.T, s store.Store, folder string) ([]string, []store.Unfinished) {
	t.Helper()
	uploads, err := s.ListUploads(t.Context(), folder)
	require.NoError(t, err)
	return list(t, s, folder), uploads
}

func TestUnfinishedUploadsAreFoundAndRemoved(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		const path = "t/a/x y+%.parquet"
		require.NoError(t, write(t.Context(), s, path, []byte("in use")))
		for _, path := range []string{path, "t2/other"} {
			upload, err := s.Create(t.Context(), path)
			require.NoError(t, err)
			defer upload.Abort()
			_, err = upload.Write(noise(1, multipartSize))
			require.NoError(t, err)
		}
		count := func(folder string) int {
			files, uploads := leftovers(t, s, folder)
			return len(files) + len(uploads)
		}
		for deadline := time.Now().Add(time.Minute); count("") < 3; time.Sleep(20 * time.Millisecond) {
			require.True(t, time.Now().Before(deadline), "the uploads never appeared")
		}

		files, uploads := leftovers(t, s, "t")
		require.Equal(t, 2, len(files)+len(uploads))
		for _, upload := range uploads {
			require.Equal(t, path, upload.Path)
			require.NoError(t, s.AbortUpload(t.Context(), upload))
			require.NoError(t, s.AbortUpload(t.Context(), upload))
		}
		for _, temporary := range files[1:] {
			require.True(t, strings.HasPrefix(temporary, path+"."), temporary)
			require.NoError(t, s.Delete(t.Context(), temporary))
		}
		require.NoError(t, s.AbortUpload(t.Context(), store.Unfinished{Path: path}))
		require.Equal(t, []int{1, 1}, []int{count("t"), count("t2")})
		requireContent(t, s, path, []byte("in use"))
	})
}

func TestUploadsThatMayNotBeListedArePassedOver(t *testing.T) {
	p := newProxy(t, store.Config{})
	for _, refusal := range []fault{refuse(http.StatusForbidden, "AccessDenied"), refuse(http.StatusNotImplemented, "NotImplemented")} {
		p.spoil("begin", refusal)
		_, uploads := leftovers(t, p, "t")
		require.Empty(t, uploads)
	}
	p.spoil("begin", refuse(http.StatusForbidden, "SignatureDoesNotMatch"))
	_, err := p.ListUploads(t.Context(), "t")
	requireError(t, err, errs.Storage, "wrong credentials")
}

// The test server sends no second page, and no answer for a folder, so these replies follow AWS's manual.
func TestUploadsAreListedInPages(t *testing.T) {
	p := newProxy(t, store.Config{})
	p.spoilAll("begin", func(_ *proxy, w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Server", "AmazonS3")
		query, body := r.URL.Query(), ""
		prefix := query.Get("prefix")
		switch marker := query.Get("key-marker") + "|" + query.Get("upload-id-marker"); {
		case !strings.HasSuffix(prefix, "/t/"):
		case marker == "|":
			body = fmt.Sprintf("<IsTruncated>true</IsTruncated><NextKeyMarker>%[1]sa+b</NextKeyMarker>"+
				"<NextUploadIdMarker>1</NextUploadIdMarker><Upload><Key>%[1]sa+b</Key><UploadId>1</UploadId></Upload>", prefix)
		case marker == prefix+"a b|1":
			body = fmt.Sprintf("<Upload><Key>%sc</Key><UploadId>2</UploadId></Upload>", prefix)
		}
		fmt.Fprintf(w, "<ListMultipartUploadsResult><EncodingType>url</EncodingType>%s</ListMultipartUploadsResult>", body)
	})
	_, uploads := leftovers(t, p, "t")
	require.Equal(t, []store.Unfinished{{Path: "t/a b", ID: "1"}, {Path: "t/c", ID: "2"}}, uploads)
	_, uploads = leftovers(t, p, "empty")
	require.Empty(t, uploads)
	require.Equal(t, 3, p.count("begin"), "AWS is not asked for the whole bucket")
}
