-- One turn over many open files, whose lines are then printed. arg: the marline program, and files.
local config = { name = "marline", cmd = { arg[1], "lsp" }, root_dir = vim.fn.getcwd() }
config.init_options = { mode = "edit" }
local buffers, client = {}, nil
for number = 2, #arg do
  vim.cmd.edit(arg[number])
  buffers[arg[number]] = vim.api.nvim_get_current_buf()
  client = assert(vim.lsp.get_client_by_id(vim.lsp.start(config)))
  assert(vim.wait(60000, function() return client.initialized end, 10))
end
local command = { command = "marline.prompt", arguments = { "Go." } }
assert(client:request_sync("workspace/executeCommand", command, 200000).result)
io.stdout:write(vim.json.encode(vim.tbl_map(function(buffer)
  return vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
end, buffers)))
