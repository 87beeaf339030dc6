-- The hash functions, for keys and items that only a script sees. Go has the
-- same ones, and one test table holds the two equal. Lua's numbers are
-- doubles, so a 64-bit number is a high and a low half.

function checksum(text, crc)
  local xor, shift = bit.bxor, bit.lshift
  for i = 1, #text do
    local x = xor(bit.rshift(crc, 8), string.byte(text, i))
    x = xor(x, bit.rshift(x, 4))
    crc = xor(shift(crc, 8), shift(x, 12), shift(x, 5), x) % 65536
  end
  return crc
end

-- Returns key:label:NNNNNN in key's slot. key_crc is checksum(key, 0).
function sibling(key, key_crc, label)
  local steering = {82311, 25240, 17108, 17771, 65691, 66162, 74723, 17104, 580, 17327, 82383, 25096, 17396, 82297}
  local wrong, digits = bit.bxor(checksum(':' .. label .. ':000000', key_crc), key_crc), 0
  for i = 1, 14 do
    if wrong % 2 ^ i >= 2 ^ (i - 1) then
      digits = bit.bxor(digits, steering[i])
    end
  end
  return key .. ':' .. label .. string.format(':%06o', digits)
end

function xor32(a, b)
  return bit.bxor(a, b) % 2 ^ 32
end

-- Multiplies by Murmur's 0xc6a4a7935bd1e995, whose low half is the 32-bit constant.
function murmur_multiply(high, low)
  local a, c = low % 65536, high % 65536
  local b, d = (low - a) / 65536, (high - c) / 65536
  local bottom = a * 0xe995 + (a * 0x5bd1 + b * 0xe995) * 65536
  low = bottom % 2 ^ 32
  local top = (bottom - low) / 2 ^ 32 + a * 0xa793 + b * 0x5bd1 + c * 0xe995
    + (a * 0xc6a4 + b * 0xa793 + c * 0x5bd1 + d * 0xe995) * 65536
  return top % 2 ^ 32, low
end

function murmur64(item, seed_high, seed_low)
  local function stir(high, low)
    return high, xor32(low, bit.rshift(high, 15))
  end
  local high, low = murmur_multiply(0, #item)
  high, low = xor32(high, seed_high), xor32(low, seed_low)
  local padded = item .. '\0\0\0\0\0\0\0'
  for at = 1, #item, 8 do
    local block_low, block_high = struct.unpack('<I4I4', padded, at)
    if at + 7 <= #item then
      block_high, block_low = murmur_multiply(stir(murmur_multiply(block_high, block_low)))
    end
    high, low = murmur_multiply(xor32(high, block_high), xor32(low, block_low))
  end
  return stir(murmur_multiply(stir(high, low)))
end

function murmur32(item, seed)
  local function multiply(x)
    return select(2, murmur_multiply(0, x))
  end
  local function stir(x, bits)
    return xor32(x, bit.rshift(x, bits))
  end
  local hash, padded = xor32(seed, #item), item .. '\0\0\0'
  for at = 1, #item, 4 do
    local block = struct.unpack('<I4', padded, at)
    if at + 3 <= #item then
      hash = xor32(multiply(hash), multiply(stir(multiply(block), 24)))
    else
      hash = multiply(xor32(hash, block))
    end
  end
  return stir(multiply(stir(hash, 13)), 15)
end

-- Returns an item's two hashes, packed as the proxy sends them.
function hash_item(item, wide)
  if wide then
    local a_high, a_low = murmur64(item, 0xc6a4a793, 0x5bd1e995)
    local b_high, b_low = murmur64(item, a_high, a_low)
    return struct.pack('<I4I4I4I4', a_low, a_high, b_low, b_high)
  end
  local a = murmur32(item, 0x9747b28c)
  return struct.pack('<I4I4', a, murmur32(item, a))
end
