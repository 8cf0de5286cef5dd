-- The review marks unreviewed hunks in the buffers, and sends the user's verdicts to the daemon.
local buffers = require("marline.editor.buffers")
local daemon = require("marline.daemon")
local diff = require("marline.diff")
local events = require("marline.events")
local lsp = require("marline.editor.lsp")
local marks = require("marline.editor.marks")
local protocol = require("marline.protocol")
local review_keys = require("marline.editor.review_keys")

local api = vim.api

local M = {}

local namespace = api.nvim_create_namespace("marline.review")

---@class marline.OpenHunk: marline.Hunk
---@field sessionId string
---@field path string
---@field mark? { buf: integer, id: integer } an extmark that tracks typing between updates
---@field is_decided? boolean a verdict on it is on its way

local by_session = {} ---@type table<string, marline.OpenHunk[]>

---@param session_id? string
---@return marline.OpenHunk[] # by file and line
function M.hunks(session_id)
  local found = {}
  for id, hunks in pairs(by_session) do
    vim.list_extend(found, (session_id or id) == id and hunks or {})
  end
  table.sort(found, function(a, b)
    return a.path < b.path or a.path == b.path and a.startLine < b.startLine
  end)
  return found
end

---Give a verdict on the hunk at the cursor, and go on to the next.
---@param verdict "keep"|"reject"
local function decide(verdict)
  local row = vim.fn.line(".")
  if M.resolve(verdict, "hunk", { row, row }) then
    M.jump(1, true)
  end
end

function M.redraw()
  marks.clear(namespace)
  local path, buf
  local marked, hint = {}, review_keys.hint()
  for _, hunk in ipairs(M.hunks()) do
    if hunk.path ~= path then
      path, buf = hunk.path, buffers.find(hunk.path)
    end
    hunk.mark = buf
      and {
        buf = buf,
        id = marks.draw(buf, namespace, {
          row = hunk.startLine,
          end_row = hunk.endLine,
          old = diff.lines_of(hunk.oldText),
          new = diff.lines_of(hunk.newText),
          label = (hunk.summary and hunk.summary .. "  " or "") .. hint,
        }),
      }
    if buf then
      marked[buf] = true
    end
  end
  review_keys.update(marked, decide)
end

---@param review marline.Review
function M.show(review)
  local is_decided = {}
  for _, hunk in ipairs(by_session[review.sessionId] or {}) do
    is_decided[hunk.id] = hunk.is_decided
  end
  by_session[review.sessionId] = vim.tbl_map(function(hunk)
    local more = { sessionId = review.sessionId, path = vim.uri_to_fname(hunk.uri) }
    return vim.tbl_extend("force", hunk, more, { is_decided = is_decided[hunk.id] })
  end, review.hunks)
  M.redraw()
  -- A formatter may replace all lines on a save, which collapses the marks.
  api.nvim_create_autocmd({ "BufReadPost", "BufWritePost" }, {
    group = api.nvim_create_augroup("marline.review", {}),
    callback = M.redraw,
  })
  events.fire("ReviewChanged", { session_id = review.sessionId, hunks = #review.hunks })
end

function M.clear()
  for id in pairs(by_session) do
    M.show({ sessionId = id, hunks = {} })
  end
end

---@param hunk marline.OpenHunk
---@return integer first, integer last lines from 1
local function lines_of(hunk)
  local at = hunk.mark
  if at and api.nvim_buf_is_loaded(at.buf) then
    local found = api.nvim_buf_get_extmark_by_id(at.buf, namespace, at.id, { details = true })
    if found[1] then
      return found[1] + 1, math.max(found[3] and found[3].end_row or 0, found[1]) + 1
    end
  end
  return hunk.startLine + 1, math.max(hunk.endLine, hunk.startLine + 1)
end

---@param buf integer 0 for the current one
---@param range? [integer, integer]
---@return marline.OpenHunk[]
function M.in_buffer(buf, range)
  buf = buf == 0 and api.nvim_get_current_buf() or buf
  return vim.tbl_filter(function(hunk)
    local first, last = lines_of(hunk)
    return hunk.mark ~= nil
      and hunk.mark.buf == buf
      and (not range or first <= range[2] and last >= range[1])
  end, M.hunks())
end

---@param scope "hunk"|"file"|"turn"|"all"
---@param range [integer, integer]
---@param latest_turn? string the turn to use if the cursor is not on a hunk
---@return marline.OpenHunk[]
local function in_scope(scope, range, latest_turn)
  if scope == "all" then
    return M.hunks()
  elseif scope ~= "turn" then
    return M.in_buffer(0, scope == "hunk" and range or nil)
  end
  local turn = (M.in_buffer(0, range)[1] or { turnId = latest_turn }).turnId
  return vim.tbl_filter(function(hunk)
    return hunk.turnId == turn
  end, M.hunks())
end

---@param verdict "keep"|"reject"
---@param scope "hunk"|"file"|"turn"|"all"
---@param range [integer, integer] the cursor's line or the selection
---@param latest_turn? string
---@return boolean has_hunks
function M.resolve(verdict, scope, range, latest_turn)
  local requests = {} ---@type table<string, marline.Verdict>
  for _, hunk in ipairs(in_scope(scope, range, latest_turn)) do
    hunk.is_decided = true
    requests[hunk.sessionId .. (scope == "hunk" and hunk.id or "")] = {
      sessionId = hunk.sessionId,
      verdict = verdict,
      hunkId = scope == "hunk" and hunk.id or nil,
      uri = scope == "file" and hunk.uri or nil,
      turnId = scope == "turn" and hunk.turnId or nil,
    }
  end
  if not next(requests) then
    events.notify(("There is no change to %s here."):format(verdict))
    return false
  end
  lsp.flush()
  for _, params in pairs(requests) do
    daemon.request(protocol.RESOLVE_HUNKS, params, function(err)
      if err then
        events.warn(err.message)
        for _, hunk in ipairs(M.hunks(params.sessionId)) do
          hunk.is_decided = nil
        end
      end
    end)
  end
  return true
end

---Move the cursor to the next or previous hunk, across files and wrapping around.
---@param step 1|-1
---@param is_after_verdict? boolean
function M.jump(step, is_after_verdict)
  local hunks, row = M.hunks(), vim.fn.line(".")
  hunks = vim.tbl_filter(function(hunk)
    return not hunk.is_decided
  end, hunks)
  if not hunks[1] then
    return events.notify(
      is_after_verdict and "That was the last change." or "There are no changes to review."
    )
  end
  local path = (M.in_buffer(0)[1] or { path = api.nvim_buf_get_name(0) }).path
  local from, to = step == 1 and 1 or #hunks, step == 1 and #hunks or 1
  local index = from
  for i = from, to, step do
    local other = hunks[i].path
    if
      other == path and (lines_of(hunks[i]) - row) * step > 0
      or other ~= path and (other > path) == (step == 1)
    then
      index = i
      break
    end
  end
  local hunk = hunks[index]
  vim.cmd("normal! m'")
  local buf = buffers.show(hunk.path)
  api.nvim_win_set_cursor(0, { math.min(lines_of(hunk), api.nvim_buf_line_count(buf)), 0 })
  vim.cmd("normal! zv")
  local text = ("Change %d of %d   %s"):format(index, #hunks, review_keys.hint())
  api.nvim_echo({ { text } }, false, {})
end

function M.to_quickfix()
  local items = vim.tbl_map(function(hunk)
    local _, added = hunk.newText:gsub("\n", "")
    local _, removed = hunk.oldText:gsub("\n", "")
    local start = (hunk.newText .. hunk.oldText):match("%S[^\r\n]*") or ""
    return {
      filename = hunk.path,
      lnum = lines_of(hunk),
      text = hunk.summary or ("+%d -%d  %s"):format(added, removed, start),
    }
  end, M.hunks())
  if not items[1] then
    return events.notify("There are no changes to review.")
  end
  vim.fn.setqflist({}, " ", { title = "marline: changes", items = items })
  vim.cmd("botright copen")
end

return M
