package certs

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/caddyserver/certmagic"
	"github.com/mholt/acmez/v3"
	"github.com/mholt/acmez/v3/acme"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/sandhub/sandhub/internal/config"
)

func openACME(ctx context.Context, cfg *config.Config, log *slog.Logger) (Source, error) {
	logger := zap.New(zapcore.NewCore(
		zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message", ConsoleSeparator: " "}),
		zapcore.AddSync(slog.NewLogLogger(log.With("part", "acme").Handler(), slog.LevelInfo).Writer()), zapcore.InfoLevel))
	var magic *certmagic.Config
	cache := certmagic.NewCache(certmagic.CacheOptions{
		GetConfigForCert: func(certmagic.Certificate) (*certmagic.Config, error) { return magic, nil }, Logger: logger,
	})
	context.AfterFunc(ctx, cache.Stop)
	magic = certmagic.New(cache, certmagic.Config{Storage: &certmagic.FileStorage{Path: filepath.Join(cfg.DataDir, "acme")}, Logger: logger})

	// The challenges are answered on the hub's own listeners, which certmagic finds in use.
	host, _, _ := net.SplitHostPort(cfg.Listen)
	template := certmagic.ACMEIssuer{
		CA: cmp.Or(cfg.TLS.ACMEDirectory, certmagic.LetsEncryptProductionCA), Email: cfg.TLS.Email, Agreed: true, Logger: logger,
		ListenHost: host, AltTLSALPNPort: portOf(cfg.Listen),
		AltHTTPPort: portOf(cfg.TLS.HTTPListen), DisableHTTPChallenge: cfg.TLS.HTTPListen == "",
	}
	if len(cfg.TLS.DNSHook) > 0 {
		template.DNS01Solver = hook(cfg.TLS.DNSHook)
	}
	if path := cfg.TLS.ACMECAFile; path != "" {
		template.TrustedRoots = x509.NewCertPool()
		if pem, err := os.ReadFile(path); err != nil {
			return Source{}, fmt.Errorf("tls: acme_ca_file: %w", err)
		} else if !template.TrustedRoots.AppendCertsFromPEM(pem) {
			return Source{}, fmt.Errorf("tls: acme_ca_file %s holds no certificate in PEM", path)
		}
	}
	issuer := certmagic.NewACMEIssuer(magic, template)
	magic.Issuers = []certmagic.Issuer{issuer}

	names := []string{cfg.URL.Hostname()}
	if admin := cfg.AdminURL.Hostname(); cfg.HasAdmins() && admin != names[0] {
		names = append(names, admin)
	}
	if cfg.SandboxDomain != "" {
		names = append(names, "*."+cfg.SandboxDomain)
	}
	if err := magic.ManageAsync(ctx, names); err != nil {
		return Source{}, fmt.Errorf("asking for a certificate for %q: %w", names, err)
	}
	source := Source{Config: magic.TLSConfig(), Challenges: issuer.HTTPChallengeHandler}
	source.Config.NextProtos = append(slices.Clone(protocols), acmez.ACMETLS1Protocol)
	return source, nil
}

func portOf(address string) int {
	_, port, _ := net.SplitHostPort(address)
	number, _ := strconv.Atoi(port)
	return number
}

// A hook is the operator's program for DNS-01, which spares the hub a client
// for every DNS service. It returns once the record can be seen.
type hook []string

func (h hook) Present(ctx context.Context, c acme.Challenge) error { return h.run(ctx, "present", c) }
func (h hook) CleanUp(ctx context.Context, c acme.Challenge) error { return h.run(ctx, "cleanup", c) }

func (h hook) run(ctx context.Context, verb string, c acme.Challenge) error {
	args := slices.Concat(h[1:], []string{verb, c.DNS01TXTRecordName() + ".", c.DNS01KeyAuthorization()})
	cmd := exec.CommandContext(ctx, h[0], args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "SANDHUB_") || strings.HasPrefix(variable, "NOMAD_")
	})
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("dns_hook %s: %w: %.500s", verb, err, out)
	}
	return nil
}
