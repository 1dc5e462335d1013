package registry

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sigv4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/haldane-dev/haldane/config/credential"
	"github.com/haldane-dev/haldane/config/document"
)

type awsKeys = func(context.Context) (aws.Credentials, error)

var regionName = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)

func awsRegion(v *document.Value) string {
	region := cmp.Or(v.Get("region").Text(), os.Getenv("AWS_REGION"))
	if !regionName.MatchString(region) {
		v.Get("region").Fail("must be a region such as eu-west-1, here or in AWS_REGION")
		return "unknown"
	}
	return region
}

func awsAddress(service, region string) string {
	if strings.HasPrefix(region, "cn-") {
		return "https://" + service + "." + region + ".amazonaws.com.cn"
	}
	return "https://" + service + "." + region + ".amazonaws.com"
}

// signed signs each request, with the key that the file names or else as AWS's own tools would.
func (r *reader) signed(v *document.Value, next http.RoundTripper, service string, timeout time.Duration) http.RoundTripper {
	region, signer := awsRegion(v), sigv4.NewSigner()
	var current awsKeys
	if !v.Get("roleARN").Exists() && (v.Get("accessKeyID").Exists() || v.Get("secretAccessKey").Exists() || v.Get("sessionToken").Exists()) {
		current = r.awsKey(v)
	} else {
		current = r.awsIdentity(v, region, timeout)
	}
	return editing(next, func(request *http.Request) error {
		keys, err := current(request.Context())
		if err != nil {
			return err
		}
		hash := sha256.New()
		if request.GetBody != nil {
			body, err := request.GetBody()
			if err != nil {
				return err
			}
			_, _ = io.Copy(hash, body) // it is in memory
		}
		// The signer would take in a header that has no value, though it is not sent.
		for name, values := range request.Header {
			if values == nil {
				delete(request.Header, name)
				defer func() { request.Header[name] = nil }()
			}
		}
		return signer.SignHTTP(request.Context(), keys, request, hex.EncodeToString(hash.Sum(nil)), service, region, time.Now())
	})
}

func (r *reader) awsKey(v *document.Value) awsKeys {
	v.Only("region", "accessKeyID", "secretAccessKey", "sessionToken", "roleARN")
	id := r.orEnvironment(v.Get("accessKeyID"), r.setting, "AWS_ACCESS_KEY_ID")
	key := r.orEnvironment(v.Get("secretAccessKey"), r.secret, "AWS_SECRET_ACCESS_KEY")
	session := r.secret(v.Get("sessionToken"))
	if session == nil && !v.Get("accessKeyID").Exists() && os.Getenv("AWS_SESSION_TOKEN") != "" {
		session = credential.FromEnvironment("AWS_SESSION_TOKEN")
	}
	return func(ctx context.Context) (keys aws.Credentials, err error) {
		if keys.AccessKeyID, err = id.Fetch(ctx); err == nil {
			keys.SecretAccessKey, err = key.Fetch(ctx)
		}
		if err == nil && session != nil {
			keys.SessionToken, err = session.Fetch(ctx)
		}
		return keys, err
	}
}

// awsIdentity gets keys from the SDK's default chain, or for the role that the file names.
func (r *reader) awsIdentity(v *document.Value, region string, timeout time.Duration) awsKeys {
	v.Only("region", "roleARN", "webIdentityToken", "stsAddress")
	role, token := r.setting(v.Get("roleARN")), r.secret(v.Get("webIdentityToken"))
	if token != nil {
		role = r.orEnvironment(v.Get("roleARN"), r.setting, "AWS_ROLE_ARN")
	} else if path := os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"); role != nil && path != "" {
		token = r.tried(v, credential.FromFile(path))
	}
	// The renewer retries, and keeps the old keys meanwhile, which the SDK's own cache does not.
	options := []func(*config.LoadOptions) error{
		config.WithRegion(region), config.WithBaseEndpoint(address(v.Get("stsAddress"))),
		config.WithRetryer(func() aws.Retryer { return aws.NopRetryer{} }),
	}
	return renewingWithin(timeout, "the AWS keys", func(ctx context.Context) (none term[aws.Credentials], err error) {
		settings, err := config.LoadDefaultConfig(ctx, options...)
		if err != nil {
			return none, fmt.Errorf("cannot read AWS's settings: %w", err)
		}
		what, source := "get AWS keys", settings.Credentials
		if role != nil {
			arn, err := role.Fetch(ctx)
			if err != nil {
				return none, err
			}
			what, source = "assume the role "+arn, assuming(ctx, sts.NewFromConfig(settings), arn, token)
		}
		keys, err := source.Retrieve(ctx)
		if err != nil {
			return none, fmt.Errorf("cannot %s: %w", what, awsRefusal(err))
		}
		return issued(keys, keys.Expires), nil
	})
}

// assuming takes on a role with a token or, without one, with the client's own keys.
func assuming(ctx context.Context, client *sts.Client, arn string, token *credential.Source) aws.CredentialsProvider {
	const session = "haldane"
	if token == nil {
		return stscreds.NewAssumeRoleProvider(client, arn, func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = session })
	}
	read := identityToken(func() (string, error) { return token.Fetch(ctx) })
	return stscreds.NewWebIdentityRoleProvider(client, arn, read, func(o *stscreds.WebIdentityRoleOptions) { o.RoleSessionName = session })
}

type identityToken func() (string, error)

func (read identityToken) GetIdentityToken() ([]byte, error) {
	token, err := read()
	return []byte(token), err
}

// awsRefusal keeps the status and the code of an issuer's refusal. Its message could repeat the token.
func awsRefusal(err error) error {
	refusal, coded := errors.AsType[smithy.APIError](err)
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	switch {
	case answered && coded:
		return fmt.Errorf("HTTP %d: %.60s", response.HTTPStatusCode(), refusal.ErrorCode())
	case coded:
		return fmt.Errorf("the issuer answered %.60q", refusal.ErrorCode())
	}
	return fmt.Errorf("%w; give the pod a role, or set accessKeyID and secretAccessKey", err)
}
