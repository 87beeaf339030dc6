package translate

import "testing"

func TestScriptsAreWrappedOnlyWhenTheyMayMeetAFilter(t *testing.T) {
	plain, tidy := scriptNeeds{}, scriptNeeds{tidying: true}
	wrapped, filters := scriptNeeds{wrapping: true}, scriptNeeds{wrapping: true, namesFilters: true}
	for source, want := range map[string]scriptNeeds{
		`return redis.call('get', KEYS[1])`:                              plain,
		`-- redis.call('BF.ADD')` + "\nreturn redis.sha1hex('bf.add')":   plain,
		`--[==[ redis.call('BF.ADD') ]==] return "redis.call(\"x\"..y)"`: plain,
		`local server = {} return [[redis]]`:                             plain,
		`redis.call('pexpire', KEYS[1], 5) redis.call('del', 'k')`:       tidy,
		`redis.call('persist', KEYS[1] .. 'x')`:                          {tidying: true, wrapping: true},
		`redis.pcall("RENAME", KEYS[1], KEYS[2])`:                        wrapped,
		`return redis.call(ARGV[1], KEYS[1])`:                            wrapped,
		`local k = ... redis.call("rename", k, 1)`:                       wrapped,
		`local n = 1. redis.call("keys", "*")`:                           wrapped,
		`local r = redis`:                                                wrapped,
		`local call = server.call`:                                       wrapped,
		`redis.call('b\102.add', 'k', 1)`:                                wrapped,
		`return redis . call ( [[Bf.Add]], KEYS[1], 1)`:                  filters,
		`return redis.call('bf.' .. ARGV[1], KEYS[1])`:                   filters,
		`return 'unfinished\`:                                            plain,
	} {
		if got, _ := analyse(tokenize([]byte(source))); got != want {
			t.Errorf("%s\n got %+v\nwant %+v", source, got, want)
		}
	}
}
