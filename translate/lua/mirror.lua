-- What a proxy's in-memory copy of a filter needs: to learn what has changed,
-- and to commit what it has decided.

-- Returns the packed hashes of the items added since a version, or false if the
-- log does not reach back to it.
function added_since(filter, version, sequence)
  if version == filter.version then
    return ''
  end
  local count, fields = filter.sequence - sequence, {}
  if count < 1 or count >= LOG_SLOTS then
    return false
  end
  for i = 1, count do
    fields[i] = log_field(sequence + i - 1)
  end
  local entries = redis.call('HMGET', filter.key, unpack(fields))
  if not entries[1] or string.sub(entries[1], 1, #version) ~= version or #version == 0 then
    return false
  end
  for i = 1, count do
    entries[i] = string.sub(entries[i], #version + 1)
  end
  return table.concat(entries)
end

-- Tells a mirror how to get from its version to the present one; sync.go reads
-- the reply. With `hashes` it then adds those items, if the mirror can follow
-- and they fit the last layer.
function sync(key, version, sequence, from, length, hashes)
  local filter = (hashes and open_to_write or open_to_read)(key)
  if not filter then
    return 0
  elseif hashes then
    require_write(key)
  end
  if version == filter.version and length == 0 and (not hashes or hashes == '') then
    return 1
  end
  local added, header, applied = added_since(filter, version, sequence), filter.header, 0
  if not added and filter.bytes <= SMALL_FILTER_BYTES then
    from, length = 0, filter.bytes
  end
  local bits = length > 0 and read_bytes(filter, from, math.min(length, filter.bytes - from)) or ''
  local last = filter.layers[#filter.layers]
  if hashes and added and last.items + #hashes / 16 <= last.capacity then
    apply_items(filter, string.rep(ADD, #hashes / 16), hashes, true)
    applied = 1
  end
  return {filter.stamp, filter.version, filter.sequence, header, added, bits, applied, filter.items}
end

-- Counts and logs items whose bits the same transaction sets.
function record(key, count, hashes)
  local filter = open(key)
  local last = filter.layers[#filter.layers]
  last.items, filter.items = last.items + count, filter.items + count
  begin_change(filter)
  save(filter, hashes ~= '' and hashes)
  follow_expiry(filter)
  return {filter.version, filter.sequence}
end
