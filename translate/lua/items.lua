-- Checking and adding items. A hash is its low 16 and high 48 bits, so that
-- every step of the arithmetic fits a double.

-- Reports whether all of an item's bits were set in a layer. With `set`, it sets them.
--
-- Most absent items show at the first two bits, so a check asks for those singly.
-- Other bits go into one BITFIELD, unless the layer spans several segments.
function probe(filter, layer, set, low, high, step_low, step_high)
  local call, format, modulus, segment = redis.call, string.format, layer.modulus, layer.segment
  local copy, present, batched = not set and layer.copy, true, 0
  local operations, width = set and layer.sets or layer.gets, set and 4 or 3
  for i = 1, layer.hashes do
    local x = (high % modulus * 65536 + low) % modulus
    local in_byte = x % 8
    if copy then
      local mask = MASKS[in_byte + 1]
      if string.byte(copy, (x - in_byte) / 8 + 1) % (mask + mask) < mask then
        return false
      end
    else
      -- Redis counts a byte's bits from the other end.
      local name, offset = segment, layer.first_bit + x + 7 - in_byte - in_byte
      if not segment then
        local n = math.floor(offset / (SEGMENT_BYTES * 8))
        name, offset = segment_name(filter.home, layer.first_segment + n), offset - n * (SEGMENT_BYTES * 8)
      end
      offset = format('%d', STAMP_BYTES * 8 + offset)
      if segment and (set or i > 2) then
        if not operations[batched + 1] then
          operations[batched + 1], operations[batched + 2] = set and 'SET' or 'GET', 'u1'
          operations[batched + 3], operations[batched + 4] = offset, set and '1' or nil
        end
        operations[batched + 3], batched = offset, batched + width
      elseif set then
        present = call('SETBIT', name, offset, '1') == 1 and present
      elseif call('GETBIT', name, offset) == 0 then
        return false
      end
    end
    low, high = low + step_low, high + step_high
    if low >= 65536 then
      low, high = low - 65536, high + 1
    end
    if high >= 2 ^ 48 then
      high = high - 2 ^ 48
    end
  end
  if batched > 0 then
    local bits = call(set and 'BITFIELD' or 'BITFIELD_RO', segment, unpack(operations))
    for i = 1, #bits do
      if bits[i] == 0 then
        return false
      end
    end
  end
  return present
end

MASKS = {1, 2, 4, 8, 16, 32, 64, 128}

-- Readies a layer for `count` items. One that stays as it is and is small
-- beside them is read whole, which costs less than a call for each bit.
function prepare_layer(filter, layer, count, changes)
  local n = last_segment(layer.start + 1)
  layer.modulus = layer.n2 > 0 and 2 ^ layer.n2 or layer.bits
  layer.copy = not changes and layer.bytes <= math.min(count * 1024, 2 ^ 22) and read_bytes(filter, layer.start, layer.bytes)
  if not layer.copy then
    layer.first_segment, layer.first_bit = n, (layer.start - n * SEGMENT_BYTES) * 8
    layer.segment = n == last_segment(layer.start + layer.bytes) and segment_name(filter.home, n)
    layer.sets, layer.gets = {}, {}
  end
end

function in_layers(filter, last, ...)
  local layers = filter.layers
  for i = last, 1, -1 do
    if probe(filter, layers[i], false, ...) then
      return true
    end
  end
  return false
end

-- Adds an item that is in none of the earlier layers, and returns its answer.
function add_to_last_layer(filter, ...)
  local layer = filter.layers[#filter.layers]
  local full = layer.items >= layer.capacity
  if (full or not filter.previous) and probe(filter, layer, false, ...) then
    return PRESENT
  end
  if full then
    if has_option(filter, NON_SCALING) then
      return FULL
    elseif filter.stuck or not grow(filter, next_layer(filter)) then
      filter.stuck = true
      return CANNOT_GROW
    end
    layer = filter.layers[#filter.layers]
    prepare_layer(filter, layer, 0, true)
  end
  if not filter.previous then
    begin_change(filter)
  end
  if probe(filter, layer, true, ...) and not full then
    return PRESENT
  end
  layer.items, filter.items = layer.items + 1, filter.items + 1
  return ABSENT
end

-- Checks or adds items in order, and returns one answer character for each.
-- `kinds` has CHECK or ADD for each item, and `hashes` their packed hashes.
function apply_items(filter, kinds, hashes, writes)
  local wide = has_option(filter, WIDE)
  local layout, width = wide and '<HI6HI6' or '<HHHH', wide and 16 or 8
  local layers, answers, added, add = filter.layers, {}, {}, string.byte(ADD)
  for i, layer in ipairs(layers) do
    prepare_layer(filter, layer, #kinds, writes and i == #layers)
  end
  for i = 1, #kinds do
    local at = (i - 1) * width + 1
    local low, high, step_low, step_high = struct.unpack(layout, hashes, at)
    local adding = string.byte(kinds, i) == add
    if in_layers(filter, adding and #layers - 1 or #layers, low, high, step_low, step_high) then
      answers[i] = PRESENT
    elseif not (adding and writes) then
      answers[i] = ABSENT
    else
      answers[i] = add_to_last_layer(filter, low, high, step_low, step_high)
      if answers[i] == ABSENT then
        added[#added + 1] = string.sub(hashes, at, at + width - 1)
      end
    end
  end
  if filter.previous then
    save(filter, wide and table.concat(added))
    follow_expiry(filter)
  end
  return table.concat(answers)
end

-- Asks the proxy for space ahead of adds that would allocate too much at once.
function needs_space_first(filter, kinds, hashes)
  if filter.bytes > SEGMENT_BYTES and not is_allocated(filter.key, filter.bytes) then
    want_space(filter, filter.bytes)
    return true
  end
  local last = filter.layers[#filter.layers]
  local layer = last.items + #kinds > last.capacity and not has_option(filter, NON_SCALING) and next_layer(filter)
  if not layer or layer.bytes <= SEGMENT_BYTES then
    return false
  end
  local total = filter.bytes + layer.bytes
  if not has_room(total, layer.bytes) or is_allocated(filter.key, total) then
    return false
  end
  local answers, items = apply_items(filter, string.rep(CHECK, #kinds), hashes, false), last.items
  for i = 1, #kinds do
    if string.sub(kinds, i, i) == ADD and string.sub(answers, i, i) == ABSENT then
      items = items + 1
    end
  end
  if items > last.capacity then
    want_space(filter, total)
  end
  return items > last.capacity
end

-- hashes_of(wide) gives the items' packed hashes at the filter's width.
function check_items(key, kinds, hashes_of)
  local filter = open_to_read(key)
  return filter and apply_items(filter, kinds, hashes_of(has_option(filter, WIDE)), false) or string.rep(ABSENT, #kinds)
end

-- Returns the answers and, if the adds among them are refused, the error.
-- No answers mean that the proxy must allocate the wanted space and call again.
function add_items(key, kinds, hashes_of, wanted)
  local ok, filter, refusal = pcall(function()
    local found = open_to_write(key)
    if found then
      require_write(key)
      return found
    elseif redis.call('EXISTS', key) == 1 then
      return nil, {err = WRONG_TYPE}
    elseif wanted.no_create then
      return nil, {err = NOT_FOUND}
    end
    return create_from(key, wanted)
  end)
  if not ok and error_text(filter) == MOVING then
    error(filter, 0)
  elseif not ok then
    filter, refusal = nil, {err = error_text(filter)}
  end
  if not filter then
    return check_items(key, kinds, hashes_of), refusal
  end
  local hashes = hashes_of(has_option(filter, WIDE))
  if context.may_defer and needs_space_first(filter, kinds, hashes) then
    return ''
  end
  return apply_items(filter, kinds, hashes, true)
end
