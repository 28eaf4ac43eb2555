package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"lakeio/native/internal/errs"
)

// credentialChain is the standard AWS chain over the SDK's providers, driven by s3Settings.
type credentialChain struct {
	*s3Settings
	http aws.HTTPClient

	source aws.CredentialsProvider
	last   atomic.Pointer[aws.Credentials] // nil until the source has given some
}

// credentialsError marks a request that was never sent for want of credentials.
type credentialsError struct{ error }

func newCredentialChain(ctx context.Context, s *s3Settings, http aws.HTTPClient) *credentialChain {
	c := &credentialChain{s3Settings: s, http: http}
	tokenFile := s.env("AWS_WEB_IDENTITY_TOKEN_FILE")
	switch {
	case s.optionKeys().HasKeys():
		c.source = credentials.StaticCredentialsProvider{Value: s.optionKeys()}
	case s.environmentKeys().HasKeys():
		c.source = credentials.StaticCredentialsProvider{Value: s.environmentKeys()}
	case tokenFile != "":
		c.source = c.webIdentity(ctx, tokenFile, s.env("AWS_ROLE_ARN"), s.env("AWS_ROLE_SESSION_NAME"))
	default:
		c.source = c.fromProfile(ctx, &s.profile)
	}
	return c
}

// Retrieve runs on a goroutine of the SDK's cache, so it must recover for itself.
func (c *credentialChain) Retrieve(ctx context.Context) (keys aws.Credentials, err error) {
	defer errs.Recover(&err)
	keys, err = c.source.Retrieve(ctx)
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		// The SDK's message quotes the program's output.
		err = errors.New("the profile's credential_process failed or printed no valid credentials")
	}
	if err != nil {
		return keys, credentialsError{err}
	}
	c.last.Store(new(keys))
	return keys, nil
}

// redact removes the credentials from text that others wrote.
func (c *credentialChain) redact(text string) string {
	if keys := c.last.Load(); keys != nil {
		for _, secret := range []string{keys.SessionToken, keys.SecretAccessKey, keys.AccessKeyID} {
			if secret != "" {
				text = strings.ReplaceAll(text, secret, "***")
			}
		}
	}
	return text
}

func (s *s3Settings) optionKeys() aws.Credentials {
	return aws.Credentials{
		AccessKeyID:     s.Options[optionAccessKey],
		SecretAccessKey: s.Options[optionSecretKey],
		SessionToken:    s.Options[optionSessionToken],
	}
}

func (s *s3Settings) environmentKeys() aws.Credentials {
	return aws.Credentials{
		AccessKeyID:     s.env("AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"),
		SecretAccessKey: s.env("AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"),
		SessionToken:    s.env("AWS_SESSION_TOKEN"),
	}
}

func (c *credentialChain) fromProfile(ctx context.Context, p *config.SharedConfig) aws.CredentialsProvider {
	var base aws.CredentialsProvider
	switch {
	case p.Source != nil:
		base = c.fromProfile(ctx, p.Source)
	case p.Credentials.HasKeys():
		base = credentials.StaticCredentialsProvider{Value: p.Credentials}
	case p.CredentialSource == "Environment":
		base = credentials.StaticCredentialsProvider{Value: c.environmentKeys()}
	case p.CredentialSource == "Ec2InstanceMetadata":
		base = c.fromInstance()
	case p.WebIdentityTokenFile != "":
		return c.webIdentity(ctx, p.WebIdentityTokenFile, p.RoleARN, p.RoleSessionName)
	case p.SSOSessionName != "" || p.SSOStartURL != "" || p.LoginSession != "":
		return c.fromSignIn(ctx, p.Profile)
	case p.CredentialProcess != "":
		base = processcreds.NewProvider(p.CredentialProcess)
	case c.env("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI") != "":
		base = c.fromContainer()
	default:
		base = c.fromInstance()
	}
	if p.RoleARN == "" {
		return base
	}
	return stscreds.NewAssumeRoleProvider(c.sts(ctx, base), p.RoleARN, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = p.RoleSessionName
		o.Duration = aws.ToDuration(p.RoleDurationSeconds)
		o.ExternalID, o.SerialNumber = optional(p.ExternalID), optional(p.MFASerial)
	})
}

// fromSignIn leaves SSO and "aws login" to the SDK's loader. Given a profile by name, it does not
// look for credentials in the environment.
func (c *credentialChain) fromSignIn(ctx context.Context, profile string) aws.CredentialsProvider {
	loaded, err := config.LoadDefaultConfig(ctx,
		config.WithSharedConfigProfile(profile),
		config.WithSharedConfigFiles(c.configFiles()),
		config.WithSharedCredentialsFiles(c.credentialsFiles()),
		config.WithRegion(c.region),
		config.WithDefaultsMode(aws.DefaultsModeStandard), // "auto" would make a request
		config.WithLogger(logging.Nop{}))
	if err != nil {
		return noCredentials(err)
	}
	return loaded.Credentials
}

func (c *credentialChain) webIdentity(ctx context.Context, tokenFile, role, session string) aws.CredentialsProvider {
	return stscreds.NewWebIdentityRoleProvider(c.sts(ctx, nil), role, stscreds.IdentityTokenFile(tokenFile),
		func(o *stscreds.WebIdentityRoleOptions) { o.RoleSessionName = session })
}

func (c *credentialChain) sts(ctx context.Context, base aws.CredentialsProvider) *sts.Client {
	options := sts.Options{Region: c.region, Credentials: base, HTTPClient: c.http}
	if text := c.configuredEndpoint(ctx, "STS"); text != "" {
		options.BaseEndpoint = new("invalid") // fails the request, rather than send it to AWS
		if endpoint, err := parseEndpoint(text); err == nil {
			options.BaseEndpoint = new(endpoint.String())
		}
	}
	return sts.New(options)
}

func (c *credentialChain) fromContainer() aws.CredentialsProvider {
	endpoint := c.env("AWS_CONTAINER_CREDENTIALS_FULL_URI")
	if path := c.env("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); path != "" {
		endpoint = "http://169.254.170.2" + path
	}
	if !isContainerEndpoint(endpoint) {
		return noCredentials(errors.New("the container's credentials URI must be HTTPS, loopback or the ECS or EKS agent"))
	}
	return endpointcreds.New(endpoint, func(o *endpointcreds.Options) {
		o.HTTPClient = c.http
		o.AuthorizationToken = c.env("AWS_CONTAINER_AUTHORIZATION_TOKEN")
		if file := c.env("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"); file != "" {
			o.AuthorizationTokenProvider = endpointcreds.TokenProviderFunc(func() (string, error) {
				token, err := os.ReadFile(file) // each time: the agent rotates it
				return string(token), err
			})
		}
	})
}

// isContainerEndpoint applies AWS's rule for where the container's token may be sent.
func isContainerEndpoint(text string) bool {
	endpoint, err := url.Parse(text)
	if err != nil {
		return false
	}
	switch endpoint.Hostname() {
	case "localhost", "127.0.0.1", "::1", "169.254.170.2", "169.254.170.23", "fd00:ec2::23":
		return true
	default:
		return endpoint.Scheme == "https"
	}
}

func (c *credentialChain) fromInstance() aws.CredentialsProvider {
	const none = "the options, the AWS_* variables and the AWS profile hold none"
	if c.envIs("AWS_EC2_METADATA_DISABLED", "true") {
		return noCredentials(errors.New(none))
	}
	endpoint := "http://169.254.169.254"
	if c.envIs("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "IPv6") || c.profile.EC2IMDSEndpointMode == imds.EndpointModeStateIPv6 {
		endpoint = "http://[fd00:ec2::254]"
	}
	provider := ec2rolecreds.New(func(o *ec2rolecreds.Options) {
		o.Client = imds.New(imds.Options{
			ClientEnableState: imds.ClientEnabled,
			Endpoint:          cmp.Or(c.env("AWS_EC2_METADATA_SERVICE_ENDPOINT"), c.profile.EC2IMDSEndpoint, endpoint),
			EnableFallback:    aws.BoolTernary(!c.envIs("AWS_EC2_METADATA_V1_DISABLED", "true")),
		})
	})
	return aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		keys, err := provider.Retrieve(ctx)
		if err != nil {
			err = fmt.Errorf("%s, and there is no EC2 instance role (%w)", none, err)
		}
		return keys, err
	})
}

// cached renews expiring credentials early enough that no request is signed with stale ones.
func (c *credentialChain) cached() *aws.CredentialsCache {
	return aws.NewCredentialsCache(c, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
}

func noCredentials(err error) aws.CredentialsProvider {
	return aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{}, err
	})
}

// optional is the SDK's form of a string that may be absent.
func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
