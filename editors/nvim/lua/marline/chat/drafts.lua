-- Drafts keep what the user has typed and the daemon has not stored, over a restart or a crash.
local events = require("marline.events")
local state = require("marline.state")

local M = {}

local DELAY_MS = 500

local saved = {} ---@type table<marline.Session, { name: string, record: table? }>
local due = {} ---@type table<marline.Session, true>

---The messages in each restored draft. The daemon may have stored one without having said so yet.
local restored = {} ---@type table<marline.Session, { id: string, text: string }[]>

---@param session marline.Session
---@param owner integer? the process whose input has the text, so that no other Neovim takes it
---@return table?
local function record_of(session, owner)
  local texts = vim.list_slice(session.returning)
  local messages = vim.tbl_filter(function(message)
    return session.draft:find(message.text, 1, true) ~= nil
  end, restored[session] or {})
  for _, message in ipairs(session:unstored()) do
    table.insert(texts, message.text)
    table.insert(messages, { id = message.id, text = message.text })
  end
  local text = vim.trim(table.concat(vim.list_extend(texts, { session.draft }), "\n\n"))
  if text ~= "" then
    local id = session.transcript:find_turn() and session.id or nil
    return { cwd = session.cwd, sessionId = id, text = text, messages = messages, owner = owner }
  end
end

---@param session marline.Session
---@param owner integer?
local function write(session, owner)
  due[session] = nil
  local record = record_of(session, owner)
  local last = saved[session] or { name = ("%d-%d"):format(os.time(), vim.uv.hrtime() % 1e9) }
  if not vim.deep_equal(record, last.record) then
    saved[session] = { name = last.name, record = record }
    if not state.write("drafts", last.name, record) and record then
      events.notify_briefly("The draft could not be saved in " .. state.folder("drafts"))
    end
  end
end

---@param session marline.Session
function M.save_soon(session)
  if not due[session] then
    due[session] = true
    vim.defer_fn(function()
      return due[session] and write(session, vim.uv.os_getpid())
    end, DELAY_MS)
  end
end

---Save the draft of a session that is closing, for the next input in its project.
---@param session marline.Session
function M.release(session)
  write(session, nil)
  saved[session], restored[session] = nil, nil
  session:release()
end

---Give a session the drafts that were left in its project. A stored session leaves those of others.
---@param session marline.Session
function M.restore(session)
  for name, record in vim.spairs(state.read("drafts")) do
    local is_left = not (record.owner and vim.uv.kill(record.owner, 0) == 0)
    local fits = not (session.id and record.sessionId) or record.sessionId == session.id
    if is_left and fits and record.cwd == session.cwd and state.write("drafts", name, nil) then
      session.draft = vim.trim(session.draft .. "\n\n" .. tostring(record.text))
      restored[session] = vim.list_extend(restored[session] or {}, record.messages or {})
      write(session, vim.uv.os_getpid())
    end
  end
end

---Return the texts of the restored messages that turn out to be in the transcript, each only once.
---@param session marline.Session
---@return string[]
function M.take_stored(session)
  local texts, others = {}, {}
  for _, message in ipairs(restored[session] or {}) do
    if session.transcript:find_turn(message.id) then
      table.insert(texts, message.text)
    else
      table.insert(others, message)
    end
  end
  restored[session] = others[1] and others
  return texts
end

return M
