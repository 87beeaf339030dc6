-- Redis runs Lua 5.1 without io, os or require, and forbids new globals.
std = {
  read_globals = {
    "KEYS", "ARGV", "redis", "bit", "cjson", "cmsgpack", "struct",
    "math", "string", "table",
    "assert", "error", "getmetatable", "ipairs", "loadstring", "next", "pairs", "pcall",
    "rawequal", "rawget", "rawset", "select", "setmetatable", "tonumber", "tostring",
    "type", "unpack", "xpcall",
  },
}
max_line_length = 140
