-- Opens, edits and saves the ONNX file of conftest.py. Any failure ends Neovim with a status other than 0.
local function await(what, condition)
  assert(vim.wait(60000, condition, 20), "no sign of " .. what)
end

local function has_hint(text)
  return vim.iter(vim.lsp.inlay_hint.get({ bufnr = 0 })):any(function(item) return item.inlay_hint.label:find(text, 1, true) end)
end

vim.cmd.edit(arg[1])
assert(vim.fn.search("onnx.Conv") > 0 and not vim.bo.modified)
await("hints", function() return has_hint("(1, 16, 112, 112)") end)
local unedited = vim.uv.fs_stat(arg[1]).ino
vim.cmd.write()
assert(vim.uv.fs_stat(arg[1]).ino == unedited)

vim.cmd("%s/onnx.Relu/onnx.Sigmoid/")
vim.cmd.write()
assert(not vim.bo.modified)
vim.cmd("Baton resize image=2,3,64,64")
await("the new sizes", function() return has_hint("(2, 16, 32, 32)") end)
vim.cmd.write(vim.fs.dirname(arg[1]) .. "/copy.onnx")
assert(vim.bo.modified)
vim.cmd("edit!")
assert(vim.fn.search("onnx.Sigmoid") > 0 and vim.fn.search("(1, 3, 224, 224)") > 0)
