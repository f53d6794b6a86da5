package config

// Roles holds the base URLs, without a slash at the end, at which a process
// reaches the roles that it does not run. One that is not given is empty.
type Roles struct {
	Speed, Serving, Batch string
}

func readRoles(n node) Roles {
	s := n.section("speed", "serving", "batch")
	return Roles{
		Speed:   parsed(s.get("speed"), parseBaseURL, ""),
		Serving: parsed(s.get("serving"), parseBaseURL, ""),
		Batch:   parsed(s.get("batch"), parseBaseURL, ""),
	}
}
