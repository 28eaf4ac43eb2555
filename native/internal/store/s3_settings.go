package store

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"

	"lakeio/native/internal/errs"
)

const (
	optionEndpoint     = "s3.endpoint"
	optionRegion       = "s3.region"
	optionAccessKey    = "s3.access-key-id"
	optionSecretKey    = "s3.secret-access-key"
	optionSessionToken = "s3.session-token"
	optionPathStyle    = "s3.path-style-access"

	defaultRegion = "us-east-1"
)

var regionPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9-]{0,62}$`)

// s3Settings merges the lake options, the AWS_* variables and the AWS profile, in that order. The
// SDK's own loader cannot do it, because it always reads the process's environment.
type s3Settings struct {
	Config
	profile config.SharedConfig

	region    string
	endpoint  string // empty for AWS itself; never holds a password
	pathStyle bool
}

func loadSettings(ctx context.Context, c Config) (*s3Settings, error) {
	s := &s3Settings{Config: c}
	keys := s.optionKeys()
	if keys != (aws.Credentials{}) && !keys.HasKeys() {
		return nil, errs.New(errs.InvalidInput, "the S3 credentials are incomplete: give both %s and %s",
			optionAccessKey, optionSecretKey)
	}
	if err := s.loadProfile(ctx); err != nil && !keys.HasKeys() {
		return nil, err
	}
	s.region = cmp.Or(c.Options[optionRegion], s.env("AWS_REGION", "AWS_DEFAULT_REGION"), s.profile.Region, defaultRegion)
	if !regionPattern.MatchString(s.region) {
		return nil, errs.New(errs.InvalidInput, "%s (or AWS_REGION) is not the name of a region, such as %s",
			optionRegion, defaultRegion)
	}
	if text := cmp.Or(c.Options[optionEndpoint], s.configuredEndpoint(ctx, "S3")); text != "" {
		endpoint, err := parseEndpoint(text)
		if err != nil {
			return nil, err
		}
		s.endpoint = endpoint.String()
		// Few servers but Amazon's have a DNS name for each bucket.
		s.pathStyle = !strings.Contains(endpoint.Hostname(), ".amazonaws.com")
	}
	switch value := strings.ToLower(c.Options[optionPathStyle]); value {
	case "":
	case "true", "false":
		s.pathStyle = value == "true"
	default:
		return nil, errs.New(errs.InvalidInput, "%s must be true or false, not %q", optionPathStyle, value)
	}
	return s, nil
}

// env returns the first of the variables that is set.
func (c Config) env(names ...string) string {
	for _, name := range names {
		value := c.Environment[name]
		if c.Environment == nil {
			value = os.Getenv(name)
		}
		if value != "" {
			return value
		}
	}
	return ""
}

func (s *s3Settings) envIs(name, value string) bool { return strings.EqualFold(s.env(name), value) }

func (s *s3Settings) configFiles() []string {
	return []string{cmp.Or(s.env("AWS_CONFIG_FILE"), config.DefaultSharedConfigFilename())}
}

func (s *s3Settings) credentialsFiles() []string {
	return []string{cmp.Or(s.env("AWS_SHARED_CREDENTIALS_FILE"), config.DefaultSharedCredentialsFilename())}
}

func (s *s3Settings) loadProfile(ctx context.Context) error {
	named := s.env("AWS_PROFILE", "AWS_DEFAULT_PROFILE")
	name := cmp.Or(named, config.DefaultSharedConfigProfile)
	profile, err := config.LoadSharedConfigProfile(ctx, name, func(o *config.LoadSharedConfigOptions) {
		o.ConfigFiles, o.CredentialsFiles = s.configFiles(), s.credentialsFiles()
	})
	missing, isMissing := errors.AsType[config.SharedConfigProfileNotExistError](err)
	switch {
	case err == nil:
		s.profile = profile
	case named != "" || !isMissing || missing.Profile != name:
		return errs.New(errs.Storage, "cannot load the AWS profile %q: %w; mend it or AWS_PROFILE, or set %s and %s",
			name, err, optionAccessKey, optionSecretKey)
	}
	return nil
}

// configuredEndpoint returns the endpoint that the environment or the profile gives for a service.
func (s *s3Settings) configuredEndpoint(ctx context.Context, service string) string {
	if s.envIs("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true") || aws.ToBool(s.profile.IgnoreConfiguredEndpoints) {
		return ""
	}
	ofService, _, _ := s.profile.GetServiceBaseEndpoint(ctx, service)
	return cmp.Or(s.env("AWS_ENDPOINT_URL_"+service, "AWS_ENDPOINT_URL"), ofService, s.profile.BaseEndpoint)
}

// sendsChecksums is false under AWS's switch for servers that refuse the checksum headers.
func (s *s3Settings) sendsChecksums() bool {
	if value := s.env("AWS_REQUEST_CHECKSUM_CALCULATION"); value != "" {
		return !strings.EqualFold(value, "when_required")
	}
	return s.profile.RequestChecksumCalculation != aws.RequestChecksumCalculationWhenRequired
}

// parseEndpoint drops a user and password. They cannot be sent, since the signature takes the
// Authorization header, and must not be shown.
func parseEndpoint(text string) (*url.URL, error) {
	scheme, rest, found := strings.Cut(text, "://")
	if !found {
		scheme, rest = "https", text
	}
	endpoint, err := url.Parse(scheme + "://" + rest[strings.LastIndexByte(rest, '@')+1:])
	if err != nil || endpoint.Hostname() == "" || endpoint.RawQuery != "" || endpoint.Fragment != "" ||
		(endpoint.Scheme != "http" && endpoint.Scheme != "https") {
		return nil, errs.New(errs.InvalidInput,
			"%s (or AWS_ENDPOINT_URL) is not a URL such as https://host or http://host:9000", optionEndpoint)
	}
	return endpoint, nil
}
