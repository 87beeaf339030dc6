package translate

import (
	"context"
	"regexp"
	"strconv"
	"time"

	"github.com/redis/rueidis"

	"bfproxy/passthrough"
)

const (
	sweepPage  = 500
	sweepPause = 10 * time.Millisecond // between pages, so at most 50,000 keys a second
	// maxSuspects bounds the sweep's memory; further orphans wait for a later pass.
	maxSuspects = 100_000
)

// suspect is a segment that looked orphaned.
type suspect struct {
	db   int
	name string
}

// Sweep reclaims, until ctx ends, the segments whose filter was overwritten or
// deleted behind the proxy's back. It deletes one only when two passes have
// found it orphaned, and the script checks that again as it deletes.
func (t *Translator) Sweep(ctx context.Context, interval time.Duration) {
	var stamps map[suspect]string
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		pass := sweepPass{Translator: t, before: stamps, found: map[suspect]string{}}
		err := pass.run(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			t.log.Warn("cannot sweep for orphaned bitmaps", "error", err)
		}
		stamps, failing = pass.found, err != nil
	}
}

type sweepPass struct {
	*Translator
	before, found map[suspect]string // orphans' stamps
}

var keyspaceLine = regexp.MustCompile(`(?m)^db(\d+):`)

// DatabasesIn lists the databases that INFO keyspace shows to have keys.
func DatabasesIn(keyspace string) (databases []int) {
	for _, line := range keyspaceLine.FindAllStringSubmatch(keyspace, -1) {
		db, _ := strconv.Atoi(line[1])
		databases = append(databases, db)
	}
	return databases
}

func (p *sweepPass) run(ctx context.Context) error {
	topology, err := p.backend.Topology()
	if err != nil {
		return err
	}
	for _, addr := range topology.Primaries {
		client, err := p.backend.Endpoint.Client(addr, p.backend.Endpoint.Login(), 0)
		if err != nil {
			return err
		}
		err = p.sweepNode(ctx, client)
		if client.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (p *sweepPass) sweepNode(ctx context.Context, client rueidis.Client) error {
	do := func(command rueidis.Completed) rueidis.RedisResult {
		ctx, cancel := context.WithTimeout(ctx, p.backend.Timeout)
		defer cancel()
		return client.Do(ctx, command)
	}
	keyspace, err := do(client.B().Info().Section("keyspace").Build()).ToString()
	if err != nil {
		keyspace = "db" + strconv.Itoa(p.backend.Endpoint.DB) + ":" // INFO is refused
	}
	for _, db := range DatabasesIn(keyspace) {
		if db != 0 { // they come in rising order
			if err := do(client.B().Select().Index(int64(db)).Build()).Error(); err != nil {
				return err
			}
		}
		for page, first := (rueidis.ScanEntry{}), true; first || page.Cursor != 0; first = false {
			scan := client.B().Scan().Cursor(page.Cursor).Match("*:" + segmentLabel + "*").Count(sweepPage).Build()
			if page, err = do(scan).AsScanEntry(); err != nil {
				return err
			}
			p.examine(db, page.Elements)
			time.Sleep(sweepPause * time.Duration(1+len(page.Elements)/20))
		}
	}
	return nil
}

func (p *sweepPass) examine(db int, names []string) {
	var requests []passthrough.Request
	var suspects []suspect
	for _, name := range names {
		if key, n, ok := ParseSegmentName([]byte(name)); ok {
			s := suspect{db, name}
			suspects = append(suspects, s)
			requests = append(requests, p.call(sweepScript, writing, p.defaults(), [][]byte{key, []byte(name)}, number(n), []byte(p.before[s])))
		}
	}
	link := p.backend.NewLink(passthrough.Profile{OwnLogin: true, DB: db})
	defer link.Close()
	for i := range link.Call(requests...) {
		switch o := p.open(&requests[i]); {
		case o.failed:
		case o.result.IsNull():
			p.seen.add(db, requests[i].Key)
		case isInteger(o.result):
			p.metrics.OrphansSwept.Add(float64(o.result.Int()))
		case len(p.found) < maxSuspects:
			p.found[suspects[i]] = o.result.Text()
		}
	}
}
