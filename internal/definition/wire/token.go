package wire

// TokenSpec is whom a token stands for.
type TokenSpec struct {
	User   string   `json:"user"`
	Groups []string `json:"groups" doc:"Checked against profiles' allowedGroups."`
}
