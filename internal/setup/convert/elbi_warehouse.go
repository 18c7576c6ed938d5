package convert

import "strings"

func (d *deployment) readElbiWarehouse(s settings) {
	root := s.text("storage_uri", "")
	root.text = strings.TrimPrefix(root.text, "file://")
	if d.checkElbiRoot(root) {
		d.hub.setText("warehouse", root)
		d.readElbiVending(s)
	}
	runner := s.text("query_runner", "")
	if strings.EqualFold(runner.text, "inprocess") {
		runner.text = "worker"
		d.note("Queries run in workers, since the usual build of the hub has no DuckDB in it.")
	}
	d.hub.setText("query_runner", runner)
	d.hub.setNumber("query_pool_size", s.text("query_pool_size", ""))
	d.hub.setDuration("query_timeout", s.text("query_timeout_seconds", ""))
}

// checkElbiRoot reports whether there is a warehouse to carry over. It shows no
// address that could hold a password or a SAS.
func (d *deployment) checkElbiRoot(root reading) bool {
	scheme, rest, inStore := strings.Cut(root.text, "://")
	user, _, hasUser := strings.Cut(rest, "@")
	switch {
	case root.text == "":
		return false
	case !inStore && !strings.HasPrefix(root.text, "/"):
		d.refuse(root.from, "is not a whole path. Write the folder on the hub's machine, such as /srv/warehouse.")
		return false
	case !inStore:
		d.note("The warehouse is a folder on the hub's machine. Copy the data there.")
	case strings.Contains(rest, "?"), hasUser && (strings.Contains(user, ":") || !strings.HasPrefix(strings.ToLower(scheme), "abfs") && !strings.Contains(user, "/")):
		d.refuse(root.from, "has a credential or options in it. Write only the folder, such as s3://acme/warehouse.")
		return false
	default:
		d.note("The hub reads the warehouse as itself. Give it cloud credentials, unless its machine has an identity.")
	}
	d.note("The tables are the warehouse's Parquet and CSV files and folders. No table format's log is read.")
	return true
}

func (d *deployment) readElbiVending(s settings) {
	role := s.text("role_arn", "")
	d.hub.setText("sandbox_role_arn", role)
	d.hub.setFlag("vend_credentials", s.text("vend_credentials", ""))
	if role.text != "" {
		d.note("The sandbox role must trust the identity that the hub runs as.")
	}
}
