-- Creating and growing filters. Zeroing memory holds Redis, so one call
-- allocates a segment's worth at most, and the proxy asks for the rest.

-- Reports whether a filter of `total` bytes is allowed, and `extra` more can be had.
function has_room(total, extra)
  if total > context.limit then
    return false
  end
  local info = extra > 2 ^ 20 and redis.pcall('INFO', 'memory')
  if type(info) ~= 'string' then
    return true
  end
  local function field(name)
    return tonumber(string.match(info, '\n' .. name .. ':(%d+)')) or 0
  end
  local limit, used = field('maxmemory'), field('used_memory')
  if limit == 0 then
    limit = field('total_system_memory')
  elseif not string.find(info, 'maxmemory_policy:noeviction', 1, true) then
    used = total - extra + field('used_memory_startup')
  end
  return limit == 0 or used + extra <= limit
end

function segment_size(total, n)
  return STAMP_BYTES + math.min(SEGMENT_BYTES, total - n * SEGMENT_BYTES)
end

function is_allocated(key, total)
  local last = last_segment(total)
  return redis.call('STRLEN', segment_name(key, last)) >= segment_size(total, last)
end

-- Makes stamped segments for `total` bytes, of which the filter uses `used`.
-- It returns false if some are still short; they read as zeros meanwhile.
function extend(filter, used, total)
  local budget = SEGMENT_BYTES + STAMP_BYTES
  for n = 0, last_segment(total) do
    local name, size = segment_name(filter.key, n), segment_size(total, n)
    local fresh = n * SEGMENT_BYTES >= used and not has_stamp(name, filter.stamp)
    if fresh then
      redis.call('UNLINK', name)
    end
    local missing = size - redis.call('STRLEN', name)
    if missing > 0 then
      budget = budget - missing
      if budget >= 0 then
        redis.call('SETRANGE', name, size - 1, '\0')
      end
    end
    if fresh then
      redis.call('SETRANGE', name, '0', filter.stamp)
    end
  end
  return budget >= 0
end

function want_space(filter, total)
  context.version = filter.version
  report('wanted', total - (context.events and context.events.wanted or 0))
end

-- Stores a new, empty filter under key. It returns false, and leaves nothing,
-- if there is no room.
function create(key, filter)
  if not has_room(filter.bytes, filter.bytes) then
    return false
  end
  require_write(key)
  filter.key, filter.home, filter.sequence = key, key, 0
  filter.stamp = new_token()
  filter.version = filter.stamp
  local ok, allocated = pcall(function()
    drop_segments(key, 0)
    local complete = extend(filter, 0, filter.bytes)
    redis.call('HSET', key, FORMAT_FIELD, FORMAT, HEADER_FIELD, pack_header(filter), STAMP_FIELD, filter.stamp,
      VERSION_FIELD, filter.version, SEQUENCE_FIELD, '0', HOME_FIELD, key)
    return complete
  end)
  if not ok then
    pcall(drop_segments, key, 0)
    if not string.find(error_text(allocated), 'exceeds maximum allowed size', 1, true) then
      error(allocated, 0)
    end
  elseif not allocated then
    want_space(filter, filter.bytes)
  end
  return ok
end

-- Creates a filter from its parameters. It returns the filter, or nil and an error reply.
function create_from(key, wanted)
  local scaling = not wanted.non_scaling and wanted.expansion > 0
  local filter = {
    items = 0, options = NO_ROUNDING + WIDE + (scaling and 0 or NON_SCALING),
    expansion = wanted.expansion, layers = {}, bytes = 0,
  }
  local layer = new_layer(filter, wanted.capacity, math.min(wanted.rate, 0.25) / (scaling and 2 or 1))
  if not layer then
    return nil, {err = 'ERR could not create filter'}
  end
  append_layer(filter, layer)
  if not create(key, filter) then
    return nil, {err = NO_ROOM}
  end
  return filter
end

-- Appends a layer, unless there is none or no room for it.
function grow(filter, layer)
  if not layer or filter.bytes + layer.bytes > context.limit then
    return false
  end
  local total = filter.bytes + layer.bytes
  local ok, allocated = pcall(function()
    if not (is_allocated(filter.key, total) or has_room(total, layer.bytes)) then
      error(NO_ROOM)
    end
    local complete = extend(filter, filter.bytes, total)
    copy_expiry(filter.key, last_segment(total))
    return complete
  end)
  if ok then
    append_layer(filter, layer)
    report('grown', 1)
    if not allocated then
      want_space(filter, total)
    end
  end
  return ok
end

-- One step towards `total` allocated bytes: 1 when done, 0 for another step, -1
-- when Redis has no room. Then it gives back what was taken, which is the
-- whole filter if that is new: still at the version of its creation.
function allocate(key, total, version)
  local filter = open_to_write(key)
  if not filter then
    return 1
  end
  local ok, allocated = pcall(extend, filter, filter.bytes, total)
  if ok then
    copy_expiry(key, last_segment(total))
    return allocated and 1 or 0
  elseif error_text(allocated) == MOVING then
    error(allocated, 0)
  elseif total <= filter.bytes and filter.version == version and filter.stamp == version then
    drop(key)
  else
    drop_segments(key, last_segment(filter.bytes) + 1)
  end
  return -1
end
