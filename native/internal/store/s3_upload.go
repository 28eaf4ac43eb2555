package store

import (
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/parallel"
)

// tokenKey names the object metadata that tells an upload's own object from anyone else's, after a
// request whose reply was lost.
const tokenKey = "lakeio-upload"

// s3Upload fills one part at a time. A full part is sent in the background once more bytes follow
// it, so a file of one part is a single PUT.
//
// Only the writing goroutine touches the fields, except that a background task fills in its own
// entry of parts, and begun sets id.
type s3Upload struct {
	store *s3Store
	key   string
	token string

	caller context.Context
	ctx    context.Context // also ends at the first failure, which is its cause
	stop   context.CancelCauseFunc

	filling *part
	begun   *parallel.Task // nil until the upload is multipart
	id      *string
	parts   []*types.CompletedPart
	tasks   []*parallel.Task
	err     error // set once the upload has ended, in any way
}

func (s *s3Store) Create(ctx context.Context, path string) (Upload, error) {
	key, err := s.resolve(ctx, path)
	if err != nil {
		return nil, err
	}
	u := &s3Upload{store: s, key: key, token: rand.Text(), caller: ctx, filling: newPart(s.settings.Budget)}
	u.ctx, u.stop = context.WithCancelCause(ctx)
	return u, nil
}

func (s *s3Store) PutNew(ctx context.Context, path string, data []byte) error {
	key, err := s.resolve(ctx, path)
	if err != nil {
		return err
	}
	body := newPart(s.settings.Budget)
	defer body.release()
	body.append(data)
	return s.put(ctx, key, rand.Text(), body, new("*"))
}

func (u *s3Upload) Write(p []byte) (int, error) {
	for written := 0; ; {
		if err := u.check(); err != nil || written == len(p) {
			return written, err
		}
		if room := partSize(len(u.parts)) - u.filling.size; room > 0 {
			n := int(min(room, int64(len(p)-written)))
			u.filling.append(p[written : written+n])
			written += n
		} else if share := min(u.filling.size, u.store.sendingLimit); len(u.parts) == maxParts-1 {
			u.stop(errs.New(errs.InvalidInput, "%s is too large for S3; write several files", u.store.uri(u.key)))
		} else if u.store.sending.Acquire(u.ctx, share) == nil {
			u.sendPart(share)
		}
	}
}

func (u *s3Upload) Finish() error {
	if err := u.check(); err != nil {
		return err
	}
	if u.begun == nil {
		return u.end(u.store.put(u.ctx, u.key, u.token, u.filling, nil))
	}
	u.sendPart(0) // the caller waits for the last part, so it adds nothing to the memory in use
	u.wait()
	if err := u.check(); err != nil {
		return err
	}
	return u.end(u.complete())
}

func (u *s3Upload) Abort() {
	if u.err == nil {
		_ = u.end(errUploadEnded)
	}
}

// check ends the upload if it was cancelled or a part has failed.
func (u *s3Upload) check() error {
	if u.err != nil || u.ctx.Err() == nil {
		return u.err
	}
	if err := cancelled(u.caller); err != nil {
		return u.end(err)
	}
	return u.end(context.Cause(u.ctx))
}

// end frees all that the upload holds: after a failure, also its parts on the server.
func (u *s3Upload) end(failure error) error {
	u.stop(errUploadEnded)
	u.wait()
	u.filling.release()
	if u.err = failure; failure == nil {
		u.err = errUploadEnded
	} else if u.id != nil {
		u.abortParts()
	}
	return failure
}

func (u *s3Upload) wait() {
	for _, task := range u.tasks {
		if err := task.Wait(); err != nil {
			u.stop(err) // a panic has not stopped it yet
		}
	}
	u.tasks = nil
}

func (u *s3Upload) background(work func() error) *parallel.Task {
	task := parallel.Go(func() error {
		err := work()
		if err != nil {
			u.stop(err)
		}
		return err
	})
	u.tasks = append(u.tasks, task)
	return task
}

// sendPart hands the filled part, and its share of store.sending, to a background task.
func (u *s3Upload) sendPart(share int64) {
	s, body := u.store, u.filling
	done := &types.CompletedPart{PartNumber: new(int32(len(u.parts) + 1)), ChecksumCRC32C: s.checksum(body)}
	u.parts, u.filling = append(u.parts, done), newPart(s.settings.Budget)
	if u.begun == nil {
		u.begun = u.background(u.begin)
	}
	u.background(func() error {
		defer s.sending.Release(share)
		defer body.release()
		if err := u.begun.Wait(); err != nil {
			return err
		}
		return s.send(u.ctx, u.key, body, func(reader io.Reader, options func(*s3.Options)) error {
			digest := s.contentMD5(body, false)
			reply, err := s.client.UploadPart(u.ctx, &s3.UploadPartInput{
				Bucket:         &s.bucket,
				Key:            &u.key,
				UploadId:       u.id,
				PartNumber:     done.PartNumber,
				Body:           reader,
				ContentLength:  &body.size,
				ChecksumCRC32C: done.ChecksumCRC32C,
				ContentMD5:     digest,
			}, options)
			if err != nil {
				return err
			}
			done.ETag = reply.ETag
			return s.confirm(body, digest, reply.ChecksumCRC32C, reply.ETag)
		})
	})
}

// begin lets its request outlive a cancellation for a while: without the reply there is no id to
// abort.
func (u *s3Upload) begin() error {
	s := u.store
	lingering, cancel := context.WithCancel(context.WithoutCancel(u.ctx))
	defer cancel()
	defer context.AfterFunc(u.ctx, func() { time.AfterFunc(s.limits.cleanUp, cancel) })()

	input := &s3.CreateMultipartUploadInput{Bucket: &s.bucket, Key: &u.key, Metadata: map[string]string{tokenKey: u.token}}
	if s.checksums {
		input.ChecksumAlgorithm = types.ChecksumAlgorithmCrc32c
	}
	return s.retry(u.ctx, "write", u.key, func(bool) error {
		reply, err := s.client.CreateMultipartUpload(lingering, input)
		if err == nil {
			u.id = reply.UploadId
		}
		return err
	})
}

func (u *s3Upload) complete() error {
	s, all := u.store, &types.CompletedMultipartUpload{}
	for _, done := range u.parts {
		all.Parts = append(all.Parts, *done)
	}
	return s.retry(u.ctx, "write", u.key, func(bool) error {
		_, err := s.client.CompleteMultipartUpload(u.ctx,
			&s3.CompleteMultipartUploadInput{Bucket: &s.bucket, Key: &u.key, UploadId: u.id, MultipartUpload: all})
		if inspect(err).code == "NoSuchUpload" {
			// That is also the answer when an earlier attempt succeeded and its reply was lost.
			if own, err := s.isOwn(u.ctx, u.key, u.token); own || err != nil {
				return err
			}
		}
		return err
	})
}

// abortParts does what it can. The failure that led here is the one to report.
func (u *s3Upload) abortParts() {
	s := u.store
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), s.limits.cleanUp)
	defer cancel()
	_ = s.abort(ctx, u.key, u.id)
}

// put stores an object in one request. With ifNoneMatch "*" it does not replace another's.
func (s *s3Store) put(ctx context.Context, key, token string, body *part, ifNoneMatch *string) error {
	return s.send(ctx, key, body, func(reader io.Reader, options func(*s3.Options)) error {
		// A conditional PUT cannot be repeated to mend it, and only AWS is known to check the CRC.
		digest := s.contentMD5(body, ifNoneMatch != nil && s.settings.pathStyle)
		reply, err := s.client.PutObject(ctx, &s3.PutObjectInput{
			Bucket:         &s.bucket,
			Key:            &key,
			Body:           reader,
			ContentLength:  &body.size,
			ChecksumCRC32C: s.checksum(body),
			ContentMD5:     digest,
			Metadata:       map[string]string{tokenKey: token},
			IfNoneMatch:    ifNoneMatch,
		}, options)
		if err == nil {
			return s.confirm(body, digest, reply.ChecksumCRC32C, reply.ETag)
		}
		if inspect(err).status != http.StatusPreconditionFailed {
			return err
		}
		if own, err := s.isOwn(ctx, key, token); own || err != nil {
			return err
		}
		return alreadyExists(s.uri(key))
	})
}

// send retries a request that has a body.
func (s *s3Store) send(ctx context.Context, key string, body *part, request func(io.Reader, func(*s3.Options)) error) error {
	return s.retry(ctx, "write", key, func(again bool) error {
		reader := &partReader{part: body}
		defer reader.detach()
		return request(reader, func(o *s3.Options) {
			// "Expect: 100-continue" costs a round trip, so only retries pay for it: a server that
			// refuses a request may drop the connection under its body, and so hide the reason.
			o.ContinueHeaderThresholdBytes = -1
			if again {
				o.ContinueHeaderThresholdBytes = 1
			}
			if s.checksums { // the signature covers the CRC, which costs far less than a SHA-256
				o.APIOptions = append(o.APIOptions, v4.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware)
			}
		})
	})
}

// isOwn reports whether the object at key was written under token.
func (s *s3Store) isOwn(ctx context.Context, key, token string) (bool, error) {
	reply, err := s.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &s.bucket, Key: &key})
	if inspect(err).status == http.StatusNotFound {
		return false, nil
	}
	return err == nil && reply.Metadata[tokenKey] == token, err
}
