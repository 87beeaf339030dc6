-- Key commands that must take a filter's segments along in the same step.

-- Reports whether a key is a filter's hash, or returns nil and why that cannot be told.
function is_filter(key)
  -- TYPE comes first to keep WRONGTYPE out of the server's error statistics.
  local kind = redis.pcall('TYPE', key)
  if kind.ok and kind.ok ~= 'hash' then
    return false
  end
  local marked = redis.pcall('HEXISTS', key, FORMAT_FIELD)
  if type(marked) == 'table' and not string.find(marked.err, 'WRONGTYPE', 1, true) then
    return nil, marked.err
  end
  return marked == 1
end

function succeeded(reply)
  return reply == 1 or type(reply) == 'table' and reply.ok ~= nil
end

-- Returns the other database that MOVE or COPY names, if any.
function target_database(name, args)
  if name == 'move' then
    return args[3]
  end
  for i = 4, #args - 1 do
    if string.lower(args[i]) == 'db' then
      return args[i + 1]
    end
  end
  return nil
end

-- Sends a filter to another database, where a script cannot follow it.
function send_to_database(filter, name, args, database)
  local key, target = filter.key, name == 'move' and filter.key or args[3]
  if target ~= key then
    redis.call('HSET', key, HOME_FIELD, target)
  end
  local reply = redis.pcall(unpack(args))
  if target ~= key then
    redis.call('HSET', key, HOME_FIELD, key)
  end
  for n = 0, succeeded(reply) and last_segment(filter.bytes) or -1 do
    local segment = segment_name(key, n)
    if name ~= 'move' or redis.call('MOVE', segment, database) == 0 then
      redis.call('COPY', segment, segment_name(target, n), 'DB', database, 'REPLACE')
    end
  end
  if name == 'move' and succeeded(reply) then
    drop_segments(key, 0)
  end
  return reply
end

-- Runs a command that deletes, expires, renames, copies or moves `keys`, and
-- returns Redis's own reply. Only a filter needs rights beyond that command.
function key_command(args, keys)
  local name, filters = string.lower(args[1]), {}
  for _, key in ipairs(keys) do
    local marked, problem = is_filter(key)
    if marked then
      filters[#filters + 1] = open_to_write(key)
    elseif problem and key == keys[1] and (keys[2] and name ~= 'del' and name ~= 'unlink' or name == 'move') then
      error(problem, 0) -- it could be a filter, which would leave its segments behind
    end
  end
  if #filters == 0 then
    return redis.pcall(unpack(args))
  end
  for _, key in ipairs(keys) do
    -- While the slot moves this raises an error, before anything has changed.
    redis.call('EXISTS', filters[1].key, segment_name(key, 0))
  end
  local database = (name == 'move' or name == 'copy') and filters[1].key == keys[1] and target_database(name, args)
  if database then
    return send_to_database(filters[1], name, args, database)
  end
  if keys[2] and filters[1].key == keys[1] and name ~= 'del' and name ~= 'unlink' then
    -- So does a missing right that the segments need in order to follow.
    if name == 'copy' then
      require_write(keys[1])
    else
      redis.call('RENAME', segment_name(keys[1], 0), segment_name(keys[1], 0))
    end
    redis.call('UNLINK', segment_name(keys[2], SCRATCH_SEGMENT))
  end
  local reply = redis.pcall(unpack(args))
  if not pcall(reconcile, keys) then
    report('unsettled', 1)
  end
  return reply
end

-- RESTORE of the module's payload. `args` has a dummy in place of the payload.
-- The filter is a header and bits or, if large, already loaded under `staged`.
function restore(key, args, header, bits, staged)
  open_to_write(key)
  -- Redis checks the rights, the options and the key before it looks at a payload.
  local verdict = redis.pcall(unpack(args))
  if not string.find(verdict.err, 'payload version or checksum', 1, true) then
    return verdict
  end
  if staged then
    if not open(staged) then
      return {err = NO_ROOM}
    end
    redis.call('RENAME', staged, key)
    redis.call('PERSIST', key)
  else
    local filter = validate_header(header)
    if not filter or filter.bytes ~= #bits then
      return {err = BAD_PAYLOAD}
    elseif not has_room(filter.bytes, filter.bytes) then
      return {err = NO_ROOM}
    end
    redis.call('UNLINK', key)
    if not create(key, filter) then
      return {err = NO_ROOM}
    end
    write_bytes(filter, 0, bits)
  end
  local expire = 'PEXPIRE'
  for i = 5, #args do
    expire = string.lower(args[i]) == 'absttl' and 'PEXPIREAT' or expire
  end
  reconcile({key})
  if args[3] ~= '0' then
    redis.call(expire, key, args[3])
    reconcile({key})
  end
  return {ok = 'OK'}
end

-- DUMP inside a transaction: Redis's own payload, or a filter's header and bits.
function dump(key)
  local payload = redis.pcall('DUMP', key)
  if type(payload) ~= 'string' or not is_filter(key) then
    return payload
  end
  local filter = open_to_read(key)
  return filter and {filter.header, read_bytes(filter, 0, filter.bytes)} or false
end

-- The sweep's look at one segment. It returns the stamp of an orphan, and
-- deletes the orphan if an earlier look saw that same stamp.
function sweep_segment(key, n, seen)
  local name = segment_name(key, n)
  local stamp = redis.pcall('GETRANGE', name, '0', '15')
  local filter = open_to_write(key)
  if filter then
    follow_expiry(filter)
  end
  if type(stamp) ~= 'string' or stamp == '' or filter and filter.stamp == stamp then
    return false
  elseif stamp == seen then
    return redis.call('UNLINK', name)
  end
  return stamp
end
