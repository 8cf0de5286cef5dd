-- Buffers follow the files that the agent moves or removes.
local buffers = require("marline.editor.buffers")
local cursor = require("marline.editor.cursor")
local events = require("marline.events")
local safe_state = require("marline.editor.safe_state")

local api = vim.api

local M = {}

---Wipe out a buffer, but keep its windows.
---@param buf integer
---@param successor? integer by default, the file that was used last
local function wipe(buf, successor)
  local others = vim.tbl_filter(function(info)
    return info.bufnr ~= buf and buffers.path(info.bufnr) ~= nil
  end, vim.fn.getbufinfo({ buflisted = 1 }))
  table.sort(others, function(a, b)
    return a.lastused > b.lastused
  end)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    successor = successor or others[1] and others[1].bufnr or api.nvim_create_buf(true, false)
    -- `silent!` hides E211, which Neovim reports if the successor's file was moved or removed too.
    vim.fn.win_execute(win, "silent! buffer " .. successor)
  end
  pcall(api.nvim_buf_delete, buf, {})
end

---@param path string
---@return integer? # the buffer with this name, loaded or not
local function named(path)
  return vim.iter(api.nvim_list_bufs()):find(function(buf)
    return api.nvim_buf_get_name(buf) == path
  end)
end

---@param buf integer
---@param path string
local function rename(buf, path)
  local old_path, clients = api.nvim_buf_get_name(buf), vim.lsp.get_clients({ bufnr = buf })
  local unsaved = vim.bo[buf].modified and api.nvim_buf_get_lines(buf, 0, -1, true)
  for _, client in ipairs(clients) do
    vim.lsp.buf_detach_client(buf, client.id)
  end
  cursor.keep(buf, function()
    api.nvim_buf_set_name(buf, vim.fn.fnamemodify(path, ":."))
    -- Until a renamed buffer has read its file, :write refuses to overwrite that file.
    pcall(api.nvim_buf_call, buf, function()
      vim.cmd("silent keepalt edit!")
    end)
    if unsaved and not vim.deep_equal(unsaved, api.nvim_buf_get_lines(buf, 0, -1, true)) then
      api.nvim_buf_set_lines(buf, 0, -1, true, unsaved)
    end
  end)
  for _, client in ipairs(clients) do
    if vim.list_contains(client.config["filetypes"] or { vim.bo[buf].ft }, vim.bo[buf].ft) then
      vim.lsp.buf_attach_client(buf, client.id)
    end
  end
  local leftover = named(old_path)
  if leftover then
    wipe(leftover, buf)
  end
end

---@param path string
---@param text string?
local function has_text(path, text)
  local is_read, lines = pcall(vim.fn.readfile, path)
  return is_read and vim.trim(table.concat(lines, "\n")) == vim.trim(text or "")
end

---@param buf integer
---@param path string
---@param new_path string?
---@param saved_text string?
local function follow(buf, path, new_path, saved_text)
  if not buffers.path(buf) or vim.uv.fs_stat(path) then
    return -- The buffer was closed, or its file came back, while this waited.
  end
  local name, other = vim.fn.fnamemodify(path, ":~:."), new_path and named(new_path)
  -- If a buffer closed under the user's typing, the next keys would change another file.
  local is_in_use = buf == api.nvim_get_current_buf() and vim.fn.mode() ~= "n"
  local would_overwrite = new_path and vim.bo[buf].modified and not has_text(new_path, saved_text)
  if new_path and not would_overwrite and not (other and vim.bo[other].modified) then
    if other then
      wipe(other, buf)
    end
    rename(buf, new_path)
  elseif vim.bo[buf].modified or is_in_use then
    local text = "%s is gone. Its buffer stays, since you are editing it."
    events.notify_briefly(text:format(name), vim.log.levels.WARN)
  else
    wipe(buf, other)
  end
end

---@param move marline.Move
function M.follow(move)
  local path = vim.uri_to_fname(move.uri)
  local buf = buffers.find(path)
  if buf then
    safe_state.run(buf, function()
      follow(buf, path, move.newUri and vim.uri_to_fname(move.newUri), move.savedText)
    end)
  end
end

return M
