-- The file buffers, which the daemon can ask to save, reload and edit.
local countdown = require("marline.countdown")
local cursor = require("marline.editor.cursor")
local safe_state = require("marline.editor.safe_state")

local api = vim.api

local M = {}

local EDIT_MS, SAVE_MS = 25000, 9000 -- The daemon waits 30 s for an edit, and 10 s for a save.

---Return the path of a buffer's file, or nil if the buffer is not an ordinary loaded file.
---@param buf integer
---@return string?
function M.path(buf)
  local name = api.nvim_buf_is_loaded(buf)
    and vim.bo[buf].buftype == ""
    and api.nvim_buf_get_name(buf)
  return name and name ~= "" and not name:match("^%a[%w+.-]*://") and name or nil
end

---Return the loaded buffer of a file. Unlike vim.uri_to_bufnr, this never creates a buffer.
---@param path string
---@return integer?
function M.find(path)
  local real = vim.uv.fs_realpath(path)
  for _, buf in ipairs(api.nvim_list_bufs()) do
    local name = M.path(buf)
    if name and (name == path or name == real) then
      return buf
    end
  end
end

---Show a file in the current window.
---@param path string
---@return integer buf
function M.show(path)
  local buf = M.find(path) or vim.fn.bufadd(path)
  vim.bo[buf].buflisted = true
  api.nvim_win_set_buf(0, buf)
  return buf
end

---Run an Ex command on a buffer, and keep the cursors on their text.
---@param buf integer
---@param command string
local function execute(buf, command)
  cursor.keep(buf, function()
    -- Errors are ignored, because the daemon checks which buffers are still unsaved or stale.
    pcall(api.nvim_buf_call, buf, function()
      vim.cmd(command)
    end)
  end)
end

---Save a buffer. No formatter runs on one that is being typed or selected in, since it would take
---away the space before the user's next word.
---@param buf integer
local function save(buf)
  if M.path(buf) and not vim.bo[buf].readonly then
    local ignored = vim.o.eventignore
    if buf == api.nvim_get_current_buf() and vim.fn.mode() ~= "n" then
      vim.opt.eventignore:append("BufWritePre")
    end
    execute(buf, "silent lockmarks update ++p")
    vim.o.eventignore = ignored
  end
end

---@param documents marline.Documents
---@return integer[]
local function find_all(documents)
  return vim.iter(documents.uris):map(vim.uri_to_fname):map(M.find):totable()
end

---@param documents marline.Documents
---@param done fun()
function M.save(documents, done)
  local bufs = find_all(documents)
  local count_down = countdown.start(#bufs, done)
  for _, buf in ipairs(bufs) do
    safe_state.run(buf, function()
      save(buf)
      count_down()
    end, { ms = SAVE_MS, give_up = count_down })
  end
end

---@param buf integer
local function reload(buf)
  local path = M.path(buf)
  if not (path and vim.uv.fs_stat(path)) or vim.bo[buf].modified then
    return
  elseif api.nvim_buf_get_offset(buf, api.nvim_buf_line_count(buf)) <= 1 then
    return execute(buf, "silent edit") -- :checktime would prompt about a newly created file.
  end
  local autoread = api.nvim_get_option_value("autoread", { buf = buf })
  local reset = autoread == nil and "set autoread<" or autoread and "" or "setlocal noautoread"
  execute(buf, ("setlocal autoread | silent! checktime %d | %s"):format(buf, reset))
end

---@param documents marline.Documents
function M.reload(documents)
  for _, buf in ipairs(find_all(documents)) do
    safe_state.run(buf, function()
      reload(buf)
    end)
  end
end

---@param buf integer
---@param change lsp.TextDocumentEdit
---@param encoding "utf-8"|"utf-16"|"utf-32"
---@return string? refusal
local function apply(buf, change, encoding)
  if not M.path(buf) then
    return "the buffer is closed"
  elseif vim.lsp.util.buf_versions[buf] > (change.textDocument.version or math.huge) then
    return "the buffer has changed"
  elseif not vim.bo[buf].modifiable then
    return "the buffer is not modifiable"
  end
  local function close_undo_step()
    api.nvim_buf_call(buf, function()
      vim.cmd("noautocmd let &l:undolevels = &l:undolevels")
    end)
  end
  local ok, failure
  cursor.keep(buf, function()
    close_undo_step()
    ok, failure = pcall(vim.lsp.util.apply_text_edits, change.edits, buf, encoding)
    close_undo_step()
  end)
  return not ok and tostring(failure) or nil
end

---Apply the daemon's edit as one undo step, unless the buffer has changed. The version check and
---the edit run together, so no keystroke can come between them.
---@param change lsp.TextDocumentEdit
---@param encoding "utf-8"|"utf-16"|"utf-32"
---@param done fun(refusal: string?)
function M.apply(change, encoding, done)
  local buf = M.find(vim.uri_to_fname(change.textDocument.uri))
  if not buf then
    return done("the buffer is closed")
  end
  local function give_up()
    done("the user is in the middle of a command")
  end
  safe_state.run(buf, function()
    done(apply(buf, change, encoding))
  end, { ms = EDIT_MS, give_up = give_up })
end

return M
