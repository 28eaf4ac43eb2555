package store

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// Unfinished is an upload that takes up space, but is no file. A path may have several.
type Unfinished struct {
	Path string
	ID   string
}

// String names the upload in a way that cannot be taken for the file of its path, which may be in use.
func (u Unfinished) String() string { return u.Path + "?uploadId=" + u.ID }

// uploadsAreFiles is embedded by a store that writes to a temporary file which List shows, and whose
// path starts with the final one.
type uploadsAreFiles struct{}

func (uploadsAreFiles) ListUploads(context.Context, string) ([]Unfinished, error) { return nil, nil }

func (uploadsAreFiles) AbortUpload(context.Context, Unfinished) error { return nil }

func (s *s3Store) ListUploads(ctx context.Context, folder string) ([]Unfinished, error) {
	prefix, err := folderPrefix(folder)
	if err != nil {
		return nil, err
	}
	prefix = s.prefix + prefix
	found, err := s.listUploads(ctx, prefix, prefix)
	// MinIO answers only for one whole key, or for the whole bucket.
	if err == nil && len(found.uploads) == 0 && !found.refused && !found.fromAWS && prefix != "" {
		found, err = s.listUploads(ctx, "", prefix)
	}
	if found.refused && !s.warned.Swap(true) {
		slog.Warn("lakeio: the server will not list unfinished uploads, so those of killed writers stay; "+
			"grant s3:ListBucketMultipartUploads, or give the bucket an AbortIncompleteMultipartUpload rule",
			"bucket", s.bucket)
	}
	return found.uploads, err
}

type uploadListing struct {
	uploads          []Unfinished
	refused, fromAWS bool
}

// listUploads asks for the uploads under one prefix, and keeps those under another.
func (s *s3Store) listUploads(ctx context.Context, asked, wanted string) (found uploadListing, err error) {
	input := &s3.ListMultipartUploadsInput{Bucket: &s.bucket, Prefix: optional(asked), EncodingType: types.EncodingTypeUrl}
	for {
		var page *s3.ListMultipartUploadsOutput
		err := s.retry(ctx, "list the uploads of", wanted, func(bool) (err error) {
			page, err = s.client.ListMultipartUploads(ctx, input)
			f := inspect(err)
			if f.code == "AccessDenied" || f.status == http.StatusNotImplemented || f.status == http.StatusMethodNotAllowed {
				found.refused, err = true, nil
			}
			return err
		})
		if err != nil || found.refused {
			return found, err
		}
		if reply, ok := awsmiddleware.GetRawResponse(page.ResultMetadata).(*smithyhttp.Response); ok {
			found.fromAWS = reply.Header.Get("Server") == "AmazonS3"
		}
		decode := func(key *string) string {
			if plain, err := url.QueryUnescape(aws.ToString(key)); err == nil && page.EncodingType == types.EncodingTypeUrl {
				return plain
			}
			return aws.ToString(key)
		}
		for _, upload := range page.Uploads {
			if key := decode(upload.Key); strings.HasPrefix(key, wanted) {
				found.uploads = append(found.uploads, Unfinished{Path: key[len(s.prefix):], ID: aws.ToString(upload.UploadId)})
			}
		}
		key, id := decode(page.NextKeyMarker), aws.ToString(page.NextUploadIdMarker)
		if !aws.ToBool(page.IsTruncated) || key == aws.ToString(input.KeyMarker) && id == aws.ToString(input.UploadIdMarker) {
			return found, nil
		}
		input.KeyMarker, input.UploadIdMarker = optional(key), optional(id)
	}
}

func (s *s3Store) AbortUpload(ctx context.Context, upload Unfinished) error {
	key, err := s.resolve(ctx, upload.Path)
	if err != nil || upload.ID == "" { // without an id, a server may take the request for the object's deletion
		return err
	}
	return s.abort(ctx, key, &upload.ID)
}

func (s *s3Store) abort(ctx context.Context, key string, id *string) error {
	return s.retry(ctx, "abort the upload of", key, func(bool) error {
		_, err := s.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &s.bucket, Key: &key, UploadId: id})
		if inspect(err).code == "NoSuchUpload" {
			return nil
		}
		return err
	})
}
