// Package client connects to Capstan and sends it directories. The contracts are in the packages under gen.
package client

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// Options say how a caller proves who it is, and which servers it believes.
type Options struct {
	// Token is a Kubernetes bearer token. A Unix socket needs none.
	Token string
	// TokenFile holds such a token. It is read for each call, and wins over Token.
	TokenFile string
	// CAFile holds the CAs of the server's certificate, in place of the system's.
	CAFile string
}

// Connect gives the connection that the generated clients take. It dials when it is first called.
//
// An endpoint is unix://PATH or [https://|http://]HOST:PORT. Only loopback goes without TLS. Calls go in turn to every
// address of the host.
func Connect(endpoint string, options Options, more ...grpc.DialOption) (*grpc.ClientConn, error) {
	target, secure, err := parse(endpoint, options.CAFile != "")
	if err != nil {
		return nil, err
	}
	transport := insecure.NewCredentials()
	if secure {
		roots, err := authorities(options.CAFile)
		if err != nil {
			return nil, err
		}
		transport = credentials.NewClientTLSFromCert(roots, "")
	}
	return grpc.NewClient(target, append([]grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		grpc.WithPerRPCCredentials(bearer(options)),
		grpc.WithDisableServiceConfig(),
		grpc.WithDefaultServiceConfig(`{"loadBalancingConfig": [{"round_robin": {}}]}`),
	}, more...)...)
}

func parse(endpoint string, hasCA bool) (target string, secure bool, err error) {
	if path, found := strings.CutPrefix(endpoint, "unix:"); found {
		return "unix:" + (&url.URL{Path: strings.TrimPrefix(path, "//")}).EscapedPath(), false, nil
	}
	scheme, address, found := strings.Cut(strings.TrimSuffix(endpoint, "/"), "://")
	if !found {
		scheme, address = "", scheme
	}
	host, port, err := net.SplitHostPort(address)
	loopback := host == "localhost" || net.ParseIP(host).IsLoopback()
	switch {
	case err != nil || host == "" || port == "" || strings.Trim(port, "0123456789") != "",
		scheme != "" && scheme != "http" && scheme != "https":
		return "", false, fmt.Errorf("the endpoint %q is neither unix://PATH nor HOST:PORT", endpoint)
	case scheme == "http" && !loopback:
		return "", false, fmt.Errorf("%s is not on loopback, so it needs TLS", endpoint)
	}
	return "dns:///" + address, scheme == "https" || scheme == "" && (hasCA || !loopback), nil
}

// authorities gives the CAs in a file. With no file it gives nil, which stands for the system's.
func authorities(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	text, err := readText(file)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(text)) {
		return nil, fmt.Errorf("%s holds no PEM certificate in UTF-8", file)
	}
	return roots, nil
}

func readText(file string) (string, error) {
	content, err := os.ReadFile(file)
	return strings.TrimPrefix(string(content), "\ufeff"), err
}

type bearer Options

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	token := strings.TrimSpace(b.Token)
	if b.TokenFile != "" {
		text, err := readText(b.TokenFile)
		if err != nil {
			return nil, err
		}
		// On a socket, a call with no token would have the server's own rights.
		if token = strings.TrimSpace(text); token == "" {
			return nil, fmt.Errorf("the token file %s is empty", b.TokenFile)
		}
	}
	if token == "" {
		return nil, nil
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r < '!' || r > '~' }) {
		return nil, errors.New("the token is not one word of ASCII")
	}
	return map[string]string{"authorization": "Bearer " + token}, nil
}

// RequireTransportSecurity is false because parse has decided where TLS is needed.
func (bearer) RequireTransportSecurity() bool { return false }
