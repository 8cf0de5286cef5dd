-- Measures how long Neovim's main loop, redrawing included, is kept from the user's next key.
local M = {}

local timer, gaps, longest_cpu

local function cpu_ms()
  local used = vim.uv.getrusage()
  return (used.utime.sec + used.stime.sec) * 1e3 + (used.utime.usec + used.stime.usec) / 1e3
end

function M.start()
  local last, last_cpu = vim.uv.hrtime(), cpu_ms()
  timer, gaps, longest_cpu = vim.uv.new_timer(), {}, 0
  local function tick()
    local now, now_cpu = vim.uv.hrtime(), cpu_ms()
    table.insert(gaps, (now - last) / 1e6)
    longest_cpu = math.max(longest_cpu, now_cpu - last_cpu)
    last, last_cpu = now, now_cpu
  end
  timer:start(1, 1, vim.schedule_wrap(tick))
end

function M.stop()
  timer:close()
  table.sort(gaps)
  return { gaps[#gaps], longest_cpu, gaps[math.ceil(#gaps * 0.99)] }
end

return M
