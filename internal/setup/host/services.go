package host

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os/user"

	"github.com/sandhub/sandhub/internal/setup/hostspec"
)

const (
	webCert = etcDir + "/web/cert.pem"
	webKey  = etcDir + "/web/key.pem"
)

func userStep() step {
	return step{
		name: "add the user " + hubUser,
		done: func(context.Context) bool {
			_, err := user.Lookup(hubUser)
			return err == nil
		},
		apply: func(ctx context.Context) error {
			return runAll(ctx, []string{"useradd", "--system", "--user-group", "--home-dir", dataDir, "--shell", "/usr/sbin/nologin", hubUser})
		},
	}
}

func (m *machine) sandhubSteps() []step {
	files := filesStep("write sandhub's config, secrets and units", m.sandhubFiles)
	agentInputs := []string{unitDir + "/" + agentUnit, agentEnvFile, agentCerts + "node.pem", hostspec.NodeBinary, configFile, nomadCerts + "cli.pem"}
	agent := m.serviceStep(agentUnit, agentInputs, m.agentIsReady)
	if m.invited != nil {
		return []step{files, agent}
	}
	hubInputs := append([]string{unitDir + "/" + hubUnit, hubEnvFile, googleFile, hostspec.Binary, hostspec.SQLBinary}, agentInputs...)
	hub := m.serviceStep(hubUnit, hubInputs, func(ctx context.Context) error { return runAll(ctx, []string{"systemctl", "is-active", hubUnit}) })
	startAgent := agent.apply
	agent.apply = func(ctx context.Context) error {
		m.restartTogether(ctx, agentInputs, hubInputs)
		return startAgent(ctx)
	}
	return []step{files, agent, hub}
}

// restartTogether has systemd stop the hub before the agent, which carries the requests
// that the hub has to finish. Were both named to systemctl, it would queue one job after the
// other, and a quick hub would be back before the agent stopped. If this fails, each unit's own step tries again, and says why.
func (m *machine) restartTogether(ctx context.Context, agentInputs, hubInputs []string) {
	if m.record.Started[agentUnit] != inputsDigest(agentInputs) && succeeds(ctx, "systemctl", "is-active", hubUnit) &&
		runAll(ctx, []string{"systemctl", "daemon-reload"}, []string{"systemctl", "restart", bothUnit}) == nil {
		m.record.Started[agentUnit], m.record.Started[hubUnit] = inputsDigest(agentInputs), inputsDigest(hubInputs)
	}
}

func (m *machine) sandhubFiles() ([]file, error) {
	nomadEnv := func(token string) map[string]string {
		if m.onDocker() {
			return nil
		}
		return map[string]string{
			"NOMAD_TOKEN": token, "NOMAD_CACERT": nomadCerts + "ca.pem",
			"NOMAD_CLIENT_CERT": nomadCerts + "cli.pem", "NOMAD_CLIENT_KEY": nomadCerts + "cli.key",
		}
	}
	after, preparation := dockerUnit, ""
	if !m.onDocker() {
		after += " " + nomadUnit
	}
	if m.uses("kata") {
		preparation = kataPreparation
	}
	agentEnv, err := envFile(agentEnvFile, nomadEnv(m.nodeToken()))
	files := []file{{configFile, m.file, 0o640, true}, agentEnv, unitFile(agentUnit, fmt.Sprintf(agentService, after, preparation))}
	if m.invited != nil || err != nil {
		return files, err
	}
	secrets := m.spec.Secrets
	variables := map[string]string{
		"SANDHUB_API_TOKEN": secrets.APIToken, "SANDHUB_WORKSHOP_KEY": secrets.WorkshopKey,
		"SANDHUB_ADMIN_KEY": secrets.AdminKey, "SANDHUB_OIDC_CLIENT_SECRET": secrets.OIDCClientSecret,
	}
	maps.Copy(variables, nomadEnv(m.record.NomadTokens.Hub))
	maps.Copy(variables, cloudVariables(secrets.Cloud))
	if secrets.Cloud.GoogleCredentials != "" || exists(googleFile) { // one that is withdrawn is emptied
		files = append(files, file{googleFile, []byte(secrets.Cloud.GoogleCredentials), 0o640, true})
	}
	hubEnv, err := envFile(hubEnvFile, variables)
	if secrets.TLSCert != "" {
		files = append(files, file{webKey, []byte(secrets.TLSKey), 0o640, true}, file{webCert, []byte(secrets.TLSCert), 0o644, false})
	}
	both := file{path: unitDir + "/" + bothUnit, content: []byte(managedNote + bothTarget), mode: 0o644}
	return append(files, hubEnv, both, unitFile(hubUnit, hubUnitText(m.config.WarehouseFolder))), err
}

// localAddress is where the hub is reached from its own machine.
func (m *machine) localAddress() string {
	host, port, _ := net.SplitHostPort(m.config.Listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}
