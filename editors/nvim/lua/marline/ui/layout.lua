-- The places of the panel's two windows: at a side, at the bottom, floating, or in a tab page.
local config = require("marline.config")

local api = vim.api

local M = {}

local INPUT_HEIGHT, LOW_INPUT_HEIGHT, MIN_WIDTH, MIN_HEIGHT, MAX_FLOAT_WIDTH = 5, 3, 24, 9, 110

---@alias marline.Windows { transcript: integer, input: integer, position: string }

---@param option "width"|"height"
---@return integer
local function size(option)
  local value, whole = config.get(option), option == "width" and vim.o.columns or vim.o.lines
  local least = option == "width" and MIN_WIDTH or MIN_HEIGHT
  return math.max(math.floor(value < 1 and value * whole or value), least)
end

---Move the panel's upper edge. Setting a height would only trade rows with the input.
---@param windows marline.Windows
local function fit_bottom(windows)
  api.nvim_win_set_height(windows.input, LOW_INPUT_HEIGHT)
  local rows = api.nvim_win_get_height(windows.transcript) + 1 + LOW_INPUT_HEIGHT
  api.nvim_win_call(windows.transcript, function()
    vim.fn.win_move_statusline(vim.fn.winnr("k"), rows - size("height"))
  end)
end

---@return vim.api.keyset.win_config transcript, vim.api.keyset.win_config input
local function floats()
  local width = math.max(math.min(vim.o.columns - 4, MAX_FLOAT_WIDTH), 1)
  local height = math.max(vim.o.lines - vim.o.cmdheight - INPUT_HEIGHT - 4, 2)
  local function float(row, rows, border)
    local col = math.floor((vim.o.columns - width - 2) / 2)
    -- Pickers float at the default z-index of 50, and must come above the panel.
    return {
      relative = "editor",
      row = row,
      col = col,
      width = width,
      height = rows,
      border = border,
      zindex = 40,
    }
  end
  return float(0, height, { "╭", "─", "╮", "│", "", "", "", "│" }),
    float(height + 1, INPUT_HEIGHT, { "├", "─", "┤", "│", "╯", "─", "╰", "│" })
end

---Open the windows. Only a new tab page takes the focus.
---@param transcript_buf integer
---@param input_buf integer
---@return marline.Windows
function M.open(transcript_buf, input_buf)
  local position, transcript, below = config.get("position"), nil, nil
  if position == "float" then
    local above
    above, below = floats()
    transcript = api.nvim_open_win(transcript_buf, false, above)
  elseif position == "tab" then
    vim.cmd("tab split")
    transcript = api.nvim_get_current_win()
  elseif position == "bottom" then
    local height = size("height")
    transcript =
      api.nvim_open_win(transcript_buf, false, { split = "below", win = -1, height = height })
    vim.wo[transcript].winfixheight = true
  else
    local width = size("width")
    transcript =
      api.nvim_open_win(transcript_buf, false, { split = position, win = -1, width = width })
  end
  local whole, rows = api.nvim_win_get_height(transcript), position == "bottom" and LOW_INPUT_HEIGHT
  below = below or { split = "below", win = transcript, height = rows or INPUT_HEIGHT }
  local input = api.nvim_open_win(input_buf, false, below)
  if rows then
    api.nvim_win_set_height(transcript, whole - rows - 1)
    api.nvim_win_set_height(input, rows)
  end
  return { transcript = transcript, input = input, position = position }
end

---Return whether the panel hides the user's files while it is open.
---@param windows marline.Windows
function M.covers(windows)
  return windows.position == "float" or windows.position == "tab"
end

---Give the panel its configured size, on a screen whose size has changed.
---@param windows marline.Windows
function M.fit_screen(windows)
  if windows.position == "float" then
    local above, below = floats()
    pcall(api.nvim_win_set_config, windows.transcript, above)
    pcall(api.nvim_win_set_config, windows.input, below)
  elseif windows.position == "bottom" then
    pcall(fit_bottom, windows)
  elseif windows.position ~= "tab" then
    pcall(api.nvim_win_set_width, windows.transcript, size("width"))
  end
end

return M
