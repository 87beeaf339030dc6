package translate

import (
	"math/rand/v2"
	"testing"
)

func TestPiecesCoverAGroupAndNeverSplitAnAdd(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 300 {
		var g Group
		adds := map[int]int{} // where each add starts, and its length
		for range 1 + random.IntN(6) {
			items := Items{items: make([][]byte, 1+random.IntN(1<<random.IntN(14))), kind: []byte{Check, Add}[random.IntN(2)]}
			if items.kind == Add {
				adds[len(g.Kinds)] = len(items.items)
			}
			g.Append(&items)
		}
		g.cut()
		next := 0
		for _, p := range g.pieces {
			hasAdd := false
			for start, length := range adds {
				if hasAdd = hasAdd || (start >= p.from && start < p.to); start < p.to && start+length > p.to {
					t.Fatalf("%+v ends inside the add at %d", p, start)
				}
			}
			if size := p.to - p.from; p.from != next || size < 1 || p.adds != hasAdd || (size > pieceItems && adds[p.from] != size) {
				t.Fatalf("%+v after %d, with adds %v", p, next, adds)
			}
			next = p.to
		}
		if next != len(g.Kinds) {
			t.Fatalf("the pieces end at %d of %d", next, len(g.Kinds))
		}
	}
}
