-- Going on after a restart of Neovim: the last session, open reviews, and a :mksession's panel.
local countdown = require("marline.countdown")
local events = require("marline.events")
local panel = require("marline.ui.panel")
local protocol = require("marline.protocol")
local review = require("marline.editor.review")
local sessions = require("marline.chat.sessions")
local state = require("marline.state")

local api = vim.api

local M = {}

local recorded = {} ---@type table<string, boolean> by the ids of sessions that were open or tried

---Record whether a session has changes under review. The daemon knows that only of open sessions.
---@param session marline.Session
---@param has_hunks boolean
function M.record_review(session, has_hunks)
  if recorded[session.id] ~= has_hunks then
    recorded[session.id] = has_hunks
    local info = {
      sessionId = session.id,
      cwd = session.cwd,
      is_inline = session.is_inline,
      title = session.title,
    }
    state.write("reviews", session.id, has_hunks and info or nil)
  end
end

---Load this project's sessions that were left with changes under review.
---@param done fun()
function M.load_reviews(done)
  local loading = {}
  for id, info in pairs(state.read("reviews")) do
    if
      type(info.cwd) == "string"
      and sessions.is_here(info)
      and recorded[id] == nil
      and not sessions.find(id)
    then
      recorded[id], loading[id] = true, info
    end
  end
  local count_down = countdown.start(vim.tbl_count(loading), done)
  for id, info in pairs(loading) do
    -- Without a title, a session that no longer exists opens as a new one.
    local session = sessions.add({ sessionId = id, cwd = info.cwd, is_inline = info.is_inline })
    session:open(function(ok)
      if not ok or session.id ~= id then -- Another Neovim has it, or it was deleted.
        if ok then
          state.write("reviews", id, nil)
        end
        sessions.close(session)
        return count_down()
      end
      session.title = info.title
      session:request(protocol.LIST_HUNKS, {}, function(result)
        review.show(result)
        M.record_review(session, result.hunks[1] ~= nil)
        count_down()
      end)
    end)
  end
end

---Show the project's last session, in place of an unused new one.
---@param show fun(session: marline.Session)
function M.continue(show)
  local current = sessions.current()
  sessions.stored(current.cwd, function(stored)
    local info = vim.iter(stored):find(function(one)
      return (one.title or "") ~= ""
    end)
    if not info then
      events.notify("There is no earlier session in this folder.")
      return show(current)
    end
    local session = sessions.find(info.sessionId) or sessions.add(info)
    local is_unused = not (current.transcript:find_turn() or current.running or current.waiting[1])
    if current ~= session and is_unused then
      sessions.close(current)
    end
    show(session)
    session:open()
    if current ~= session and is_unused then
      panel.forget(current)
    end
    M.load_reviews(function() end)
  end)
end

---Remove the panel's windows and buffers if a script is a session file, which would fail on them.
---@param file string
function M.before_sourcing(file)
  local ok, start = pcall(vim.fn.readfile, file, "", 3)
  if ok and vim.list_contains(start, "let SessionLoad = 1") then
    panel.close()
    vim.iter(sessions.all):each(panel.forget)
  end
end

---Replace the empty windows that a session file makes of the panel's.
function M.after_session_load()
  local had_panel = false
  for _, buf in ipairs(api.nvim_list_bufs()) do
    local name = api.nvim_buf_get_name(buf)
    if vim.startswith(name, "marline://") and not vim.b[buf].marline then
      had_panel = had_panel or name:find("//chat/") ~= nil and vim.fn.bufwinid(buf) ~= -1
      api.nvim_buf_delete(buf, { force = true })
    end
  end
  if had_panel then
    M.continue(panel.show)
  end
end

return M
