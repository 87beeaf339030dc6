-- The scripts' entry points. ARGV[1] is the context. Unless said otherwise,
-- KEYS are a filter's key and its first segment.

function filter_key()
  context.first_segment = KEYS[2]
  return KEYS[1]
end

function sent_hashes(wide)
  return wide and ARGV[3] or ARGV[4]
end

function main_check()
  return check_items(filter_key(), ARGV[2], sent_hashes)
end

function main_add()
  local answers, refusal = add_items(filter_key(), ARGV[2], sent_hashes, context)
  return refusal and {answers, refusal} or answers
end

function main_describe()
  local commands = {['bf.info'] = bf_info, ['bf.card'] = bf_card, ['bf.debug'] = bf_debug, ['bf.scandump'] = bf_scandump}
  return commands[ARGV[2]](filter_key(), {unpack(ARGV, 2)})
end

function main_build()
  local commands = {['bf.reserve'] = bf_reserve, ['bf.loadchunk'] = bf_loadchunk, ['bfproxy.merge'] = bfproxy_merge}
  return commands[ARGV[2]](filter_key(), {unpack(ARGV, 2)})
end

function main_allocate()
  return allocate(filter_key(), tonumber(ARGV[2]), ARGV[3])
end

function main_sync()
  return sync(filter_key(), ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5]), ARGV[6])
end

function main_record()
  return record(filter_key(), tonumber(ARGV[2]), ARGV[3])
end

-- KEYS are some keys, then the first segment of each.
function main_reconcile()
  return reconcile({unpack(KEYS, 1, #KEYS / 2)})
end

-- The first ARGV[2] of KEYS are the command's own.
function main_key_command()
  return key_command({unpack(ARGV, 3)}, {unpack(KEYS, 1, tonumber(ARGV[2]))})
end

function main_restore()
  return restore(filter_key(), {unpack(ARGV, 4)}, ARGV[2], ARGV[3], KEYS[3])
end

-- KEYS[1] stands alone, since it may well be an ordinary key.
function main_dump()
  return dump(KEYS[1])
end

-- KEYS[2] is segment ARGV[2].
function main_sweep()
  return sweep_segment(KEYS[1], tonumber(ARGV[2]), ARGV[3])
end
