-- One session: its turns, the messages that wait for them, and its open questions.
local Rpc = require("marline.rpc")
local Transcript = require("marline.chat.transcript")
local daemon = require("marline.daemon")
local events = require("marline.events")
local lsp = require("marline.editor.lsp")

local SETUP_REQUIRED, NOT_FOUND = -32000, -32002
local UNFINISHED = { "error", "interrupted", "cancelled", "max_tokens", "max_turn_requests" }
local STOP_NOTES = {
  cancelled = "Stopped.",
  max_tokens = "The answer was cut off at the model's output limit.",
  refusal = "The request was refused.",
}

---@class marline.Message
---@field id? string the daemon stores the message under this id, which also names its turn
---@field text string as typed
---@field content table[] ACP content blocks
---@field state? "queued"|"steering"|"injected"|"released"
---@field block? marline.Block
---@field on_end? fun(stop_reason: string)

---@class marline.Question
---@field id any of the request
---@field call marline.Call
---@field options { optionId: string, name: string, kind: string }[]
---@field form? marline.Form set if the question is a form, whose message is the call's title
---@field lines? marline.Line[]

---@class marline.SessionInfo
---@field sessionId? string
---@field cwd string
---@field title? string
---@field is_inline? boolean

---@class marline.Observer
---@field changed fun(session: marline.Session)
---@field return_to_input fun(session: marline.Session, text: string) for an undelivered message
---@field needs_attention fun(session: marline.Session, text: string, level: integer?)

---@class marline.Session
---@field id? string
---@field cwd string
---@field title? string
---@field is_inline? boolean
---@field draft string the text in its input
---@field shown_at? number
---@field state "closed"|"opening"|"open"
---@field transcript marline.Transcript
---@field replay? marline.Transcript what is being loaded
---@field running? marline.Message
---@field waiting marline.Message[]
---@field returning string[] undelivered messages that wait until the input can be changed
---@field questions marline.Question[]
---@field tasks marline.Task[]
---@field options table<string, { name: string, currentValue: string, options: table[] }> by id
---@field commands { name: string, description: string, input: { hint: string }? }[]
---@field usage? { used: integer, size: integer, cost: { amount: number }?, _meta: table }
---@field private observer marline.Observer
---@field private on_open fun(ok: boolean)[]
---@field private is_stopping? boolean
---@field private is_stale? boolean the transcript lacks turns that were brought back
---@field private unconfirmed marline.Message[] sent to a daemon that died, which may have them
local Session = {}
Session.__index = Session

---@param observer marline.Observer
---@param info marline.SessionInfo
---@return marline.Session
function Session.new(observer, info)
  return setmetatable({
    id = info.sessionId,
    cwd = info.cwd,
    title = info.title,
    is_inline = info.is_inline,
    draft = "",
    state = "closed",
    transcript = Transcript.new(),
    waiting = {},
    returning = {},
    questions = {},
    tasks = {},
    options = {},
    commands = {},
    observer = observer,
    on_open = {},
    unconfirmed = {},
  }, Session)
end

function Session:changed()
  self.observer.changed(self)
end

---@param severity "info"|"warning"|"error"
---@param text string
function Session:note(severity, text)
  self.transcript:add_notice(severity, text)
  self:changed()
end

---@param err marline.Error
function Session:fail(err)
  local advice = err.code == SETUP_REQUIRED and "\n:Marline setup or :Marline login does that here."
    or ""
  self:note("error", err.message .. advice)
  self.observer.needs_attention(self, err.message, vim.log.levels.WARN)
end

---@private
---@param options table[]
function Session:take_options(options)
  for _, option in ipairs(options) do
    self.options[option.id] = option
  end
end

---Create or load it in the daemon, unless that is done. A failure is shown in the transcript.
---@param callback? fun(ok: boolean)
function Session:open(callback)
  if self.state == "open" then
    return callback and callback(true)
  end
  table.insert(self.on_open, callback)
  if self.state == "closed" then
    self.state = "opening"
    self:changed()
    daemon.start(function(err)
      if err then
        return self:opened(err)
      end
      self:load()
    end)
  end
end

---@private
function Session:load()
  self.replay = self.id and Transcript.new()
  local params = { sessionId = self.id, cwd = self.cwd, mcpServers = {} }
  params._meta = self.is_inline and { marline = { inline = true } } or nil
  daemon.request(self.id and "session/load" or "session/new", params, function(err, result)
    local replay = self.replay
    self.replay = nil
    if err and err.code == NOT_FOUND and self.id and not self.title then
      self.id = nil -- it had no turn, so nothing is lost
      return self:load()
    elseif not err then
      self.id = result.sessionId or self.id
      self:take_options(result.configOptions or {})
      if replay then
        replay:close_open_blocks()
        self.transcript, self.is_stale = replay, nil
      end
    end
    self:opened(err)
  end)
end

---@private
---@param err marline.Error?
function Session:opened(err)
  self.state = err and "closed" or "open"
  for _, message in ipairs(self.unconfirmed) do
    if not self.transcript:find_turn(message.id) then
      self.observer.return_to_input(self, message.text)
    end
  end
  self.unconfirmed = {}
  if err then
    self:fail(err)
    self:return_waiting()
  end
  local callbacks = self.on_open
  self.on_open = {}
  for _, callback in ipairs(callbacks) do
    callback(not err)
  end
  self:advance()
end

---The daemon is gone. What it was not sent goes back to the user; a replay tells of the rest.
function Session:disconnect()
  self.tasks = {}
  self.questions = {}
  self.transcript:close_open_blocks()
  self:return_waiting("queued")
  vim.list_extend(self.unconfirmed, self.waiting)
  self.waiting = {}
  if self.state == "open" then
    self.state = "closed"
  end
  self:changed()
end

---@private
---@param state? string only those in this state
function Session:return_waiting(state)
  local kept = {}
  for _, message in ipairs(self.waiting) do
    if state and message.state ~= state then
      table.insert(kept, message)
    else
      self.observer.return_to_input(self, message.text)
      if message.on_end then
        message.on_end("cancelled")
      end
    end
  end
  self.waiting = kept
end

---Return the messages that the daemon is not known to have stored.
---@return marline.Message[]
function Session:unstored()
  local messages = vim.list_slice(self.unconfirmed)
  table.insert(messages, self.running and not self.running.block.id and self.running or nil)
  return vim.tbl_filter(function(message)
    return message.state ~= "injected" and message.state ~= "released"
  end, vim.list_extend(messages, self.waiting))
end

---Forget the draft and the unstored messages, which are now saved on disk. The running message is
---marked as "released", so that the end of its turn does not return it to an input as well.
function Session:release()
  for _, message in ipairs(self:unstored()) do
    message.state = "released"
  end
  self.draft, self.waiting, self.returning, self.unconfirmed = "", {}, {}, {}
end

---@param message marline.Message
---@param how "steer"|"queue" if a turn is running
function Session:send(message, how)
  message.id = vim.text.hexencode(assert(vim.uv.random(16)))
  message.state = "queued"
  table.insert(self.waiting, message)
  if self.running and how == "steer" and not self.is_stopping then
    self:steer(message)
  end
  self:open()
  self:advance()
end

---@private
---@param method "session/prompt"|"_session/steering"
---@param message marline.Message
---@param callback marline.Callback
function Session:deliver(method, message, callback)
  local meta = { marline = { messageId = message.id } }
  lsp.flush()
  daemon.request(method, { sessionId = self.id, prompt = message.content, _meta = meta }, callback)
end

---@private
---@param message marline.Message
function Session:steer(message)
  message.state = "steering"
  self:deliver("_session/steering", message, function(err, result)
    if not err and result.outcome == "injected" then
      message.state = "injected"
    elseif self.is_stopping then
      message.state = "queued"
      self:return_waiting("queued")
    else
      message.state = "queued" -- as a prompt, it shows what is wrong with it
    end
    self:advance()
  end)
end

---Start the next turn, if it is time.
---@private
function Session:advance()
  local message = self.waiting[1]
  if self.state == "open" and not self.running and message and message.state == "queued" then
    table.remove(self.waiting, 1)
    self.running, self.is_stopping = message, nil
    message.block = self.transcript:add_prompt(message.content)
    events.fire("TurnStarted", { session_id = self.id })
    self:deliver("session/prompt", message, function(err, result)
      self:end_turn(message, err, result and result.stopReason or "error")
    end)
  end
  self:changed()
end

---Record a turn's start. A request's first turn is its prompt's, and the others are steering.
---@param params marline.TurnStarted
function Session:turn_started(params)
  (self.replay or self.transcript).stop_reason = nil
  local block = not self.replay and self.running and self.running.block
  if block and not block.id then
    block.id = params.turnId
    Transcript.invalidate(block)
  end
  self.waiting = vim.tbl_filter(function(message)
    return message.id ~= params.turnId
  end, self.waiting)
end

---@param params marline.TurnEnded
function Session:turn_ended(params)
  local transcript = self.replay or self.transcript
  transcript:end_turn(params)
end

---Return whether the last turn ended before its work was done.
---@return boolean
function Session:is_unfinished()
  return not self.running and vim.list_contains(UNFINISHED, self.transcript.stop_reason)
end

---@param params marline.Retry
function Session:retry(params)
  self.transcript:retry(params)
end

---@private
---@param message marline.Message
---@param err marline.Error?
---@param stop_reason string
function Session:end_turn(message, err, stop_reason)
  local is_kept = message.block.id ~= nil or message.state == "released"
  self.running = nil
  self.transcript:close_open_blocks(self.questions)
  if not is_kept and err and err.code == Rpc.EXITED then
    table.insert(self.unconfirmed, 1, message)
  elseif not is_kept and stop_reason ~= "end_turn" then
    self.observer.return_to_input(self, message.text)
  end
  if err and err.code ~= Rpc.EXITED then
    self:fail(err)
  elseif STOP_NOTES[stop_reason] then
    self:note("info", STOP_NOTES[stop_reason])
  end
  -- What is sent after Stop is meant for a new turn; Stop itself has returned the rest.
  self:return_waiting(not err and "injected" or nil)
  if not err and stop_reason ~= "cancelled" and not self.waiting[1] and not message.on_end then
    self.observer.needs_attention(self, "Finished: " .. (self.title or message.text))
  end
  events.fire("TurnEnded", { session_id = self.id, stop_reason = stop_reason })
  if message.on_end then
    message.on_end(stop_reason)
  end
  if self.is_stale then
    local last = self.transcript.blocks[#self.transcript.blocks]
    self:report(last and last.kind == "answer" and Transcript.text(last) or "")
  end
  self:advance()
end

function Session:stop()
  self:return_waiting("queued")
  if self.running then
    self.is_stopping = true
    daemon.notify("session/cancel", { sessionId = self.id })
    while self.questions[1] do
      self:close_question(self.questions[1].id)
    end
  end
  self:changed()
end

---@param params { sessionId: string, update: table } about this session or one of its subagents
function Session:update(params)
  local update, transcript = params.update, self.replay or self.transcript
  transcript:apply(params.sessionId, update)
  local kind = params.sessionId == self.id and update.sessionUpdate
  if kind == "usage_update" then
    self.usage = update
  elseif kind == "config_option_update" then
    self:take_options(update.configOptions)
  elseif kind == "available_commands_update" then
    self.commands = update.availableCommands
  elseif kind == "session_info_update" then
    self.title = update.title or self.title
  end
end

---@param question marline.Question
function Session:ask(question)
  table.insert(self.questions, question)
  if self.running and self.is_stopping then
    return self:close_question(question.id)
  end
  self.transcript:mark_asked(question.call.toolCallId)
  local title = question.call.title
  events.fire("Question", { session_id = self.id, title = title })
  self.observer.needs_attention(self, "Waiting for you: " .. (title or ""), vim.log.levels.WARN)
end

---@param id any
---@param response? table without one, the question is cancelled
function Session:close_question(id, response)
  for index, question in ipairs(self.questions) do
    if question.id == id then
      table.remove(self.questions, index)
      lsp.flush()
      local cancelled = question.form and { action = "cancel" }
        or { outcome = { outcome = "cancelled" } }
      daemon.respond(id, response or cancelled)
      return self:changed()
    end
  end
end

---@param question marline.Question
---@param kind "allow_once"|"allow_session"|"allow_always"|"reject_once"
---@param reason? string
---@return boolean # false if it offers no such answer
function Session:answer(question, kind, reason)
  local option = vim.iter(question.options):find(function(offered)
    return (offered.optionId == "allow_session" and offered.optionId or offered.kind) == kind
  end)
  if option then
    self:close_question(question.id, {
      outcome = { outcome = "selected", optionId = option.optionId },
      _meta = reason and reason ~= "" and { marline = { reason = reason } } or nil,
    })
  end
  return option ~= nil
end

---A request about this session, once it is open. A failure is shown in the transcript.
---@param method string
---@param params table
---@param callback fun(result: any)
function Session:request(method, params, callback)
  self:open(function(ok)
    if ok then
      lsp.flush()
      params.sessionId = self.id
      daemon.request(method, params, function(err, result)
        if err then
          return self:fail(err)
        end
        callback(result)
        self:changed()
      end)
    end
  end)
end

---@param name "mode"|"model"|"reasoning_effort"
---@param value string
function Session:set_option(name, value)
  self:request("session/set_config_option", { configId = name, value = value }, function(result)
    self:take_options(result.configOptions)
  end)
end

---@param params marline.Rewound
function Session:rewound(params)
  self.is_stale = params.redo or not self.transcript:cut(params.turnId) or nil
end

---Show what a rewind or a redo did, after loading the turns that it brought back.
---@param text string
function Session:report(text)
  if self.is_stale and self.state == "open" then
    self.state = "closed"
  end
  self:open(function()
    self.transcript:add_answer(text)
    self:changed()
  end)
end

return Session
