-- The `redis` table that a user's script sees. Commands on ordinary keys go
-- straight on; the rest of our Lua is loaded only when a filter turns up.

-- Reports whether the command is about a filter, for the names in `watched`.
function concerns_filter(watched, name, ...)
  if not string.find(watched, ' ' .. name .. ' ', 1, true) then
    return false
  elseif string.sub(name, 1, 2) == 'bf' or name == 'keys' or name == 'scan' or name == 'randomkey' then
    return true
  end
  local keys = {...}
  local count = ({del = #keys, unlink = #keys, rename = 2, renamenx = 2, copy = 2})[name] or 1
  for i = 1, count do
    local marked, problem = false, nil
    if keys[i] then
      marked, problem = is_filter(keys[i])
    end
    if marked or problem and (name == 'move' or name == 'copy' or string.find(name, '^rename')) then
      return true
    end
  end
  return false
end

-- `returning` gives the line of the last return statement: a call there is a
-- tail call, which leaves no line on the stack.
function shim(watched, load_intercept, returning)
  local packed_context = table.remove(ARGV)
  local journal = table.remove(ARGV)
  for _ = 1, tonumber(table.remove(ARGV)) do
    table.remove(KEYS)
  end
  local own, resp, handle = setmetatable({}, {__index = redis}), 2, nil
  function own.setresp(version)
    redis.setresp(version)
    resp = tonumber(version)
  end
  function own.pcall(...)
    local name = ...
    if type(name) ~= 'string' or not concerns_filter(watched, string.lower(name), select(2, ...)) then
      return redis.pcall(...)
    end
    handle = handle or load_intercept()
    return handle(packed_context, journal, resp, string.lower(name), select(2, ...))
  end
  local answer = own.pcall
  function own.call(...)
    local reply = answer(...)
    if type(reply) ~= 'table' or not reply.err then
      return reply
    end
    -- Redis names the line that raises an error, so raise it from the caller's.
    local line = tonumber(string.match(select(2, pcall(error, '', 3)), ':(%d+):')) or returning()
    local raise = loadstring(string.rep('\n', line - 1) .. 'error(...)', '@user_script')
    raise(redis.REDIS_VERSION_NUM and reply or reply.err, 0)
  end
  return own
end
