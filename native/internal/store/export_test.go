package store

import "time"

const FirstPartSize = firstPartSize

// Hurry shortens the waits of an S3 store that has made no request yet.
func Hurry(s Store, stall time.Duration) {
	limits := &s.(*s3Store).limits
	limits.stall, limits.backoff = stall, time.Millisecond
}

// Resolved returns where an S3 store would send its requests.
func Resolved(s Store) (endpoint, region string, pathStyle bool) {
	settings := s.(*s3Store).settings
	return settings.endpoint, settings.region, settings.pathStyle
}
