package translate

import (
	"bytes"
	"strconv"

	"bfproxy/internal/resp"
)

const (
	maxCapacity  = 1 << 30
	maxExpansion = 32768
)

// parseInsert reads BF.INSERT's options into p. It returns the items, or an error reply.
func parseInsert(args [][]byte, p *parameters) ([][]byte, resp.Value) {
	for i := 2; i < len(args)-1; i++ {
		var ok bool
		switch option, value := args[i], args[i+1]; {
		case resp.Is(option, "items"):
			return args[i+1:], nil
		case resp.Is(option, "nocreate"):
			p.flags |= noCreate
			continue
		case resp.Is(option, "nonscaling"):
			p.flags |= nonScaling
			continue
		case resp.Is(option, "error"):
			var err error
			p.rate, err = strconv.ParseFloat(string(value), 64)
			if decimal := len(bytes.Trim(value, "0123456789.eE+-")) == 0; err != nil || !decimal || p.rate <= 0 || p.rate >= 1 {
				return nil, resp.Error(badRate)
			}
		case resp.Is(option, "capacity"):
			if p.capacity, ok = resp.ParseInt(value); !ok || p.capacity < 1 || p.capacity > maxCapacity {
				return nil, resp.Error(badCapacity)
			}
		case resp.Is(option, "expansion"):
			if p.expansion, ok = resp.ParseInt(value); !ok || p.expansion < 0 || p.expansion > maxExpansion {
				return nil, resp.Error(badExpansion)
			}
		default:
			return nil, resp.Error(unknownArgument)
		}
		i++
	}
	return nil, WrongArity("bf.insert")
}
