-- Makes one request, and prints the seconds that it took with its handshake.
local ffi = require("ffi")
ffi.cdef("typedef struct { long s, ns; } nicbench_time; int clock_gettime(int, nicbench_time *);")
local MONOTONIC, began = 1, nil

local function now()
  local time = ffi.new("nicbench_time")
  ffi.C.clock_gettime(MONOTONIC, time)
  return tonumber(time.s) + tonumber(time.ns) / 1e9
end

init = function() began = now() end

response = function()
  io.stderr:write(string.format("took %.6f\n", now() - began))
  os.exit(0)
end
