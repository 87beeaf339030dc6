package e2e

import (
	"strconv"
	"testing"

	"bfproxy/e2e/harness"
)

// The figures are RedisBloom's own: add 1 to n, then probe n+1 to 2n.
func TestReferenceFigures(t *testing.T) {
	t.Parallel()
	const batch = 10_000
	for _, tc := range []struct {
		path, rate              string
		n, falsePositives, card int
	}{
		{mirrorOff, "0.01", 10_000, 58, 9_995},
		{mirrorEager, "0.01", 10_000, 58, 9_995},
		{mirrorEager, "0.001", 1_000_000, 486, 999_934},
	} {
		t.Run(strconv.Itoa(tc.n)+tc.path, func(t *testing.T) {
			s := proxyOn(t, oneServer(t), tc.path)
			c := s.Dial(t)
			c.Must("BF.RESERVE", "f", tc.rate, strconv.Itoa(tc.n))
			count := func(command string, first int) (yes int) {
				for n := first; n < first+tc.n; n += batch {
					yes += countYes(c.Must(withNumbers(command, n, n+batch-1)...))
				}
				return yes
			}
			if added := count("BF.MADD f", 1); added != tc.card {
				t.Errorf("%d items were new, want %d", added, tc.card)
			}
			if got := count("BF.MEXISTS f", tc.n+1); got != tc.falsePositives {
				t.Errorf("%d false positives, want %d", got, tc.falsePositives)
			}
			c.Expect(harness.Int(tc.card), "BF.CARD", "f")

			stored := 0
			for _, key := range s.storedKeys() {
				stored += s.nodes[0].Must("MEMORY", "USAGE", key, "SAMPLES", "0").Int()
			}
			if moduleBytes := 1_980_000; stored > moduleBytes*12/10 {
				t.Errorf("the backend holds %d bytes, where the module holds %d for a million items", stored, moduleBytes)
			}
		})
	}
}

func TestDefaultsAreSettings(t *testing.T) {
	t.Parallel()
	proxyOn(t, oneServer(t), "--bf-error-rate=0.001", "--bf-initial-size=500", "--bf-expansion-factor=4").talk(t).play(`
		BF.ADD f a
		BF.DEBUG f           => ... capacity:500 size:1 ratio:0.0005
		BF.INFO f EXPANSION  => *1 :4
		EVAL "redis.call('BF.ADD', KEYS[1], 'a') return redis.call('BF.DEBUG', KEYS[1])" 1 g => ... capacity:500 size:1 ratio:0.0005
		CONFIG GET bf-initial-size => *2 $15 bf-initial-size $3 500`)
}
