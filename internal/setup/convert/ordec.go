package convert

import (
	"cmp"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"
)

const (
	ordecPort = 8100

	// JupyterHub takes a limit of 0 to mean none. The hub wants a number.
	unlimitedStarts = "1000"

	adminPortNote = "The admin's pages are on port 8443 of the same name. Open that port."
	plainHTTPNote = "The hub speaks plain HTTP, so keys and cookies cross the network in the clear."
)

// fromORDeC falls back on the defaults of ORDeC Hub's jupyterhub_config.py.
func fromORDeC(variables map[string]*yaml.Node) *deployment {
	d := &deployment{source: "ORDeC Hub", workshop: &definition{name: "ordec"}}
	s := newSettings(&d.report)
	for name, value := range variables {
		s.add(name, shown(name), value)
	}

	d.setCaddyAddress(s.text("ORDEC_HUB_DOMAIN", ""))
	d.hub.setWords("admins", s.words("ORDEC_HUB_ADMINS"))
	starts := s.wholeNumber("ORDEC_HUB_CONCURRENT_SPAWNS", "10")
	if starts.text == "0" {
		starts.text = unlimitedStarts
	}
	d.hub.setNumber("max_starts", starts)
	d.runner.setText("runtime_class", d.runtimeClass(s.text("ORDEC_HUB_RUNTIME", "kata")))

	s.hasSecret("ORDEC_HUB_WORKSHOP_KEY") // the output asks for one either way
	if d.hasAdminKey = s.hasSecret("ORDEC_HUB_ADMIN_KEY"); d.hasAdminKey {
		d.note(adminPortNote)
	}
	if seats := s.wholeNumber("ORDEC_HUB_MAX_SERVERS", "90"); seats.text != "0" {
		d.workshop.setNumber("seats", seats)
	}
	d.addORDeCProfile(s)
	s.dropRest("this is not one of ORDeC Hub's settings that sandhub knows.")
	return d
}

func (d *deployment) addORDeCProfile(s settings) {
	p := definition{name: "ordec"}
	image := s.text("ORDEC_HUB_IMAGE", "ordec-hub-user")
	d.localImage = !strings.Contains(image.text, "/")
	p.setText("image", image)

	cpu := s.text("ORDEC_HUB_CPU_LIMIT", "2")
	p.setText("cpu", cpu)
	if milliCores(cpu.text) > 100 {
		p.setText("cpu_reserve", reading{text: "100m"})
		d.note("ORDeC Hub caps CPU and reserves none. cpu_reserve keeps it oversubscribed. Memory never is.")
	}
	p.setText("memory", binarySize(s.text("ORDEC_HUB_MEM_LIMIT", "2G")))
	p.setText("disk", reading{text: "2Gi"})
	d.note("ORDeC Hub limits neither disk nor processes. Here a sandbox can write 2Gi (disk), and run 512 (pids).")
	p.setWords("egress", []string{"none"})
	p.setDuration("idle_timeout", s.wholeNumber("ORDEC_HUB_IDLE_TIMEOUT", "5400"))

	// With no command, the image's own runs, as it did.
	start := s.text("ORDEC_HUB_DEFAULT_URL", "/")
	p.set("app", cty.ObjectVal(map[string]cty.Value{"port": cty.NumberIntVal(ordecPort), "start_path": cty.StringVal(start.text)}), start.from)
	d.profiles = []definition{p}
}

// setCaddyAddress reads a site address, which means HTTPS unless it says http:// or port 80.
func (d *deployment) setCaddyAddress(site reading) {
	if strings.ContainsAny(site.text, ",; \t*") {
		d.refuse(site.from, "%.80q is not one address, and a hub has one. Write the name that people use.", site.text)
		return
	}
	switch {
	case site.text == "":
		return
	case strings.Contains(site.text, "://"):
	case strings.HasPrefix(site.text, ":") && site.text != ":443", strings.HasSuffix(site.text, ":80"):
		site.text = "http://" + site.text
	default:
		site.text = "https://" + site.text
	}
	address, err := url.Parse(site.text)
	if err != nil || address.Hostname() != "" {
		d.hub.setText("url", site)
	}
	if err == nil && address.Scheme == "http" {
		d.hub.setText("listen", reading{":" + cmp.Or(address.Port(), "80"), site.from})
		d.note(plainHTTPNote)
	}
}

var (
	dockerSize = regexp.MustCompile(`(?i)^([\d.]+)\s*([kmgt])i?b?$`)
	grouped    = regexp.MustCompile(`^\d+([.,' ]\d{3})+$`)
)

// binarySize respells Docker's 2G, which is 2Gi. In a profile, 2G would be 7% less.
func binarySize(size reading) reading {
	if parts := dockerSize.FindStringSubmatch(size.text); parts != nil {
		size.text = parts[1] + strings.ToUpper(parts[2]) + "i"
	}
	return size
}

// wholeNumber refuses 5.400, which would pass for 5.4.
func (s settings) wholeNumber(key, fallback string) reading {
	r := s.text(key, fallback)
	if grouped.MatchString(r.text) {
		s.refuse(r.from, "%.80q could have a fraction or thousands. Write only digits.", r.text)
		r.text = fallback
	}
	return r
}

func milliCores(cpu string) float64 {
	digits, milli := strings.CutSuffix(cpu, "m")
	number, _ := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if milli {
		return number
	}
	return number * 1000
}
