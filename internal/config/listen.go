package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
)

// DefaultAddress is where serve listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:7380"

// Listen says where and how serve listens: an address, or a mapping.
type Listen struct {
	// HOST:PORT, or :PORT for every interface. Off loopback the node speaks TLS. Default 127.0.0.1:7380.
	Address string `yaml:"address,shorthand"`
	// Where clients reach the node, if a reverse proxy stands in between. Links in answers start with it.
	URL string `yaml:"url"`
	// Your certificate chain, as a PEM file, for clients that do not use the pin in their token.
	Cert Path `yaml:"cert"`
	// The certificate's private key, as a PEM file.
	Key Path `yaml:"key"`
	// Speak TLS on loopback too.
	TLS bool `yaml:"tls"`
	// Speak plain HTTP off loopback, which exposes tokens and data to the network.
	InsecureHTTP bool `yaml:"insecure_http"`
}

// SetDefaults implements the loader's hook.
func (l *Listen) SetDefaults() { l.Address = DefaultAddress }

// Validate implements the loader's hook.
func (l *Listen) Validate() error {
	errs := []error{At(CheckAddress(l.Address), "address")}
	if u, err := url.Parse(l.URL); l.URL != "" &&
		(err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery != "" || u.Fragment != "") {
		errs = append(errs, At(errors.New("must look like https://hub.example or https://example.org/syncline"), "url"))
	}
	switch {
	case l.Cert != "" && l.Key == "":
		errs = append(errs, At(fmt.Errorf("%w with cert", ErrRequired), "key"))
	case l.Cert == "" && l.Key != "":
		errs = append(errs, At(fmt.Errorf("%w with key", ErrRequired), "cert"))
	case l.InsecureHTTP && (l.TLS || l.Cert != ""):
		errs = append(
			errs, At(errors.New("contradicts tls and cert: a port speaks either TLS or plain HTTP"), "insecure_http"),
		)
	}
	return errors.Join(errs...)
}

// CheckAddress reports why a node cannot listen on address.
func CheckAddress(address string) error {
	_, port, _ := net.SplitHostPort(address) // a malformed address has no port
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return fmt.Errorf(
			"%.80q is not an address: write HOST:PORT, such as %s, or :7380 for every interface", address,
			DefaultAddress,
		)
	}
	return nil
}
