-- The input is the buffer in which the user writes a session's next message.
local completion = require("marline.ui.completion")
local drafts = require("marline.chat.drafts")

local api = vim.api

local M = {}

local namespace = api.nvim_create_namespace("marline.input")

---@param buf integer
---@return string
function M.text(buf)
  return vim.trim(table.concat(api.nvim_buf_get_lines(buf, 0, -1, true), "\n"))
end

---@param buf integer
local function show_hint(buf)
  api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  if api.nvim_buf_line_count(buf) == 1 and api.nvim_buf_get_lines(buf, 0, 1, true)[1] == "" then
    api.nvim_buf_set_extmark(buf, namespace, 0, 0, {
      virt_text = { { "Message… <C-s> send · g? keys", "MarlineMuted" } },
      virt_text_pos = "overlay",
    })
  end
end

---@param buf integer
function M.clear(buf)
  api.nvim_buf_set_lines(buf, 0, -1, true, {})
  show_hint(buf)
end

---Append text to the input, keeping what the user has already typed.
---@param buf integer
---@param text string
---@param separator string inserted first if the input is not empty
function M.append(buf, text, separator)
  local row = api.nvim_buf_line_count(buf) - 1
  local column = #api.nvim_buf_get_lines(buf, row, row + 1, true)[1]
  text = M.text(buf) == "" and text or separator .. text
  api.nvim_buf_set_text(buf, row, column, row, column, vim.split(text, "\n"))
  show_hint(buf)
end

---Return a message to the input, after those returned earlier and before what was typed since.
---@param buf integer
---@param text string
function M.put_back(buf, text)
  local lines, earlier = vim.split(text, "\n"), vim.b[buf].marline_returned or {}
  if not vim.deep_equal(earlier, api.nvim_buf_get_lines(buf, 0, #earlier, false)) then
    earlier = {}
  end
  if M.text(buf) == "" then
    earlier = {}
    api.nvim_buf_set_lines(buf, 0, -1, true, lines)
    show_hint(buf)
  elseif #earlier == 0 then
    api.nvim_buf_set_lines(buf, 0, 0, true, vim.split(text .. "\n", "\n"))
  else
    table.insert(lines, 1, "")
    api.nvim_buf_set_lines(buf, #earlier, #earlier, true, lines)
  end
  vim.b[buf].marline_returned = vim.list_extend(earlier, lines)
end

---Remove a message from the input, with a blank line beside it, unless the user has changed it.
---@param buf integer
---@param text string
function M.take_out(buf, text)
  local lines = table.concat(api.nvim_buf_get_lines(buf, 0, -1, true), "\n")
  local padded = "\n\n" .. lines .. "\n\n"
  local at = padded:find("\n\n" .. text .. "\n\n", 1, true)
  if at then
    local first = #vim.split(lines:sub(1, at - 1), "\n") - 1
    local last = first + #vim.split(text, "\n")
    first = last == api.nvim_buf_line_count(buf) and math.max(first - 1, 0) or first
    api.nvim_buf_set_lines(buf, first, last + 1, false, {})
    show_hint(buf)
  end
end

---@param session marline.Session
---@return integer
function M.new(session)
  local buf = api.nvim_create_buf(false, true)
  completion.attach(buf, session)
  drafts.restore(session)
  api.nvim_buf_set_lines(buf, 0, -1, true, vim.split(session.draft, "\n"))
  api.nvim_buf_attach(buf, false, {
    on_lines = function()
      session.draft = M.text(buf)
      drafts.save_soon(session)
    end,
  })
  api.nvim_create_autocmd({ "TextChanged", "TextChangedI", "TextChangedP" }, {
    buffer = buf,
    callback = function()
      show_hint(buf)
    end,
  })
  show_hint(buf)
  return buf
end

return M
