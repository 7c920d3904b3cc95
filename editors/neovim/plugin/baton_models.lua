-- Opens a model's file as text, and saves that text back, through the language server.
local PATIENCE = 10 * 60 * 1000

local function ask(buffer, method, params)
  local config = vim.deepcopy(vim.lsp.config.baton)
  config.root_dir = vim.fs.root(buffer, config.root_markers)
  local id = assert(vim.lsp.start(config, { bufnr = buffer, attach = false }), "`baton lsp` could not be started")
  local client = vim.lsp.get_client_by_id(id)
  vim.wait(PATIENCE, function() return client.initialized or client:is_stopped() end, 5)
  params.uri = vim.uri_from_bufnr(buffer)
  local answer, problem = client:request_sync(method, params, PATIENCE, buffer)
  if not answer or answer.err then error(answer and answer.err.message or problem or "the server has stopped", 0) end
  return answer.result
end

local function reporting(work)
  return function(event)
    local succeeded, problem = pcall(work, event)
    if not succeeded then vim.notify("Baton: " .. problem, vim.log.levels.ERROR) end
  end
end

local function read(event)
  local options = vim.bo[event.buf]
  options.modifiable = false
  local model = ask(event.buf, "baton/openModel", {})
  options.modifiable, options.readonly = true, false
  -- Undoing this would leave an empty text.
  local undo_levels = options.undolevels
  options.undolevels = -1
  vim.api.nvim_buf_set_lines(event.buf, 0, -1, true, vim.split(model.text:gsub("\n$", ""), "\n", { plain = true }))
  options.undolevels = undo_levels
  vim.b[event.buf].baton_stamp = model.stamp
  options.modified, options.readonly, options.filetype = false, not event.match:lower():find("%.onnx$"), "relay"
end

local function write(event)
  local params = { text = table.concat(vim.api.nvim_buf_get_lines(event.buf, 0, -1, true), "\n") .. "\n" }
  local is_copy = event.match ~= vim.api.nvim_buf_get_name(event.buf)
  if is_copy then params.as = vim.uri_from_fname(event.match) end
  if vim.v.cmdbang == 0 then params.stamp = vim.b[event.buf].baton_stamp end
  local saved = ask(event.buf, "baton/saveModel", params)
  if saved.conflict then error("the file has changed since it was opened; `:w!` overwrites it", 0) end
  if not is_copy then vim.b[event.buf].baton_stamp, vim.bo[event.buf].modified = saved.stamp, false end
end

local pattern = { "*.onnx", "*.tflite" }
vim.api.nvim_create_autocmd("BufReadCmd", { pattern = pattern, nested = true, callback = reporting(read) })
vim.api.nvim_create_autocmd("BufWriteCmd", { pattern = pattern, callback = reporting(write) })
