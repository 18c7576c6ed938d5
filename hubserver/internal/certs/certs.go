// Package certs gives a hub its certificates, from files or by ACME.
package certs

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/sandhub/sandhub/internal/config"
)

// A Source keeps certificates current until the context of Open ends.
type Source struct {
	Config *tls.Config

	// Challenges adds ACME's answers to a handler of plain HTTP.
	Challenges func(http.Handler) http.Handler
}

// Open does not wait for a certificate authority.
func Open(ctx context.Context, cfg *config.Config, log *slog.Logger) (Source, error) {
	if cfg.TLS.CertFile == "" {
		return openACME(ctx, cfg, log)
	}
	f := &files{cert: cfg.TLS.CertFile, key: cfg.TLS.KeyFile, log: log}
	if err := f.load(); err != nil {
		return Source{}, err
	}
	names := []string{cfg.URL.Hostname(), cfg.AdminURL.Hostname()}
	if cfg.SandboxDomain != "" {
		names = append(names, "guest-0."+cfg.SandboxDomain)
	}
	for _, name := range names {
		if err := f.loaded.Leaf.VerifyHostname(name); err != nil {
			return Source{}, fmt.Errorf("tls: cert_file %s does not suit: %w", f.cert, err)
		}
	}
	return Source{
		Config:     &tls.Config{GetCertificate: f.get, MinVersion: tls.VersionTLS12, NextProtos: protocols},
		Challenges: func(next http.Handler) http.Handler { return next },
	}, nil
}

var protocols = []string{"h2", "http/1.1"}

// files are read again when they change, so a renewal needs no restart.
type files struct {
	cert, key string
	log       *slog.Logger

	mu       sync.Mutex
	loaded   *tls.Certificate
	modified time.Time
}

func (f *files) load() error {
	info, err := os.Stat(f.cert)
	if err != nil {
		return fmt.Errorf("tls: cert_file: %w", err)
	}
	if info.ModTime().Equal(f.modified) {
		return nil
	}
	pair, err := tls.LoadX509KeyPair(f.cert, f.key)
	if err != nil {
		return fmt.Errorf("tls: %s and %s: %w", f.cert, f.key, err)
	}
	f.loaded, f.modified = &pair, info.ModTime()
	return nil
}

func (f *files) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.load(); err != nil {
		f.log.Warn("keeping the old certificate", "error", err)
	}
	return f.loaded, nil
}
