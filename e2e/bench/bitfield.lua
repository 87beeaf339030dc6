-- The usual module-free filter: the client hashes, and a script makes one
-- BITFIELD call for each bit. ARGV is GET or SET, the number of bits an item,
-- and the items' bits. The answers are those of BF.MEXISTS or BF.MADD.
local adding, hashes = ARGV[1] == 'SET', tonumber(ARGV[2])
local answers = {}
for first = 3, #ARGV, hashes do
  local present = 1
  for i = first, first + hashes - 1 do
    if adding then
      present = present * redis.call('BITFIELD', KEYS[1], 'SET', 'u1', ARGV[i], '1')[1]
    else
      present = present * redis.call('BITFIELD', KEYS[1], 'GET', 'u1', ARGV[i])[1]
    end
  end
  answers[#answers + 1] = adding and 1 - present or present
end
return answers
