-- The panel is a transcript window above an input window. Each session has a buffer for both.
local View = require("marline.ui.view")
local buffers = require("marline.editor.buffers")
local config = require("marline.config")
local drafts = require("marline.chat.drafts")
local events = require("marline.events")
local input = require("marline.ui.input")
local layout = require("marline.ui.layout")
local preview = require("marline.editor.preview")
local safe_state = require("marline.editor.safe_state")
local sessions = require("marline.chat.sessions")
local status = require("marline.ui.status")

local api = vim.api

local M = {}

local FRAME_MS = 30
local WINDOW_OPTIONS = {
  breakindent = true,
  breakindentopt = "min:16,list:-1",
  colorcolumn = "",
  conceallevel = 0,
  cursorline = false,
  fillchars = "eob: ,lastline: ,stl:─,stlnc:─",
  foldcolumn = "1", -- This is the margin. Neovim mismeasures edited lines with a 'statuscolumn'.
  foldenable = false,
  linebreak = true,
  list = false,
  number = false,
  relativenumber = false,
  scrolloff = 0,
  signcolumn = "no",
  smoothscroll = true,
  spell = false,
  statuscolumn = "",
  statusline = "%#WinSeparator#%=",
  winfixbuf = true,
  winfixwidth = true,
  winhighlight = "FoldColumn:Normal,NormalFloat:Normal,FloatBorder:WinSeparator",
  wrap = true,
}

---@class marline.Page
---@field view marline.View
---@field input integer
---@field scroll? vim.fn.winsaveview.ret where the user had scrolled to

---The function that maps the keys of a new buffer. The wiring sets it, because the keys' actions
---use the panel.
M.map_keys = nil ---@type fun(buf: integer, filetype: "marline"|"marline-input")

local pages = {} ---@type table<marline.Session, marline.Page>
local windows ---@type marline.Windows?
local source ---@type integer? the window that the user last worked in
local is_scheduled, last_status = false, ""

---@param buf integer
---@param filetype "marline"|"marline-input"
local function prepare(buf, filetype)
  local name = ("marline://%s/%d"):format(filetype == "marline" and "chat" or "input", buf)
  pcall(api.nvim_buf_set_name, buf, name) -- A restored :mksession may already use the name.
  vim.b[buf].marline = true
  M.map_keys(buf, filetype)
  vim.bo[buf].filetype = filetype
end

---Return a session's transcript view and input buffer, creating them if needed.
---@param session marline.Session
---@return marline.Page
function M.page(session)
  local page = pages[session] or {}
  pages[session] = page
  -- The user may have deleted either buffer with :bdelete.
  if not (page.view and api.nvim_buf_is_loaded(page.view.buf)) then
    page.view = View.new(session)
    prepare(page.view.buf, "marline")
  end
  if not (page.input and api.nvim_buf_is_loaded(page.input)) then
    page.input = input.new(session)
    prepare(page.input, "marline-input")
  end
  return page
end

---@param session marline.Session
---@return boolean
function M.has_page(session)
  return pages[session] ~= nil
end

---@return boolean
function M.is_open()
  return windows ~= nil
    and api.nvim_win_is_valid(windows.transcript)
    and api.nvim_win_is_valid(windows.input)
    and api.nvim_win_get_tabpage(windows.transcript) == api.nvim_get_current_tabpage()
end

---Return whether a window, by default the current one, belongs to the panel.
---@param win? integer
---@return boolean
function M.owns_window(win)
  win = win or api.nvim_get_current_win()
  return windows ~= nil and (win == windows.transcript or win == windows.input)
end

---@param win integer?
local function is_for_files(win)
  return win ~= nil
    and api.nvim_win_is_valid(win)
    and (api.nvim_win_get_tabpage(win) == api.nvim_get_current_tabpage() or M.is_open() and assert(
      windows
    ).position == "tab")
    and api.nvim_win_get_config(win).relative == ""
    and vim.bo[api.nvim_win_get_buf(win)].buftype == ""
end

---@return integer?
local function source_window()
  local current = api.nvim_get_current_win()
  return is_for_files(current) and current
    or is_for_files(source) and source
    or vim.iter(api.nvim_tabpage_list_wins(0)):find(is_for_files)
end

---Return the buffer of the file that the user is working in, even if the panel has the focus.
---@return integer?
function M.source_buffer()
  local win = source_window()
  local buf = win and api.nvim_win_get_buf(win)
  return buf and buffers.path(buf) and buf or nil
end

---Go to a window that can show a file.
function M.leave()
  local win = source_window()
  if win then
    api.nvim_set_current_win(win)
  else
    local side = config.get("position") == "right" and "left" or "right"
    api.nvim_open_win(api.nvim_create_buf(true, false), true, { split = side, win = -1 })
  end
end

---Remove from the input the restored messages that the transcript already has.
---@param session marline.Session
local function drop_stored_messages(session)
  local buf = M.page(session).input
  for _, text in ipairs(drafts.take_stored(session)) do
    safe_state.run(buf, function()
      if api.nvim_buf_is_loaded(buf) then
        input.take_out(buf, text)
      end
    end)
  end
end

local schedule_draw

function M.draw()
  local session = sessions.shown
  if session and windows and M.is_open() then
    local width = api.nvim_win_get_width(windows.input)
    vim.wo[windows.transcript][0].winbar = status.title(session, width)
    vim.wo[windows.input][0].winbar = status.gauge(session, width)
    drop_stored_messages(session)
    if not M.page(session).view:draw() then
      schedule_draw()
    end
  end
  local asking = sessions.asking()
  preview.show(asking and asking.questions[1])
  local now = status.line()
  if now ~= last_status then
    last_status = now
    events.fire("StatusChanged", {})
    vim.cmd("redrawstatus!")
  end
end

function schedule_draw()
  if not is_scheduled then
    is_scheduled = true
    vim.defer_fn(function()
      is_scheduled = false
      M.draw()
    end, FRAME_MS)
  end
end

local function is_at_end()
  local win = assert(windows).transcript
  return vim.fn.line("w$", win) == vim.fn.line("$", win)
end

local function save_scroll()
  for _, page in pairs(pages) do
    if windows and vim.list_contains(vim.fn.win_findbuf(page.view.buf), windows.transcript) then
      page.scroll = not is_at_end() and api.nvim_win_call(windows.transcript, vim.fn.winsaveview)
        or nil
    end
  end
end

function M.close()
  save_scroll()
  local closing = windows or {}
  if M.owns_window() then
    M.leave()
    vim.cmd.stopinsert()
  end
  windows = nil
  for _, win in pairs(closing) do
    pcall(api.nvim_win_close, win, true)
  end
end

local function watch_windows()
  local group = api.nvim_create_augroup("marline.panel", {})
  local function on(event, callback)
    api.nvim_create_autocmd(event, { group = group, callback = callback })
  end
  on("WinLeave", function()
    source = is_for_files(api.nvim_get_current_win()) and api.nvim_get_current_win() or source
  end)
  on({ "VimResized", "WinResized", "TabEnter" }, schedule_draw)
  on("VimResized", function()
    return windows and layout.fit_screen(windows)
  end)
  -- A floating panel would hide the window that the user has gone to.
  on(
    "WinEnter",
    vim.schedule_wrap(function()
      if windows and windows.position == "float" and api.nvim_win_get_config(0).relative == "" then
        M.close()
      end
    end)
  )
  on("DirChanged", function(event)
    if not vim.v.event.changed_window and event.match ~= "auto" then
      vim.schedule(function()
        if M.is_open() and sessions.shown and not sessions.is_here(sessions.shown) then
          M.show(sessions.of_project() or sessions.add())
          sessions.shown:open()
        end
      end)
    end
  end)
  on("WinScrolled", function()
    if windows and sessions.shown and vim.v.event[tostring(windows.transcript)] then
      M.page(sessions.shown).view:paint()
    end
  end)
  on("WinClosed", function(event)
    local pair = windows
    if M.owns_window(tonumber(event.match)) then
      save_scroll()
      vim.schedule(function()
        if windows == pair then
          M.close()
        end
      end)
    end
  end)
  -- The panel closes first, so that :quit in the last other window still quits Neovim.
  on("QuitPre", function()
    local others = vim.tbl_filter(function(win)
      return not M.owns_window(win) and api.nvim_win_get_config(win).relative == ""
    end, api.nvim_tabpage_list_wins(0))
    if M.is_open() and #others == 1 and others[1] == api.nvim_get_current_win() then
      M.close()
    end
  end)
end

---@param page marline.Page
local function open_windows(page)
  M.close()
  source = source_window()
  windows = layout.open(page.view.buf, page.input)
  watch_windows()
end

---@param win integer
---@param buf integer
---@param more table<string, any>
local function fill(win, buf, more)
  vim.wo[win].winfixbuf = false
  api.nvim_win_set_buf(win, buf)
  for name, value in pairs(vim.tbl_extend("force", WINDOW_OPTIONS, more)) do
    api.nvim_set_option_value(name, value, { win = win, scope = "local" })
  end
  if api.nvim_win_get_config(win).relative ~= "" then
    vim.wo[win][0].statusline = "" -- The border takes its place.
  end
end

---Show a session in the panel. The focus moves only if the panel covers the user's files.
---@param session marline.Session
function M.show(session)
  local page, is_open = M.page(session), M.is_open()
  sessions.shown, sessions.latest = session, session
  session.shown_at = vim.uv.hrtime()
  if not is_open then
    open_windows(page)
  end
  local pair = assert(windows)
  if not is_open or api.nvim_win_get_buf(pair.transcript) ~= page.view.buf then
    if is_open then
      save_scroll()
    end
    fill(pair.transcript, page.view.buf, {})
    fill(pair.input, page.input, { winfixheight = true })
    if page.scroll then
      api.nvim_win_call(pair.transcript, function()
        vim.fn.winrestview(page.scroll)
      end)
    else
      M.scroll_to_end()
    end
  end
  if layout.covers(pair) and not M.owns_window() then
    api.nvim_set_current_win(pair.transcript)
  end
  M.draw()
end

function M.scroll_to_end()
  if windows and sessions.shown and M.is_open() then
    M.page(sessions.shown).view:scroll_to_end(windows.transcript)
  end
end

---Show a session and move the focus to its input.
---@param session marline.Session
---@param is_for_typing? boolean start Insert mode even if a question waits
function M.focus(session, is_for_typing)
  M.show(session)
  session:open()
  local win = assert(windows).input
  api.nvim_set_current_win(win)
  local question = session.questions[1]
  if question then
    M.scroll_to_end()
  end
  -- For a question with answer keys, Normal mode stays on, because they are mapped there.
  if is_for_typing or not question or question.form and question.form.text_field then
    api.nvim_win_set_cursor(win, { vim.fn.line("$"), 0 })
    vim.cmd("startinsert!")
  end
end

---@param session marline.Session
function M.forget(session)
  local page = pages[session]
  pages[session] = nil
  for _, buf in ipairs(page and { page.view.buf, page.input } or {}) do
    pcall(api.nvim_buf_delete, buf, { force = true })
  end
end

---@param session marline.Session
---@return boolean
function M.is_showing(session)
  return sessions.shown == session and M.is_open()
end

---Return whether any part of a session's question is on the screen.
---@param session marline.Session
---@return boolean
function M.is_showing_question(session)
  local drawn = M.is_showing(session) and session.questions[1].lines
  local win = drawn and assert(windows).transcript
  return drawn and win and vim.fn.line("w$", win) >= vim.fn.line("$", win) - #drawn or false
end

---@type marline.Observer
M.observer = {
  changed = function(session)
    drafts.save_soon(session)
    schedule_draw()
  end,
  return_to_input = function(session, text)
    -- An inline edit or a closed session has no input that the user would find.
    local is_hidden = session.is_inline and not pages[session]
    local has_input = not is_hidden and vim.list_contains(sessions.all, session)
    local owner = has_input and session or sessions.current()
    table.insert(owner.returning, text)
    safe_state.run(M.page(owner).input, function()
      -- A session that was closed meanwhile has saved the text with its draft.
      if owner.returning[1] then
        input.put_back(M.page(owner).input, table.remove(owner.returning, 1))
      end
    end)
  end,
  needs_attention = function(session, text, level)
    local is_seen = M.is_showing(session) and (not level or is_at_end())
    if config.get("notify") and not is_seen then
      events.notify_briefly(text, level)
    end
  end,
}

return M
