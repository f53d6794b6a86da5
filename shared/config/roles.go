package config

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/millrace/millrace/shared/shard"
)

// Roles says where a process reaches the roles that it does not run. One that is not given is empty.
type Roles struct {
	Speed, Serving Shards
	Batch          Shards // at most one, with its processes in order of preference
}

// Shards holds the base URLs, without a slash at the end, of the replicas of each shard.
type Shards [][]string

func readRoles(n node) Roles {
	s := n.section("speed", "serving", "batch")
	r := Roles{Speed: readShards(s.get("speed")), Serving: readShards(s.get("serving")), Batch: readShards(s.get("batch"))}
	if len(r.Batch) > 1 {
		s.get("batch").fail("the batch role has no shards: list its processes, the preferred one first, as in [http://batch-0:8080, http://batch-1:8080]")
	}
	return r
}

// readShards reads a URL, a list of replicas, or a list of such lists.
func readShards(n node) (shards Shards) {
	if n.absent() {
		return nil
	}
	lists := []node{n}
	if items := n.items(); slices.ContainsFunc(items, func(item node) bool { return item.is(yaml.SequenceNode) }) {
		lists = items
	}
	var all []string
	for _, list := range lists {
		var replicas []string
		for _, item := range list.items() {
			address := parsed(item, parseBaseURL, "")
			if address != "" && slices.Contains(all, address) {
				item.fail("this URL is given twice: each process has one of its own")
			}
			replicas, all = append(replicas, address), append(all, address)
		}
		if shards = append(shards, replicas); len(replicas) == 0 {
			list.fail("it has no value; give it a URL, as in http://host:8080")
		}
	}
	if len(shards) > shard.Most {
		n.fail("there may be at most %d shards", shard.Most)
	}
	return shards
}
