-- What redis.call does in a user's script when a command concerns a filter.

function item_command(key, args, resp)
  local name = args[1]
  local wanted, first = default_parameters(), 3
  if name == 'bf.insert' then
    wanted, first = parse_insert(args)
    if wanted.err then
      return wanted
    end
  end
  local function hashes_of(wide)
    local hashes = {}
    for i = first, #args do
      hashes[i - first + 1] = hash_item(args[i], wide)
    end
    return table.concat(hashes)
  end
  local count, yes = #args - first + 1, ABSENT
  local answers, refusal
  if name == 'bf.exists' or name == 'bf.mexists' then
    answers, yes = check_items(key, string.rep(CHECK, count), hashes_of), PRESENT
  else
    answers, refusal = add_items(key, string.rep(ADD, count), hashes_of, wanted)
  end
  if refusal then
    return refusal
  end
  local replies = {}
  for i = 1, count do
    local answer = string.sub(answers, i, i)
    if answer == FULL or answer == CANNOT_GROW then
      replies[i] = {err = answer == FULL and IS_FULL or NO_NEW_LAYER}
      break
    elseif resp == 3 then
      replies[i] = answer == yes
    else
      replies[i] = answer == yes and 1 or 0
    end
  end
  if name == 'bf.add' or name == 'bf.exists' then
    return replies[1]
  end
  return replies
end

function info_command(key, args, resp)
  context.labelled = resp == 3
  local reply = bf_info(key, args)
  if resp == 2 or reply.err then
    return reply
  end
  local map = {}
  for i = 1, #reply, 2 do
    map[reply[i].ok] = reply[i + 1] or nil
  end
  return {map = map}
end

function load_command(key, args)
  return bf_loadchunk(key, args)
end

function type_command(key)
  return {ok = open_to_read(key) and TYPE_NAME or 'none'}
end

function hash_command()
  return {err = WRONG_TYPE}
end

-- Returns the key whose segment a name is, if it is one.
function owner_of(name)
  local key, n = string.match(name, '^(.*):' .. SEGMENT_LABEL .. '(%d+):%d%d%d%d%d%d$')
  return key and sibling(key, checksum(key, 0), SEGMENT_LABEL .. n) == name and key or nil
end

-- KEYS, SCAN and RANDOMKEY, without the segments.
function listing_command(_, args)
  local reply = redis.pcall(unpack(args))
  if type(reply) ~= 'table' or reply.err then
    return type(reply) == 'string' and owner_of(reply) or reply
  end
  local names = {}
  for _, name in ipairs(args[1] == 'scan' and reply[2] or reply) do
    names[#names + 1] = not owner_of(name) and name or nil
  end
  return args[1] == 'scan' and {reply[1], names} or names
end

function whole_key_command(key, args)
  local name, keys = args[1], {key}
  if name == 'del' or name == 'unlink' then
    keys = {unpack(args, 2)}
  elseif name == 'rename' or name == 'renamenx' or name == 'copy' then
    keys[2] = args[3]
  end
  return key_command(args, keys)
end

-- Writes a number as Redis does for a command: the shortest text that reads back the same.
function number_text(number)
  if number % 1 == 0 and math.abs(number) < 2 ^ 63 then
    return string.format('%d', number)
  end
  for digits = 15, 16 do
    local text = string.format('%.' .. digits .. 'g', number)
    if tonumber(text) == number then
      return text
    end
  end
  return string.format('%.17g', number)
end

-- HANDLERS() gives the function for each command that the script may run; wrap.go writes it.
function dispatch(name, args, resp)
  local arity = ARITIES[name]
  if arity and (#args < 2 or #args ~= arity and (arity > 0 or #args < -arity)) then
    return {err = 'ERR Wrong number of args calling Redis command from script'}
  end
  return HANDLERS()[name](args[2], args, resp)
end

-- Also records each change in a list, from which the bridge repeats it on the
-- old server. The bridge has brought over the declared keys, and no others.
function dispatch_bridged(name, args, resp, journal)
  local declared = name == 'keys' or name == 'scan' or name == 'randomkey'
  for _, key in ipairs(KEYS) do
    declared = declared or key == args[2]
  end
  if not declared then
    return {err = 'ERR while bfproxy is bridged, a script must pass the names of its filters in KEYS'}
  end
  local reply = dispatch(name, args, resp)
  local refused = type(reply) == 'table' and reply.err or reply == 0 and not ARITIES[name]
  if not refused and string.find(FILTER_WRITES, ' ' .. name .. ' ', 1, true) then
    local wire = {'*' .. #args}
    for i, arg in ipairs(args) do
      wire[i + 1] = '$' .. #arg .. '\r\n' .. arg
    end
    redis.call('RPUSH', journal, table.concat(wire, '\r\n') .. '\r\n')
    redis.call('PEXPIRE', journal, '600000')
  end
  return reply
end

-- Answers like redis.pcall, in the protocol that the script has chosen.
function intercept(packed_context, journal, resp, name, ...)
  local args = {name, ...}
  for i = 2, select('#', ...) + 1 do
    if type(args[i]) == 'number' then
      args[i] = number_text(args[i])
    elseif type(args[i]) ~= 'string' then
      return {err = 'ERR Lua redis lib command arguments must be strings or integers'}
    end
  end
  if not context.nonce then
    read_context(packed_context)
  end
  redis.setresp(2)
  local ok, reply = pcall(journal == '' and dispatch or dispatch_bridged, name, args, resp, journal)
  redis.setresp(resp)
  if ok then
    return reply
  end
  return {err = error_text(reply)}
end
