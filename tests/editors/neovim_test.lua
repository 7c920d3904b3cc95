-- Drives the plugin on the model of conftest.py. Any failure ends Neovim with a status other than 0.
local function await(what, condition)
  assert(vim.wait(60000, condition, 20), "no sign of " .. what)
end

local function hints()
  return table.concat(vim.tbl_map(function(item) return item.inlay_hint.label end, vim.lsp.inlay_hint.get({ bufnr = 0 })), "\n")
end

vim.cmd.edit(arg[1])
await("hints", function() return hints():find("(1, 16, 31, 31)", 1, true) end)

local tree = vim.treesitter.get_parser():parse()[1]
assert(not tree:root():has_error())
assert(vim.treesitter.get_captures_at_pos(0, 1, 0)[1].capture:find("keyword"))
vim.wo.foldmethod = "expr"
await("folds", function() return vim.fn.foldlevel(9) > 0 end)

vim.cmd("5s/16, 16/16, 15/")
await("the error", function() return #vim.diagnostic.get(0) == 1 end)
assert(vim.diagnostic.get(0)[1].lnum == 9)
vim.cmd("5s/16, 15/16, 16/")
await("the error clearing", function() return #vim.diagnostic.get(0) == 0 end)

vim.api.nvim_win_set_cursor(0, { 3, 3 })
vim.lsp.buf.rename("pixels")
await("the rename", function() return vim.fn.getline(8):find("%pixels", 1, true) end)

vim.cmd("Baton run")
await("the values", function() return hints():find("random inputs") end)
vim.cmd("Baton benchmark")
await("the slowest lines", function() return (vim.fn.getqflist()[1] or {}).text == "Slowest lines" end)
assert(vim.fn.getqflist()[2].lnum >= 8)
vim.cmd("Baton showLlvm")
await("the generated code", function() return vim.fn.bufname():find("model.ll$") end)
