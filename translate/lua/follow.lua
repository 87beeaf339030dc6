-- The hash alone says whether a filter exists, what it is called and when it
-- expires. These functions make the segments follow, and are all idempotent.

function drop_segments(key, first)
  local n = first
  while redis.call('UNLINK', segment_name(key, n)) == 1 or n == 0 do
    n = n + 1
  end
end

function drop(key)
  redis.call('UNLINK', key)
  drop_segments(key, 0)
end

-- Gives segments 0 to last the hash's time to live, and a little more, so that
-- an EXPIRE in the last moment still finds them.
function copy_expiry(key, last)
  local ttl = redis.call('PTTL', key)
  for n = 0, last do
    if ttl >= 0 and ttl < 2 ^ 52 then
      redis.call('PEXPIRE', segment_name(key, n), string.format('%d', ttl + EXPIRY_GRACE))
    elseif redis.call('PTTL', segment_name(key, n)) >= 0 then
      redis.call('PERSIST', segment_name(key, n))
    end
  end
end

function follow_expiry(filter)
  local ttl, own = redis.call('PTTL', filter.key), redis.call('PTTL', segment_name(filter.key, 0))
  if ttl < 0 and own >= 0 or ttl >= 0 and math.abs(own - ttl - EXPIRY_GRACE) > EXPIRY_GRACE / 2 then
    copy_expiry(filter.key, last_segment(filter.bytes))
  end
end

-- Brings the segments to a hash that was renamed, or copies them if it was copied.
function follow_name(filter)
  local key, home, last = filter.key, filter.home, last_segment(filter.bytes)
  local owner = redis.pcall('HMGET', home, STAMP_FIELD, HOME_FIELD)
  local copied = owner[1] == filter.stamp and owner[2] == home
  drop_segments(key, 0)
  redis.call('HSET', key, HOME_FIELD, home) -- if this is refused, it must be before anything has moved
  for n = 0, last do
    if copied then
      redis.call('COPY', segment_name(home, n), segment_name(key, n), 'REPLACE')
    else
      redis.call('RENAME', segment_name(home, n), segment_name(key, n))
    end
  end
  redis.call('HSET', key, HOME_FIELD, key)
  filter.home = key
  copy_expiry(key, last)
end

-- Opens a filter with its segments in place. One that has lost a segment is
-- gone whole, as the module's single key would be.
function open_to_write(key)
  local filter, lost = open(key)
  if lost then
    drop(key)
    report('dropped', 1)
  elseif filter and filter.home ~= key then
    follow_name(filter)
  end
  return filter
end

-- Removes what hash commands have put among the metadata.
function drop_foreign_fields(key)
  for _, field in ipairs(redis.call('HKEYS', key)) do
    if string.sub(field, 1, #FIELD_PREFIX) ~= FIELD_PREFIX then
      redis.call('HDEL', key, field)
    end
  end
end

-- Settles some keys, and returns how many are filters. Filters come first: the
-- segments under one of the other names may be theirs.
function reconcile(keys)
  local others = {}
  for _, key in ipairs(keys) do
    local filter = open_to_write(key)
    if filter then
      follow_expiry(filter)
      drop_foreign_fields(key)
    else
      others[#others + 1] = key
    end
  end
  for _, key in ipairs(others) do
    local count = 0
    while redis.call('EXISTS', segment_name(key, count)) == 1 do
      count = count + 1
    end
    -- Freeing a string holds Redis, so a large filter goes a few segments at a time.
    if count > 0 then
      drop_segments(key, math.max(count - 4, 0))
    end
    if count > 4 then
      report('unsettled', 1)
    end
  end
  return #keys - #others
end
