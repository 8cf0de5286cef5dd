-- Neovim with no plugin. arg: the marline program, and a file.
local function wait(holds, what)
  assert(vim.wait(60000, holds, 10), "waited in vain for " .. what)
end
local function show(line)
  io.stdout:write(line, "\n")
end
local function text()
  return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), "|")
end
local function act(title)
  vim.lsp.buf.code_action({
    apply = true,
    filter = function(action)
      return action.title:find(title, 1, true) ~= nil
    end,
  })
end

local answers = 0
vim.lsp.handlers["window/showMessage"] = function(_, params)
  answers = answers + (params.message == "Done." and 1 or 0)
end
vim.lsp.handlers["window/showMessageRequest"] = function(_, params)
  return params.actions[1]
end
vim.cmd.edit(arg[2])
local id = vim.lsp.start({ name = "marline", cmd = { arg[1], "lsp" }, root_dir = vim.fn.getcwd() })
local client = assert(vim.lsp.get_client_by_id(id))
wait(function() return client.initialized end, "the server")

-- A key lands just as the first edit does, while the daemon still has the version it was opened at.
local apply, keys = vim.lsp.handlers["workspace/applyEdit"], 1
vim.lsp.handlers["workspace/applyEdit"] = function(...)
  if keys > 0 then
    keys = keys - 1
    vim.api.nvim_buf_set_lines(0, 0, 0, true, { "typed" })
    vim.go.undolevels = vim.go.undolevels -- closes the undo block
  end
  return apply(...)
end
act("document")
wait(function() return answers == 1 end, "the first turn")
show(text())

vim.go.undolevels = vim.go.undolevels
vim.api.nvim_buf_set_lines(0, -1, -1, true, { "# rename old" })
vim.go.undolevels = vim.go.undolevels
vim.api.nvim_win_set_cursor(0, { 4, 2 })
vim.api.nvim_buf_set_mark(0, "m", 3, 0, {})
act("do “rename old”")
wait(function() return answers == 2 end, "the second turn")
show(text())
show(vim.inspect(vim.api.nvim_win_get_cursor(0)) .. vim.inspect(vim.api.nvim_buf_get_mark(0, "m")))
vim.cmd("silent undo")
show(text())
assert(vim.v.errmsg == "", vim.v.errmsg)
