package store

// Some servers, SeaweedFS among them, take a CRC32C without checking it. They also leave it out of
// their reply, and from then on they get an MD5 too, which costs too much to send to all.

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
)

var errUnconfirmed = errors.New("the upload may have been damaged on its way")

func (s *s3Store) checksum(body *part) *string {
	if !s.checksums {
		return nil
	}
	return new(body.checksum())
}

func (s *s3Store) contentMD5(body *part, always bool) *string {
	if !s.checksums || (!always && !s.ignoresCRC.Load()) {
		return nil
	}
	return new(base64.StdEncoding.EncodeToString(body.md5()))
}

// confirm fails an upload that nobody has checked, so that it is sent again with an MD5. An ETag is
// not always an MD5, but one that matches is proof enough.
func (s *s3Store) confirm(body *part, sentMD5, repliedCRC, etag *string) error {
	if !s.checksums || sentMD5 != nil || repliedCRC != nil {
		return nil
	}
	s.ignoresCRC.Store(true)
	if strings.EqualFold(strings.Trim(aws.ToString(etag), `"`), hex.EncodeToString(body.md5())) {
		return nil
	}
	return errUnconfirmed
}

func (p *part) md5() []byte {
	hash := md5.New()
	for _, chunk := range p.chunks {
		hash.Write(chunk)
	}
	return hash.Sum(nil)
}
