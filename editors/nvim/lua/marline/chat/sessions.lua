-- The sessions that are open in this editor.
local Session = require("marline.chat.session")
local daemon = require("marline.daemon")
local events = require("marline.events")

local M = {}

local MAX_RESTARTS, WITHIN_MS = 3, 60000

M.all = {} ---@type marline.Session[]
M.shown = nil ---@type marline.Session? the panel's
M.latest = nil ---@type marline.Session? the last one that was shown or given work
M.observer = nil ---@type marline.Observer

local deaths = {} ---@type integer[]
local is_restarting = false

---@param info? { sessionId: string?, cwd: string, title: string? } of a stored session
---@return marline.Session
function M.add(info)
  local session = Session.new(M.observer, info or { cwd = vim.fn.getcwd() })
  table.insert(M.all, session)
  return session
end

---@return marline.Session
function M.current()
  M.shown = M.shown or M.add()
  return M.shown
end

---@param id string of a session, or of one of its subagents
---@return marline.Session?
function M.find(id)
  for _, session in ipairs(M.all) do
    if session.id == id or (session.replay or session.transcript).agents[id] then
      return session
    end
  end
end

---A session with an open question; the panel's own comes first.
---@return marline.Session?
function M.asking()
  return M.shown and M.shown.questions[1] and M.shown
    or vim.iter(M.all):find(function(session)
      return session.questions[1] ~= nil
    end)
end

---@param session marline.Session
function M.close(session)
  session:stop()
  M.all = vim.tbl_filter(function(other)
    return other ~= session
  end, M.all)
  if M.shown == session then
    M.shown = M.all[#M.all]
  end
  M.latest = M.shown
  if session.id then
    daemon.request("session/close", { sessionId = session.id }, function() end)
  end
end

---The stored sessions of a folder, newest first.
---@param cwd string
---@param callback fun(found: table[])
function M.stored(cwd, callback)
  local found = {}
  local function page(cursor)
    daemon.request("session/list", { cwd = cwd, cursor = cursor }, function(err, result)
      if err then
        return events.warn(err.message)
      end
      vim.list_extend(found, result.sessions)
      if result.nextCursor then
        return page(result.nextCursor)
      end
      callback(found)
    end)
  end
  daemon.start(function(err)
    if err then
      return events.warn(err.message)
    end
    page()
  end)
end

---After the daemon has ended: start another, and load each session into it.
---@param why string
function M.recover(why)
  local was_asked, now = is_restarting, vim.uv.now()
  is_restarting = false
  deaths = was_asked and {} or vim.list_extend(deaths, { now })
  local gives_up = now - (deaths[#deaths - MAX_RESTARTS] or -math.huge) < WITHIN_MS
  local text = was_asked and "The daemon was restarted."
    or gives_up and ("The daemon keeps stopping (%s). :Marline restart tries again."):format(why)
    or ("The daemon stopped (%s) and was restarted."):format(why)
  events.mention(text, not was_asked and vim.log.levels.WARN or nil)
  for _, session in ipairs(M.all) do
    session:disconnect()
    -- Its requests have yet to fail.
    vim.schedule(function()
      if gives_up then
        return session:note("error", text)
      end
      session:open(function(ok)
        if ok then
          session:note(was_asked and "info" or "warning", text)
        end
      end)
    end)
  end
end

function M.restart()
  if daemon.pid() then
    is_restarting = true
    daemon.stop()
  else
    deaths = {}
    M.current():open()
  end
end

return M
