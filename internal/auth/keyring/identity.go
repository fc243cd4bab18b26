package keyring

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/store"
)

// keyCursor holds the node's TLS key, as SEC 1 DER. Every token pins it, so it
// is never replaced.
const keyCursor = "tls-key"

// Pin returns the pin of the node's own key.
func (k *Keyring) Pin(ctx context.Context) (auth.Pin, error) {
	key, err := k.key(ctx)
	if err != nil {
		return auth.Pin{}, err
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	return sha256.Sum256(public), err
}

// Certificate returns a self-signed certificate for the node's own key. Trust
// rests on the pin, so it names no host and never expires.
func (k *Keyring) Certificate(ctx context.Context) (*tls.Certificate, error) {
	key, err := k.key(ctx)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "Syncline"},
		NotBefore:   time.Unix(0, 0),
		NotAfter:    time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, fmt.Errorf("make the node's certificate: %w", err)
	}
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, nil
}

// key makes the key on first use. Processes that race to do so get the same one.
func (k *Keyring) key(ctx context.Context) (*ecdsa.PrivateKey, error) {
	der, err := k.store.Cursor(ctx, Collection, keyCursor)
	if err == nil && der == nil {
		err = k.store.Update(ctx, Collection, func(tx *store.Tx) (err error) {
			der, err = tx.Cursor(keyCursor)
			if err != nil || der != nil {
				return err
			}
			key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
			if err != nil {
				return err
			}
			der, err = x509.MarshalECPrivateKey(key)
			tx.SetCursor(keyCursor, der)
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("load the node's TLS key: %w", err)
	}
	return x509.ParseECPrivateKey(der)
}
