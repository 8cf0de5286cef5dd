-- The marks that show a change: one side is the buffer's text, and the other is virtual lines.
local diff = require("marline.diff")

local api = vim.api

local M = {}

local MAX_VIRTUAL_LINES = 200

---@alias marline.Side { line: string, word: string, sign: string, virtual: string }

local ADDED = {
  line = "MarlineAdded",
  word = "MarlineAddedWord",
  sign = "MarlineAddedSign",
  virtual = "MarlineAdded",
}
local REMOVED = {
  line = "MarlineRemoved",
  word = "MarlineRemovedWord",
  sign = "MarlineRemovedSign",
  virtual = "MarlineRemovedText",
}

---@param buf integer
---@param texts string[]
---@param words marline.WordRanges
---@param side marline.Side
---@return [string, string][][]
local function virtual_lines(buf, texts, words, side)
  local lines, tab = {}, (" "):rep(vim.bo[buf].tabstop)
  for index = 1, math.min(#texts, MAX_VIRTUAL_LINES) do
    local chunks, at = {}, 0
    local function add(to, hl)
      table.insert(chunks, { (texts[index]:sub(at + 1, to):gsub("\t", tab)), hl })
      at = to
    end
    for _, range in ipairs(words[index] or {}) do
      add(range[1], side.virtual)
      add(range[2], side.word)
    end
    add(#texts[index], side.virtual)
    table.insert(chunks, { (" "):rep(vim.o.columns), side.virtual })
    table.insert(lines, chunks)
  end
  if #texts > #lines then
    table.insert(lines, { { ("… %d more lines"):format(#texts - #lines), "MarlineMuted" } })
  end
  return lines
end

---Virtual lines above line 1 appear only if the window's `topfill` makes room for them.
---@param buf integer
---@param count integer
local function make_room_at_top(buf, count)
  -- During <C-r>= in Insert mode, entering a window would move the cursor off the line's end.
  for _, win in ipairs(vim.fn.mode() ~= "c" and vim.fn.win_findbuf(buf) or {}) do
    api.nvim_win_call(win, function()
      if vim.fn.line("w0") == 1 and vim.fn.winline() + count < vim.fn.winheight(0) then
        vim.fn.winrestview({ topfill = count })
      end
    end)
  end
end

---@class marline.Marked
---@field row integer where the change starts, from 0
---@field end_row? integer the row after its last line, if the user may have typed in between
---@field old string[]
---@field new string[]
---@field label string
---@field is_pending? boolean the buffer still has the old lines

---Return the row of each of a change's lines, passing over those that the user has put among them.
---@param buf integer
---@param change marline.Marked
---@param texts string[]
---@return integer[]
local function rows_of(buf, change, texts)
  local rows, row = {}, change.row
  local spare = (change.end_row or row) - row - #texts
  for index, text in ipairs(texts) do
    while spare > 0 and api.nvim_buf_get_lines(buf, row, row + 1, false)[1] ~= text do
      row, spare = row + 1, spare - 1
    end
    rows[index], row = row, row + 1
  end
  return rows
end

---@param buf integer
---@param namespace integer
---@param change marline.Marked
---@return integer # an extmark over the buffer's lines
function M.draw(buf, namespace, change)
  local count = api.nvim_buf_line_count(buf)
  local function put(row, column, options)
    options.strict = false
    return api.nvim_buf_set_extmark(buf, namespace, math.min(row, count - 1), column, options)
  end
  local removed, added = diff.words(change.old, change.new)
  local real, other = { change.new, added, ADDED }, { change.old, removed, REMOVED }
  if change.is_pending then
    real, other = other, real
  end
  local row, size, side = change.row, #real[1], real[3]
  local rows = rows_of(buf, change, real[1])
  local id = put(row, 0, {
    end_row = math.min(rows[size] or row, count - 1),
    sign_text = size == 0 and "▔" or "▎",
    sign_hl_group = size == 0 and other[3].sign or side.sign,
  })
  if vim.b[buf].marline_side_by_side and not change.is_pending then
    return id -- Neovim's diff mode shows the rest.
  end
  local first = 1
  for index, at in ipairs(rows) do
    if rows[index + 1] ~= at + 1 then
      -- A `line_hl_group` would cover the words' background.
      local last = math.min(at + 1, count)
      put(rows[first], 0, { end_row = last, hl_group = side.line, hl_eol = true, priority = 90 })
      first = index + 1
    end
  end
  for index, ranges in pairs(real[2]) do
    for _, range in ipairs(ranges) do
      put(rows[index], range[1], { end_col = range[2], hl_group = side.word })
    end
  end
  put(row, 0, {
    virt_text = { { change.label .. " ", "MarlineMuted" } },
    virt_text_pos = "eol_right_align",
    hl_mode = "combine",
  })
  local lines, is_below = virtual_lines(buf, unpack(other)), change.is_pending and size > 0
  put(is_below and row + size - 1 or row, 0, {
    virt_lines = lines,
    virt_lines_above = not is_below and row < count,
  })
  if row == 0 and not is_below then
    make_room_at_top(buf, #lines)
  end
  return id
end

---@param namespace integer
function M.clear(namespace)
  for _, buf in ipairs(api.nvim_list_bufs()) do
    api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  end
end

return M
