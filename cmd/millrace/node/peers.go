package node

import "github.com/millrace/millrace/querylayer/remote"

// findPeers makes a client of each role that other roles call, and that this process does not run.
func (n *Node) findPeers() {
	n.peers = map[Role]remote.Peer{}
	for _, role := range []Role{Speed, Serving, Batch} {
		if !n.runsAny(role) {
			n.peers[role] = remote.NewPeer(role, n.address(role), n.options.Config)
			n.closers = append(n.closers, n.peers[role].Close)
		}
	}
}
