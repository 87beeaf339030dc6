package harness

import (
	"slices"
	"strconv"
	"strings"
)

const slotCount = 16384

// Cluster is a Redis Cluster of three primaries.
type Cluster struct {
	Primaries []*Redis
	Replicas  []*Redis // Replicas[i] follows Primaries[i]
	t         T
}

// StartCluster starts three primaries that share the slots evenly. It takes two
// seconds, for which Redis makes a new node wait. args go to every node.
func StartCluster(t T, args ...string) *Cluster {
	t.Helper()
	return startCluster(t, 0, args)
}

// StartClusterWithReplicas gives each primary a replica, and notices a dead node in two seconds.
func StartClusterWithReplicas(t T, args ...string) *Cluster {
	t.Helper()
	return startCluster(t, 3, append([]string{"--cluster-node-timeout", "2000", "--repl-ping-replica-period", "1"}, args...))
}

func startCluster(t T, replicas int, args []string) *Cluster {
	t.Helper()
	var nodes []*Redis
	for i := range 3 + replicas {
		node := StartRedis(t, append([]string{"--cluster-enabled", "yes", "--cluster-allow-replica-migration", "no"}, args...)...)
		node.Must("CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(i+1))
		nodes = append(nodes, node)
	}
	c := &Cluster{Primaries: nodes[:3:3], Replicas: nodes[3:], t: t}
	for i, node := range c.Primaries {
		add := []string{"CLUSTER", "ADDSLOTS"}
		for slot := i * slotCount / 3; slot < (i+1)*slotCount/3; slot++ {
			add = append(add, strconv.Itoa(slot))
		}
		node.Must(add...)
	}
	for i, node := range nodes {
		for _, other := range nodes[:i] {
			node.Must("CLUSTER", "MEET", host, Port(other.peerAddr()))
		}
	}
	for i, replica := range c.Replicas {
		id, conn := c.Primaries[i].id(), replica.Dial(t)
		Eventually(t, "a replica to meet its primary", func() bool { return !conn.Do("CLUSTER", "REPLICATE", id).IsError() })
	}
	for _, node := range nodes {
		Eventually(t, "the cluster to form", func() bool {
			return node.Must("CLUSTER", "INFO").Field("cluster_state") == "ok" &&
				strings.Count(node.Must("CLUSTER", "NODES").Text(), "slave") == replicas
		})
	}
	for i, replica := range c.Replicas {
		replica.AwaitReplication(c.Primaries[i])
	}
	return c
}

func (r *Redis) id() string { return r.Must("CLUSTER", "MYID").Text() }

// URL returns the first primary as bfproxy's --backend takes it.
func (c *Cluster) URL() string { return c.Primaries[0].URL() }

// Slot returns the slot of a key.
func (c *Cluster) Slot(key string) int { return c.Primaries[0].Must("CLUSTER", "KEYSLOT", key).Int() }

// Owner returns the primary that serves a slot.
func (c *Cluster) Owner(slot int) *Redis {
	c.t.Helper()
	for _, r := range c.Primaries[0].Must("CLUSTER", "SLOTS").Items() {
		if r := r.Items(); r[0].Int() <= slot && slot <= r[1].Int() {
			for _, node := range c.Primaries {
				if node.id() == r[2].Items()[2].Text() {
					return node
				}
			}
		}
	}
	c.t.Fatalf("no primary serves slot %d", slot)
	return nil
}

// Failover kills a primary, promotes its replica, and starts the old primary again as the replica.
func (c *Cluster) Failover(primary *Redis) {
	c.t.Helper()
	i := slices.Index(c.Primaries, primary)
	heir := c.Replicas[i]
	primary.Kill()
	heir.Must("CLUSTER", "FAILOVER", "TAKEOVER")
	c.Primaries[i], c.Replicas[i] = heir, primary
	for _, node := range c.Primaries {
		Eventually(c.t, "the cluster to learn of the failover", func() bool {
			return strings.Count(node.Must("CLUSTER", "NODES").Text(), "slave") < len(c.Replicas)
		})
	}
	primary.Start()
	primary.AwaitReplication(heir)
}

// SlotMove is a slot on its way between two primaries.
type SlotMove struct {
	From, To *Redis
	cluster  *Cluster
	slot     string
}

// MoveSlot moves a slot to the next primary, one key at a time.
func (c *Cluster) MoveSlot(slot int) {
	c.t.Helper()
	c.BeginMove(slot).Finish()
}

// BeginMove marks a slot as moving to the next primary, and moves no key yet.
func (c *Cluster) BeginMove(slot int) *SlotMove {
	c.t.Helper()
	from := c.Owner(slot)
	to := c.Primaries[(slices.Index(c.Primaries, from)+1)%len(c.Primaries)]
	m := &SlotMove{From: from, To: to, cluster: c, slot: strconv.Itoa(slot)}
	to.Must("CLUSTER", "SETSLOT", m.slot, "IMPORTING", from.id())
	from.Must("CLUSTER", "SETSLOT", m.slot, "MIGRATING", to.id())
	return m
}

// MoveKey moves one of the slot's keys.
func (m *SlotMove) MoveKey(key string) {
	m.cluster.t.Helper()
	migrate := []string{"MIGRATE", host, Port(m.To.peerAddr()), "", "0", "30000"}
	if m.To.Password != "" {
		migrate = append(migrate, "AUTH", m.To.Password)
	}
	m.From.Must(append(migrate, "KEYS", key)...)
}

// Finish moves the remaining keys and hands the slot over.
func (m *SlotMove) Finish() {
	m.cluster.t.Helper()
	for {
		keys := m.From.Must("CLUSTER", "GETKEYSINSLOT", m.slot, "1").Strings()
		if len(keys) == 0 {
			break
		}
		m.MoveKey(keys[0])
	}
	id := m.To.id()
	for _, node := range append([]*Redis{m.To, m.From}, m.cluster.Primaries...) {
		node.Must("CLUSTER", "SETSLOT", m.slot, "NODE", id)
	}
}
