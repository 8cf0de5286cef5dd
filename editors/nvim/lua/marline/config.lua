local M = {}

---@class marline.Options
---@field cmd? string|string[] the marline program, without `acp`
---@field position? "left"|"right"
---@field width? number columns, or under 1 a share of the screen
---@field during_turn? "steer"|"queue" what becomes of a message sent while a turn runs
---@field notify? boolean tell of questions and finished turns that are not on the screen

local function one_of(...)
  local values = { ... }
  return function(value)
    return vim.list_contains(values, value)
  end
end

local function is_command(value)
  local words = type(value) == "table" and value or { value }
  return #words > 0
    and vim.iter(words):all(function(word)
      return type(word) == "string" and word ~= ""
    end)
end

local function is_positive(value)
  return type(value) == "number" and value > 0
end

---@type table<string, { default: any, wanted: string, fits: fun(value: any): boolean }>
local OPTIONS = {
  cmd = { default = "marline", fits = is_command, wanted = "a string or a list of strings" },
  position = { default = "right", fits = one_of("left", "right"), wanted = '"left" or "right"' },
  width = { default = 0.4, fits = is_positive, wanted = "a number over 0" },
  during_turn = {
    default = "steer",
    fits = one_of("steer", "queue"),
    wanted = '"steer" or "queue"',
  },
  notify = { default = true, fits = one_of(true, false), wanted = "true or false" },
}

---The value of an option. A wrong one counts as not given, and `problems` names it.
---@param name string
---@return any
function M.get(name)
  local given, option = vim.g.marline, OPTIONS[name]
  if type(given) == "table" and option.fits(given[name]) then
    return given[name]
  end
  return option.default
end

---@return string[]
function M.problems()
  local given, found = vim.g.marline or {}, {}
  if type(given) ~= "table" then
    return { "vim.g.marline must be a table." }
  end
  for name, value in vim.spairs(given) do
    if not OPTIONS[name] then
      table.insert(found, ("There is no option `%s`; see :help marline-options."):format(name))
    elseif not OPTIONS[name].fits(value) then
      table.insert(found, ("The option `%s` must be %s."):format(name, OPTIONS[name].wanted))
    end
  end
  return found
end

---The command line that runs marline with these arguments, or else what to do about it.
---@param ... string
---@return string[]?, string?
function M.command(...)
  local cmd = M.get("cmd")
  local words = type(cmd) == "table" and cmd or { cmd }
  local program = vim.fn.exepath(vim.fs.normalize(words[1]))
  if program == "" then
    local advice = "The program `%s` was not found. Install it with `pip install .` in a clone of "
      .. 'marline, or name it: `vim.g.marline = { cmd = "/path/to/marline" }`.'
    return nil, advice:format(words[1])
  end
  return vim.list_extend(vim.list_extend({ program }, words, 2), { ... })
end

return M
