package store

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/semaphore"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/parallel"
)

const deleteWorkers = 16

// s3Store is the keys under one prefix of a bucket.
type s3Store struct {
	scheme, bucket string
	prefix         string // empty, or ends in a slash

	settings    *s3Settings
	credentials *credentialChain
	limits      timeouts
	http        *http.Client
	client      *s3.Client
	checksums   bool
	ignoresCRC  atomic.Bool

	// sending bounds the bytes of the full parts of all uploads. Only a part that is on its way
	// holds a share, so a writer that waits for one waits for the network, never for another writer.
	sending      *semaphore.Weighted
	sendingLimit int64

	reading  atomic.Int64 // GET requests under way
	answered atomic.Bool  // whether the server has ever replied
	warned   atomic.Bool  // whether the log says that uploads cannot be listed
}

func openS3(ctx context.Context, at address, c Config) (Stager, error) {
	settings, err := loadSettings(ctx, c)
	if err != nil {
		return nil, err
	}
	s := &s3Store{
		scheme:       at.scheme,
		bucket:       at.authority,
		prefix:       at.path,
		settings:     settings,
		limits:       defaultTimeouts,
		checksums:    settings.sendsChecksums(),
		sendingLimit: min(max(c.Budget.Limit()/8, 2*firstPartSize), 32*firstPartSize),
	}
	if s.prefix != "" && !strings.HasSuffix(s.prefix, "/") {
		s.prefix += "/"
	}
	s.sending = semaphore.NewWeighted(s.sendingLimit)
	caBundle := settings.env("AWS_CA_BUNDLE")
	if caBundle == "" {
		caBundle = settings.profile.CustomCABundle
	}
	if s.http, err = newHTTPClient(caBundle, &s.limits); err != nil {
		return nil, err
	}
	s.credentials = newCredentialChain(ctx, settings, s.http)
	options := s3.Options{
		Region:       settings.region,
		BaseEndpoint: optional(settings.endpoint),
		UsePathStyle: settings.pathStyle,
		Credentials:  s.credentials.cached(),
		HTTPClient:   s.http,
		Retryer:      aws.NopRetryer{},

		// Uploads bring their own checksum, and S3 has none for a range.
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenRequired,
		ResponseChecksumValidation: aws.ResponseChecksumValidationWhenRequired,
	}
	if settings.endpoint == "" {
		options.EndpointOptions.UseFIPSEndpoint = settings.profile.UseFIPSEndpoint
		if settings.envIs("AWS_USE_FIPS_ENDPOINT", "true") {
			options.EndpointOptions.UseFIPSEndpoint = aws.FIPSEndpointStateEnabled
		}
		options.EndpointOptions.UseDualStackEndpoint = settings.profile.UseDualStackEndpoint
		if settings.envIs("AWS_USE_DUALSTACK_ENDPOINT", "true") {
			options.EndpointOptions.UseDualStackEndpoint = aws.DualStackEndpointStateEnabled
		}
	}
	s.client = s3.New(options)
	return s, nil
}

func (s *s3Store) Location(path string) string {
	return strings.TrimSuffix(s.uri(s.prefix+path), "/")
}

func (s *s3Store) Close() { s.http.CloseIdleConnections() }

func (s *s3Store) uri(key string) string { return s.scheme + "://" + s.bucket + "/" + key }

func (s *s3Store) resolve(ctx context.Context, path string) (key string, err error) {
	if err := checkPath(path); err != nil {
		return "", err
	}
	return s.prefix + path, cancelled(ctx)
}

func (s *s3Store) Delete(ctx context.Context, path string) error {
	key, err := s.resolve(ctx, path)
	if err != nil {
		return err
	}
	return s.deleteKey(ctx, key)
}

func (s *s3Store) deleteKey(ctx context.Context, key string) error {
	return s.retry(ctx, "delete", key, func(bool) error {
		_, err := s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: &key})
		if inspect(err).code == "NoSuchKey" {
			return nil
		}
		return err
	})
}

func (s *s3Store) DeleteAll(ctx context.Context, folder string) error {
	prefix, err := doomedPrefix(folder)
	if err != nil {
		return err
	}
	return s.listPages(ctx, s.prefix+prefix, func(page []types.Object) error {
		if s.deleteBatch(ctx, page) {
			return nil
		}
		// Some servers lack the batch call. Single requests also retry, and explain what fails.
		return parallel.Each(len(page), deleteWorkers, func(i int) error { return s.deleteKey(ctx, *page[i].Key) })
	})
}

// deleteBatch reports whether one request deleted all of the objects.
func (s *s3Store) deleteBatch(ctx context.Context, page []types.Object) bool {
	batch := &types.Delete{Quiet: new(true)}
	for _, object := range page {
		if strings.ContainsFunc(*object.Key, func(r rune) bool { return r < ' ' || r >= '\uFFFD' }) {
			return false // XML might turn it into another key
		}
		batch.Objects = append(batch.Objects, types.ObjectIdentifier{Key: object.Key})
	}
	reply, err := s.client.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &s.bucket, Delete: batch})
	return err == nil && len(reply.Errors) == 0
}

func (s *s3Store) List(ctx context.Context, folder string, visit func(Entry) error) error {
	prefix, err := folderPrefix(folder)
	if err != nil {
		return err
	}
	return s.listPages(ctx, s.prefix+prefix, func(page []types.Object) error {
		for _, object := range page {
			if strings.HasSuffix(*object.Key, "/") {
				continue // the marker of a folder, left by another tool
			}
			entry := Entry{
				Path:     strings.TrimPrefix(*object.Key, s.prefix),
				Size:     aws.ToInt64(object.Size),
				Modified: aws.ToTime(object.LastModified),
			}
			if err := visit(entry); err != nil {
				return err
			}
		}
		return nil
	})
}

// listPages visits pages of 1 to 1,000 objects, whose keys are decoded and start with prefix.
func (s *s3Store) listPages(ctx context.Context, prefix string, visit func([]types.Object) error) error {
	input := &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &prefix, EncodingType: types.EncodingTypeUrl}
	for {
		var page *s3.ListObjectsV2Output
		err := s.retry(ctx, "list", prefix, func(bool) (err error) {
			page, err = s.client.ListObjectsV2(ctx, input)
			return err
		})
		if err != nil {
			return err
		}
		for i, object := range page.Contents {
			key := aws.ToString(object.Key)
			if page.EncodingType == types.EncodingTypeUrl {
				key, err = url.QueryUnescape(key)
			}
			if err != nil || !strings.HasPrefix(key, prefix) {
				return errs.New(errs.Storage, "cannot list %s: the server sent the stray key %q; check %s",
					s.uri(prefix), aws.ToString(object.Key), optionEndpoint)
			}
			page.Contents[i].Key = &key
		}
		if len(page.Contents) > 0 {
			if err := visit(page.Contents); err != nil {
				return err
			}
		}
		if !aws.ToBool(page.IsTruncated) || page.NextContinuationToken == nil {
			return nil
		}
		input.ContinuationToken = page.NextContinuationToken
	}
}
