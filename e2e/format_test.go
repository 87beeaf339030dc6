package e2e

import (
	"os"
	"testing"

	"bfproxy/e2e/harness"
)

// testdata/format-1.txt holds backend keys as the first release wrote them.
// Every later release must open them: never change that file.
func TestFormat1Opens(t *testing.T) {
	t.Parallel()
	fixture, err := os.ReadFile("testdata/format-1.txt")
	harness.Check(t, err)
	onBothPaths(t, func(t *testing.T, path string) {
		s := proxyOn(t, oneServer(t), path)
		talk := s.talk(t)
		talk.play(string(fixture))
		talk.play(`
			sorted KEYS * => *7 $0  $1 f $3 k{} $5 large $6 narrow $7 renamed $8 {t}grown
			BF.MEXISTS f a b => *2 :1 :0
			BF.DEBUG f => *2 $6 size:1 $73 bytes:144 bits:1152 hashes:8 hashwidth:64 capacity:100 size:1 ratio:0.005
			BF.MEXISTS {t}grown a b c d e f g h z => *9 :1 :1 :1 :1 :1 :1 :1 :1 :0
			BF.INFO {t}grown FILTERS => *1 :3
			BF.MADD k{} a b c => *3 :0 :0 -ERR non scaling filter is full
			BF.MADD "" a b c => *3 :0 :0 :1
			BF.MADD large a b c d => *4 :0 :0 :0 :1
			BF.INFO large SIZE => *1 :41354176
			BF.MADD narrow a b c => *3 :0 :0 :1
			BF.DEBUG narrow => ... hashwidth:32 ...`)
		// This hash was renamed without its segment. Enough new items for a mirror's transaction follow.
		c := talk.client("")
		added := countYes(c.Must(withNumbers("BF.MADD renamed a", 1, 90)...))
		if got := countYes(proxyOn(t, s.nodes, mirrorOff).Dial(t).Must(withNumbers("BF.MEXISTS renamed a", 1, 90)...)); got != 91 || added != 90 {
			t.Errorf("%d items were new and %d are present, not 90 and 91", added, got)
		}
		s.expectPathUsed(t, path)
	})
}

func TestALaterFormatIsLeftAlone(t *testing.T) {
	t.Parallel()
	proxyOn(t, oneServer(t)).talk(t).play(`
		BF.ADD f a
		direct HSET f "\x00bfproxy:format" "\x00bfproxy:2"
		BF.EXISTS f a => -ERR this filter was stored by a later release of bfproxy
		BF.ADD f b => -ERR this filter was stored by a later release of bfproxy
		direct HSET f "\x00bfproxy:format" "\x00bfproxy:1"
		BF.MEXISTS f a b => *2 :1 :0`)
}
