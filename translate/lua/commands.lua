-- The BF commands that take no items. Each gets the whole command as `args`.

-- The reply for a key that holds no filter.
function no_filter(key, lost, otherwise)
  return not lost and redis.call('EXISTS', key) == 1 and {err = WRONG_TYPE} or otherwise or {err = NOT_FOUND}
end

function bf_reserve(key, args)
  local wanted = parse_reserve(args)
  if wanted.err then
    return wanted
  elseif open_to_write(key) then
    return {err = 'ERR item exists'}
  elseif redis.call('EXISTS', key) == 1 then
    return {err = WRONG_TYPE}
  end
  local filter, refusal = create_from(key, wanted)
  return filter and {ok = 'OK'} or refusal
end

function bf_card(key)
  local filter, lost = open_to_read(key)
  return filter and filter.items or no_filter(key, lost, 0)
end

function bf_info(key, args)
  if #args > 3 then
    return wrong_arity('bf.info')
  end
  local filter, lost = open_to_read(key)
  if not filter then
    return no_filter(key, lost)
  end
  local capacity = 0
  for _, layer in ipairs(filter.layers) do
    capacity = capacity + layer.capacity
  end
  local all = {
    {ok = 'Capacity'}, capacity,
    {ok = 'Size'}, 32 + 64 * #filter.layers + filter.bytes,
    {ok = 'Number of filters'}, #filter.layers,
    {ok = 'Number of items inserted'}, filter.items,
    {ok = 'Expansion rate'}, not has_option(filter, NON_SCALING) and filter.expansion,
  }
  if not args[3] then
    return all
  end
  local at = ({capacity = 2, size = 4, filters = 6, items = 8, expansion = 10})[string.lower(args[3])]
  if not at then
    return {err = 'Invalid information value'}
  end
  return context.labelled and {all[at - 1], all[at]} or {all[at]}
end

function bf_debug(key, args)
  if #args > 2 then
    return wrong_arity('bf.debug')
  end
  local filter, lost = open_to_read(key)
  if not filter then
    return no_filter(key, lost)
  end
  local lines = {string.format('size:%d', filter.items)}
  for i, l in ipairs(filter.layers) do
    lines[i + 1] = string.format('bytes:%d bits:%d hashes:%d hashwidth:%d capacity:%d size:%d ratio:%g',
      l.bytes, l.bits, l.hashes, has_option(filter, WIDE) and 64 or 32, l.capacity, l.items, l.rate)
  end
  return lines
end

-- Returns how many bytes of its layer are left at a position, or nil outside the filter.
function room_at(filter, position)
  for _, layer in ipairs(filter.layers) do
    if position >= layer.start and position < layer.start + layer.bytes then
      return layer.start + layer.bytes - position
    end
  end
  return nil
end

function bf_scandump(key, args)
  local filter, lost = open_to_read(key)
  local cursor = parse_integer(args[3])
  if not filter then
    return no_filter(key, lost)
  elseif not cursor then
    return {err = 'Second argument must be numeric'}
  elseif cursor == 0 then
    return {1, filter.header}
  end
  local length = math.min(room_at(filter, cursor - 1) or 0, 2 ^ 24)
  if context.may_defer and length >= BULK_BYTES and filter.home == key then
    return {cursor + length, length, filter.stamp}
  end
  return {length > 0 and cursor + length or 0, read_bytes(filter, cursor - 1, length)}
end

-- Adds a header's layers and counts to a filter that has the same parameters.
function merge_header(filter, other)
  -- A filter that never grows has no use for its expansion.
  local same = filter.options == other.options
    and (filter.expansion == other.expansion or has_option(filter, NON_SCALING))
  for i = 1, math.min(#filter.layers, #other.layers) do
    local own, theirs = filter.layers[i], other.layers[i]
    same = same and own.bits == theirs.bits and own.hashes == theirs.hashes and own.n2 == theirs.n2
      and own.capacity == theirs.capacity and own.rate == theirs.rate
  end
  if not same then
    return {err = 'ERR filters have different parameters'}
  end
  local reply = {ok = 'OK'}
  filter.items = 0
  for i, theirs in ipairs(other.layers) do
    if not filter.layers[i] and not grow(filter, theirs) then
      reply = {err = NO_ROOM}
      break
    end
    filter.layers[i].items = math.max(filter.layers[i].items, theirs.items)
  end
  for _, layer in ipairs(filter.layers) do
    filter.items = filter.items + layer.items
  end
  if pack_header(filter) ~= filter.header then
    begin_change(filter)
    save(filter)
  end
  return reply
end

function bitwise_or(key, a, b)
  local left, right = segment_name(key, SCRATCH_SEGMENT), segment_name(key, SCRATCH_SEGMENT + 1)
  redis.call('SET', left, a, 'PX', '60000')
  redis.call('SET', right, b, 'PX', '60000')
  local done = redis.pcall('BITOP', 'OR', left, left, right)
  local result = redis.call('GETRANGE', left, '0', '-1')
  redis.call('UNLINK', left, right)
  if type(done) == 'table' then
    error(done.err, 0)
  end
  return result
end

-- BF.LOADCHUNK, and BFPROXY.MERGE with `merging`. The proxy sends a large chunk
-- in pieces, each followed by the whole chunk's length and its own offset. An
-- offset below 0 only asks whether the chunk would be taken.
function bf_loadchunk(key, args, merging)
  local cursor, data = parse_integer(args[3]), args[4]
  local length, offset = tonumber(args[5]) or #data, tonumber(args[6]) or 0
  if not cursor then
    return {err = 'ERR Second argument must be numeric'}
  end
  local filter = open_to_write(key)
  if not filter and (cursor ~= 1 or redis.call('EXISTS', key) == 1) then
    return no_filter(key)
  end
  require_write(key)
  if cursor == 1 and (merging or not filter) then
    local described = length == #data and validate_header(data)
    if not described then
      return {err = BAD_DATA}
    elseif filter then
      return merge_header(filter, described)
    end
    return create(key, described) and {ok = 'OK'} or {err = NO_ROOM}
  elseif cursor <= 0 or cursor < length then
    return {err = BAD_DATA}
  end
  local position = cursor - length - 1
  local room = room_at(filter, position)
  if not room then
    return {err = 'ERR invalid offset - no link found'}
  elseif length > room then
    return {err = 'ERR invalid chunk - Too big for current filter'}
  elseif offset < 0 then
    return {ok = 'OK'}
  end
  local old = merging and read_bytes(filter, position + offset, #data)
  if old and old ~= data then
    data = bitwise_or(key, old, data)
  end
  if old ~= data then
    begin_change(filter)
    save(filter)
    write_bytes(filter, position + offset, data)
  end
  return {ok = 'OK'}
end

function bfproxy_merge(key, args)
  return bf_loadchunk(key, args, true)
end
