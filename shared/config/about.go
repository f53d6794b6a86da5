package config

import "strings"

// About is what the catalog tells people of a dataset or view. It changes no answer.
type About struct {
	Description string
	Owner       string
}

func readAbout(s section) About {
	return About{Description: s.get("description").prose(), Owner: s.get("owner").prose()}
}

// prose returns text for people, which may be left blank. It shows variables by their names.
func (n node) prose() string {
	if n.blank() || len(n.yaml.Content) == 0 && strings.TrimSpace(n.yaml.Value) == "" {
		return ""
	}
	text, _ := n.text()
	return n.r.variables.Text(strings.TrimSpace(text))
}
