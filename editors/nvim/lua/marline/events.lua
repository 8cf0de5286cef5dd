-- How the plugin speaks up: to the user, and to their autocommands.
local shortened = require("marline.ui.lines").shortened

local M = {}

---@param name "TurnStarted"|"TurnEnded"|"Question"|"ReviewChanged"|"StatusChanged"
---@param data table<string, any>
function M.fire(name, data)
  -- Later, so that a handler that fails or calls back finds the plugin in one piece.
  vim.schedule(function()
    vim.api.nvim_exec_autocmds(
      "User",
      { pattern = "Marline" .. name, data = data, modeline = false }
    )
  end)
end

---@param text string
---@param level? integer
function M.tell(text, level)
  vim.notify("marline: " .. text, level or vim.log.levels.INFO)
end

---@param text string
function M.warn(text)
  M.tell(text, vim.log.levels.WARN)
end

---For what the user did not just ask for. It is cut to one line, since a longer message would
---bring up the hit-enter prompt, which takes their next key.
---@param text string
---@param level? integer
function M.mention(text, level)
  local function tell()
    M.tell(shortened(text, vim.v.echospace - #"marline: "), level)
  end
  tell()
  if vim.o.showmode and vim.api.nvim_get_mode().mode:match("^[iR]") then
    -- "-- INSERT --" takes the line back, so it is said again afterwards.
    vim.api.nvim_create_autocmd("InsertLeave", {
      group = vim.api.nvim_create_augroup("marline.mention", {}),
      once = true,
      callback = vim.schedule_wrap(tell),
    })
  end
end

return M
