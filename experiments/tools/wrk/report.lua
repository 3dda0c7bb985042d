-- wrk's own report rounds to three digits. A script with only `done` costs the load nothing.
--
-- Before it reports, wrk adds samples to its histogram (stats_correct in its source): for a request
-- that took n microseconds, one at each of n - e, n - 2e, ... above e, where e is a connection's
-- mean time for a request. So what was measured at n > e is the count at n less that at n + e.
local ffi = require("ffi")
-- wrk's own way to a bin walks the histogram from its start, which would take minutes for them all.
ffi.cdef("typedef struct { uint64_t count, limit, min, max, data[1]; } nicbench_stats;")

-- Rounds to three digits, which keeps a histogram short.
local function rounded(n)
  return tonumber(string.format("%.2e", n))
end

local function measured(summary, latency, histogram)
  local stats = ffi.cast("nicbench_stats **", latency)[0]
  local least, most, bins = latency.min, latency.max, ffi.cast("uint64_t *", stats.data)
  assert(tonumber(stats.min) == least and tonumber(stats.max) == most, "an unknown build of wrk")
  local replies = summary.requests - summary.errors.timeout
  local rounds = math.floor(summary.requests / tonumber(os.getenv("NICBENCH_CONNECTIONS")))
  local e = tonumber(stats.count) > replies and math.floor(summary.duration / rounds) or math.huge
  local count, sum, p50, p99 = 0, 0, nil, nil
  for n = least, most do
    local here = tonumber(bins[n])
    if n > e and n + e <= most then here = here - tonumber(bins[n + e]) end
    count, sum = count + here, sum + here * n
    if histogram and here > 0 then
      local bin = rounded(n)
      histogram[bin] = (histogram[bin] or 0) + here
    end
    if not p50 and count >= 0.5 * replies then p50 = n end
    if not p99 and count >= 0.99 * replies then p99 = n end
  end
  return count, sum / math.max(count, 1), p50 or 0, p99 or 0
end

done = function(summary, latency)
  io.stderr:write(string.format("unrounded %d %.0f %.3f %d %d %d\n", summary.duration, summary.bytes,
    latency.mean, latency:percentile(50), latency:percentile(99), latency.max))
  if summary.requests > summary.errors.timeout then
    -- One of several clients adds its histogram, since percentiles cannot be merged.
    local histogram = os.getenv("NICBENCH_GATE") and {}
    io.stderr:write(string.format("measured %.0f %.3f %d %d\n", measured(summary, latency, histogram)))
    for us, count in pairs(histogram or {}) do
      io.stderr:write(string.format("bin %d %.0f\n", us, count))
    end
  end
end
