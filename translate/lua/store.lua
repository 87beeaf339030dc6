-- Opening and saving a filter. docs/stored-format.md specifies what is stored.

-- Returns the name of segment n of the filter that is stored under key.
function segment_name(key, n)
  if n == 0 and key == KEYS[1] and context.first_segment then
    return context.first_segment
  end
  context.names = context.names or {}
  local names = context.names[key] or {crc = checksum(key, 0)}
  context.names[key] = names
  names[n] = names[n] or sibling(key, names.crc, SEGMENT_LABEL .. n)
  return names[n]
end

function last_segment(bytes)
  return math.ceil(bytes / SEGMENT_BYTES) - 1
end

function has_stamp(name, stamp)
  local found = redis.pcall('GETRANGE', name, '0', '15')
  if type(found) == 'table' and not string.find(found.err, 'WRONGTYPE', 1, true) then
    error(found.err, 0)
  end
  return found == stamp
end

-- Reports whether all segments are there, and keeps them all from going cold.
-- While a slot moves, a key may only seem lost; asking for it together with
-- the hash then raises an error, before anything is concluded.
function is_whole(filter)
  local last = last_segment(filter.bytes)
  local stamped = has_stamp(segment_name(filter.home, 0), filter.stamp)
  if stamped and last == 0 then
    return true
  end
  local keys = {filter.key}
  for n = 0, last do
    keys[n + 2] = segment_name(filter.home, n)
  end
  return redis.call('TOUCH', unpack(keys)) == #keys and stamped
end

-- Returns the filter under key. Otherwise it returns nil, and true if the key
-- holds what is left of a filter that has lost a segment.
function open(key)
  local fields = redis.pcall('HMGET', key, FORMAT_FIELD, HEADER_FIELD, STAMP_FIELD,
    VERSION_FIELD, SEQUENCE_FIELD, HOME_FIELD)
  if fields.err and not string.find(fields.err, 'WRONGTYPE', 1, true) then
    error(fields.err, 0)
  elseif not fields[1] then
    return nil, false
  elseif fields[1] ~= FORMAT then
    error('ERR this filter was stored by a later release of bfproxy', 0)
  end
  local filter = fields[2] and fields[6] and unpack_header(fields[2])
  if filter then
    filter.key, filter.stamp, filter.version = key, fields[3], fields[4]
    filter.sequence, filter.home = tonumber(fields[5]), fields[6]
    if is_whole(filter) then
      return filter
    end
  end
  return nil, true
end

-- Opens a filter for a command that may not write; the proxy tidies up after it.
function open_to_read(key)
  local filter, lost = open(key)
  if lost or (filter and filter.home ~= key) then
    report('unsettled', 1)
  end
  return filter, lost
end

-- Fails as any write would: for a reader, on a replica, or out of memory.
-- It changes nothing, so WATCH does not see it.
function require_write(key)
  redis.call('SETRANGE', segment_name(key, 0), '0', '')
end

function log_field(sequence)
  return LOG_FIELD .. sequence % LOG_SLOTS
end

-- Gives the filter a new version. This comes before any bit changes, so that
-- no mirror stays trusted even if the rest is refused.
function begin_change(filter)
  filter.previous, filter.version = filter.version, new_token()
  context.version = filter.version
  redis.call('HSET', filter.key, VERSION_FIELD, filter.version)
end

-- Stores the header, and logs the packed hashes of the added items for mirrors.
-- Any other change moves the sequence a whole turn, which makes them reload.
function save(filter, added)
  local fields = {HEADER_FIELD, pack_header(filter), SEQUENCE_FIELD, ''}
  local slot_bytes = 16 * math.min(512, math.floor(filter.bytes / 32768) + 2)
  if added and filter.bytes > SMALL_FILTER_BYTES and #added < slot_bytes * (LOG_SLOTS - 1) then
    for at = 1, #added, slot_bytes do
      fields[#fields + 1] = log_field(filter.sequence)
      fields[#fields + 1] = filter.previous .. string.sub(added, at, at + slot_bytes - 1)
      filter.sequence = filter.sequence + 1
    end
  else
    filter.sequence = filter.sequence + LOG_SLOTS
  end
  fields[4] = string.format('%d', filter.sequence)
  redis.call('HSET', filter.key, unpack(fields))
end

-- Calls visit(name, offset, done, length) for each segment's share of a range of bytes.
function each_span(filter, from, length, visit)
  local done = 0
  while done < length do
    local offset = (from + done) % SEGMENT_BYTES
    local share = math.min(length - done, SEGMENT_BYTES - offset)
    visit(segment_name(filter.home, (from + done - offset) / SEGMENT_BYTES), STAMP_BYTES + offset, done, share)
    done = done + share
  end
end

function read_bytes(filter, from, length)
  local bytes = ''
  each_span(filter, from, length, function(name, offset, _, share)
    local piece = redis.call('GETRANGE', name, offset, offset + share - 1)
    if #piece < share then
      -- Space that is not yet allocated holds zeros. string.rep copies byte by byte.
      local zeros = '\0'
      while #zeros < share - #piece do
        zeros = zeros .. zeros
      end
      piece = piece .. string.sub(zeros, 1, share - #piece)
    end
    bytes = bytes == '' and piece or bytes .. piece
  end)
  return bytes
end

function write_bytes(filter, from, bytes)
  each_span(filter, from, #bytes, function(name, offset, done, share)
    redis.call('SETRANGE', name, offset, share == #bytes and bytes or string.sub(bytes, done + 1, done + share))
  end)
end
