-- What one call knows and reports. The linker (link.go) turns every top-level
-- name in these files into a local, and keeps those that a script reaches.

context = {}

MOVING = 'TRYAGAIN the filter is moving to another node'

-- Reads what the proxy sends with every call; context.go writes it.
function read_context(packed)
  local nonce, rate, capacity, expansion, limit, flags = struct.unpack('<c12ddddB', packed)
  context = {
    nonce = nonce, rate = rate, capacity = capacity, expansion = expansion, limit = limit,
    non_scaling = flags % 2 >= 1, no_create = flags % 4 >= 2, may_defer = flags % 8 >= 4, labelled = flags % 16 >= 8,
  }
end

-- Returns 16 bytes that no other change to any filter has had.
function new_token()
  context.tokens = (context.tokens or 0) + 1
  return context.nonce .. struct.pack('<I4', context.tokens)
end

-- Adds to something that the proxy counts or must follow up.
function report(event, amount)
  context.events = context.events or {unsettled = 0, dropped = 0, grown = 0, wanted = 0}
  context.events[event] = context.events[event] + amount
end

function error_text(problem)
  local text = type(problem) == 'table' and problem.err or tostring(problem)
  local moving = string.find(text, 'non local key', 1, true) or string.find(text, 'during rehashing', 1, true)
  return moving and MOVING or text
end

-- Runs a script's entry point. The reply is its result, then the events if any.
function run(entry)
  read_context(ARGV[1])
  local ok, result = pcall(entry)
  if not ok then
    return {err = error_text(result)}
  end
  local events = context.events
  if events then
    return {result, events.unsettled, events.dropped, events.grown, events.wanted, context.version or ''}
  end
  return {result}
end
