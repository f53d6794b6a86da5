package node

import (
	"slices"

	"github.com/millrace/millrace/querylayer/remote"
	"github.com/millrace/millrace/shared/config"
)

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
