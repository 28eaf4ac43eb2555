package store

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"lakeio/native/internal/errs"
)

// timeouts is a value so that tests can shorten it.
type timeouts struct {
	connect time.Duration
	stall   time.Duration // without a byte sent or received
	backoff time.Duration // before the second attempt; it doubles
	cleanUp time.Duration // for an abort, which outlives the caller's context
}

var defaultTimeouts = timeouts{
	connect: 5 * time.Second,
	stall:   30 * time.Second,
	backoff: 100 * time.Millisecond,
	cleanUp: 5 * time.Second,
}

const (
	// The pauses add up to about a minute, and stay short enough to notice soon that a server is back.
	maxAttempts  = 30
	maxDoublings = 5

	// A server that has never answered is more likely misspelt than restarting, and one that
	// stalls has already been waited for.
	fewAttempts = 3
)

// statusCancelled is MinIO's answer, often with no code, to the requests that its shutdown cuts short.
const statusCancelled = 499

// errProgress wraps the failure of an attempt that did part of the work. It is not counted.
var errProgress = errors.New("interrupted")

// retry runs one request until it succeeds or cannot. It stands in for the SDK's retryer, which
// does not cover response bodies and has a quota that a long job can use up. An error that already
// has a class is final.
func (s *s3Store) retry(ctx context.Context, action, key string, request func(again bool) error) error {
	failures, stalls := 0, 0
	for again := false; ; again = true {
		if err := cancelled(ctx); err != nil {
			return err
		}
		err := request(again)
		if err == nil {
			s.answered.Store(true)
			return nil
		}
		if err := cancelled(ctx); err != nil {
			return err
		}
		if class := errs.ClassOf(err); class != errs.Internal && class != errs.Cancelled {
			return err
		}
		f := inspect(err)
		if f.status != 0 {
			s.answered.Store(true)
		}
		if errors.Is(err, errProgress) {
			failures, stalls = 0, 0
			continue
		}
		failures++
		if f.stalled {
			stalls++
		}
		if !s.isTransient(f) || failures == maxAttempts || stalls == fewAttempts ||
			(failures == fewAttempts && !s.answered.Load()) {
			class, cause := s.explain(f, failures)
			return errs.New(class, "cannot %s %s: %s", action, s.uri(key), cause)
		}
		pause := s.limits.backoff << min(failures-1, maxDoublings)
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
		}
	}
}

// failure is what can be known of a failed request without reading any text.
type failure struct {
	err     error
	status  int    // 0 if no reply came
	code    string // S3's error code
	message string
	region  string // where the server says that the bucket is

	stalled, untrusted bool
}

func inspect(err error) failure {
	f := failure{err: err}
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && reply.Response != nil && reply.Response.Response != nil {
		f.status, f.region = reply.HTTPStatusCode(), reply.Response.Header.Get("X-Amz-Bucket-Region")
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		f.code, f.message = api.ErrorCode(), api.ErrorMessage()
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		f.stalled = op.Timeout() && op.Op != "dial"
	}
	_, f.untrusted = errors.AsType[*tls.CertificateVerificationError](err)
	return f
}

func (s *s3Store) isTransient(f failure) bool {
	if _, ok := errors.AsType[credentialsError](f.err); ok {
		return s.credentials.last.Load() != nil // a renewal failed
	}
	if f.untrusted {
		return false
	}
	switch f.code {
	case "RequestTimeout", "SlowDown", "IncompleteBody", "BadDigest", "XAmzContentChecksumMismatch",
		"ConditionalRequestConflict", "OperationAborted":
		return true
	}
	switch f.status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, statusCancelled:
		return true
	case http.StatusNotImplemented, http.StatusInsufficientStorage:
		return false
	default:
		// Below 300 the reply was missing or cut, or was an error that followed its 200.
		return f.status < http.StatusMultipleChoices || f.status >= http.StatusInternalServerError
	}
}

// explain gives the cause and the remedy. The SDK's error is not wrapped: it may quote a secret.
func (s *s3Store) explain(f failure, attempts int) (errs.Class, string) {
	const keys = optionAccessKey + " and " + optionSecretKey
	server := s.settings.endpoint
	if server == "" {
		server = "AWS S3 in " + s.settings.region
	}
	if missing, ok := errors.AsType[credentialsError](f.err); ok {
		return errs.Storage, fmt.Sprintf("no S3 credentials: %s; set %s", s.quote(missing.Error()), keys)
	}
	var cause string
	switch {
	case f.code == "NoSuchKey":
		return errs.NotFound, "the file does not exist"
	case f.code == "KeyTooLongError", f.code == "XMinioInvalidObjectName":
		return errs.InvalidInput, "the server does not take this key; use a shorter or plainer name"
	case f.code == "NoSuchBucket", f.code == "InvalidBucketName":
		cause = fmt.Sprintf("the bucket %q does not exist at %s; create it, or check its name and %s",
			s.bucket, server, optionEndpoint)
	case f.code == "InvalidAccessKeyId":
		cause = fmt.Sprintf("wrong credentials: %s does not know the access key; check %s, and for a temporary key %s",
			server, optionAccessKey, optionSessionToken)
	case f.code == "SignatureDoesNotMatch":
		cause = "wrong credentials: the secret key does not match the access key; check " + optionSecretKey
	case f.code == "ExpiredToken", f.code == "InvalidToken", f.code == "InvalidTokenId":
		cause = "wrong credentials: the session token is invalid or has expired; renew " + optionSessionToken
	case f.code == "RequestTimeTooSkewed":
		cause = "this machine's clock is too far from the server's; set the clock"
	case f.status == http.StatusMovedPermanently, f.code == "AuthorizationHeaderMalformed",
		f.code == "IllegalLocationConstraintException", f.code == "InvalidRegion":
		cause = fmt.Sprintf("the bucket is not in the region %s; set %s", s.settings.region, optionRegion)
		if f.region != "" {
			cause += " to " + s.quote(f.region)
		}
	case f.status == http.StatusForbidden, f.status == http.StatusUnauthorized:
		cause = fmt.Sprintf("access denied; grant it in the bucket's or the user's policy, or check %s", keys)
	case f.status == http.StatusInsufficientStorage:
		cause = "the server's disk is full; free some space"
	case f.untrusted:
		cause = fmt.Sprintf("the certificate of %s is not trusted (%s); check %s, or name its authority in AWS_CA_BUNDLE",
			server, s.quote(networkCause(f.err).Error()), optionEndpoint)
	case f.status != 0 && f.code != "":
		cause = fmt.Sprintf("%s answered HTTP %d to attempt %d: %s; check the server and %s",
			server, f.status, attempts, s.quote(f.message), optionEndpoint)
	default:
		cause = fmt.Sprintf("cannot reach %s (attempt %d: %s); check %s and the network",
			server, attempts, s.quote(networkCause(f.err).Error()), optionEndpoint)
	}
	if f.code != "" {
		cause += " (" + s.quote(f.code) + ")"
	}
	return errs.Storage, cause
}

// networkCause strips the SDK's layers from an error of the network.
func networkCause(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	if send, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return send.Err
	}
	return err
}

// quote makes text from a server or the SDK fit for a message.
func (s *s3Store) quote(text string) string {
	return fmt.Sprintf("%.400s", s.credentials.redact(text))
}
