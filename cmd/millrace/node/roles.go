package node

import (
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/querylayer/remote"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/view"
)

// Role is a part of the service that can be a process of its own.
type Role = string

// The roles.
const (
	Ingest  Role = "ingest"
	Batch   Role = "batch"
	Speed   Role = "speed"
	Serving Role = "serving"
	Query   Role = "query"
)

func (n *Node) runsAny(roles ...Role) bool {
	return len(n.options.Roles) == 0 || slices.ContainsFunc(roles, func(r Role) bool { return slices.Contains(n.options.Roles, r) })
}

func (n *Node) runsAll(roles ...Role) bool {
	return !slices.ContainsFunc(roles, func(r Role) bool { return !n.runsAny(r) })
}

func (n *Node) checkRoles() error {
	known := []Role{Ingest, Batch, Speed, Serving, Query}
	for _, role := range n.options.Roles {
		if !slices.Contains(known, role) {
			return errors.New(view.Unknown("role", role, known))
		}
	}
	cfg := n.options.Config
	if n.options.Shard.Count > 0 && n.runsAny(Ingest, Batch, Query) {
		return errors.New("--shard is for a process that runs only speed, serving or both: give it that --role")
	}
	if cfg.Kafka == nil && n.runsAny(Ingest, Batch, Speed) && !n.runsAll(Ingest, Batch, Speed) {
		return errors.New("the embedded log belongs to one process: run ingest, batch and speed together, or add `kafka` to the configuration")
	}
	if storing := []Role{Ingest, Batch, Speed, Serving}; cfg.Store.URL == "" && n.options.Store == nil && n.runsAny(storing...) && !n.runsAll(storing...) {
		return errors.New("separate roles must share a store: add `store` to the configuration, with an s3:// or file:// url")
	}
	for _, role := range []Role{Speed, Serving, Batch} {
		if n.runsAny(Query) && !n.runsAny(role) && !n.hasAddress(role) {
			return fmt.Errorf("the query role needs the %s role: run it in this process too, or give its URL as roles.%s in the configuration", role, role)
		}
		if len(cfg.Alerts) > 0 && n.runsAny(Batch) && !n.runsAny(role) && !n.hasAddress(role) {
			return fmt.Errorf("the batch role checks the alerts, for which it needs the %s role: give its URL as roles.%s in the configuration", role, role)
		}
	}
	return nil
}

func (n *Node) addresses(role Role) config.Shards {
	roles := n.options.Config.Roles
	return map[Role]config.Shards{Speed: roles.Speed, Serving: roles.Serving, Batch: roles.Batch}[role]
}

func (n *Node) hasAddress(role Role) bool { return len(n.addresses(role)) > 0 }

// findPeers makes a client of each role that other roles call, and that this process does not run.
func (n *Node) findPeers() {
	n.peers = map[Role]*remote.Fleet{}
	for _, role := range []Role{Speed, Serving, Batch} {
		if !n.runsAny(role) {
			n.peers[role] = remote.NewFleet(role, n.addresses(role), n.options.Config)
			n.closers = append(n.closers, n.peers[role].Close)
		}
	}
}

// mayBeReplica reports whether some speed shard has several processes, of which this could be one.
func (n *Node) mayBeReplica() bool {
	return slices.ContainsFunc(n.addresses(Speed), func(replicas []string) bool { return len(replicas) > 1 })
}
