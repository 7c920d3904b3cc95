-- Relay support for Neovim 0.11 or later: the language server, the grammar, and the :Baton command.
vim.filetype.add({ extension = { relay = "relay", rly = "relay" } })
vim.lsp.enable("baton")

local grammar = vim.fs.normalize(debug.getinfo(1, "S").source:sub(2) .. "/../../../../core/grammar")

--- Builds the parser when it is missing or older than the grammar, then loads it with its queries.
local function load_grammar()
  local library = vim.fn.stdpath("cache") .. "/baton/relay.so"
  local sources = vim.fn.glob(vim.fn.fnameescape(grammar) .. "/src/*.c", false, true)
  if vim.iter(sources):any(function(file) return vim.fn.getftime(file) > vim.fn.getftime(library) end) then
    vim.fn.mkdir(vim.fs.dirname(library), "p")
    local built = vim.system({ "cc", "-O2", "-shared", "-fPIC", "-I", grammar .. "/src", "-o", library, unpack(sources) }):wait()
    assert(built.code == 0, built.stderr)
  end
  assert(vim.treesitter.language.add("relay", { path = library }))
  for _, name in ipairs({ "highlights", "folds", "indents" }) do
    vim.treesitter.query.set("relay", name, table.concat(vim.fn.readfile(("%s/queries/%s.scm"):format(grammar, name)), "\n"))
  end
end

local has_grammar
vim.api.nvim_create_autocmd("FileType", {
  pattern = "relay",
  callback = function()
    vim.bo.commentstring, vim.bo.shiftwidth, vim.bo.expandtab = "// %s", 2, true
    if has_grammar == nil then
      local problem
      has_grammar, problem = pcall(load_grammar)
      if not has_grammar then vim.notify("Baton could not build the Relay parser: " .. problem, vim.log.levels.WARN) end
    end
    if not has_grammar then return end
    vim.treesitter.start()
    vim.wo[0][0].foldexpr = "v:lua.vim.treesitter.foldexpr()"
  end,
})

local function attached_client()
  return vim.lsp.get_clients({ name = "baton", bufnr = 0 })[1]
end

vim.api.nvim_create_autocmd("LspAttach", {
  callback = function(event)
    if vim.lsp.get_client_by_id(event.data.client_id).name ~= "baton" then return end
    vim.lsp.inlay_hint.enable(true, { bufnr = event.buf })
  end,
})

--- Puts a result's details in the quickfix list, where they last and lead to their lines.
local function list_details(problem, result)
  if problem and problem.code ~= vim.lsp.protocol.ErrorCodes.RequestCancelled then
    vim.notify(problem.message, vim.log.levels.ERROR)
  end
  if not result or #(result.details or {}) == 0 then return end
  local items = {}
  for _, list in ipairs(result.details) do
    table.insert(items, { text = list.title })
    for _, row in ipairs(list.items) do
      local file = row.uri and vim.uri_to_fname(row.uri)
      table.insert(items, { text = row.label .. "  " .. row.note, filename = file, lnum = row.line and row.line + 1 })
    end
  end
  vim.fn.setqflist({}, " ", { title = result.message, items = items })
end

--- Runs a command of the server, and once more with the answer if it asks a question.
local function execute(name, arguments)
  local client = assert(attached_client(), "Baton is not attached to this buffer")
  client:request("workspace/executeCommand", { command = name, arguments = arguments }, function(problem, result)
    if not (result and result.question) then return list_details(problem, result) end
    vim.ui.input({ prompt = result.question.prompt .. " ", default = result.question.value }, function(answer)
      if answer and answer ~= "" then execute(name, { arguments[1], arguments[2], answer }) end
    end)
  end)
end

vim.lsp.commands["baton.resize"] = function(command) execute(command.command, command.arguments) end

vim.api.nvim_create_user_command("Baton", function(given)
  local name, rest = given.args:match("^(%S+)%s*(.*)$")
  local takes_answer = name == "resize" or name == "export"
  local arguments = { vim.uri_from_bufnr(0), takes_answer and "main" or nil }
  if rest ~= "" then table.insert(arguments, rest) end
  execute("baton." .. name, arguments)
end, {
  desc = "Run, benchmark, compile, resize or export this buffer, or show its generated code",
  nargs = "+",
  complete = function(typed)
    local client = attached_client()
    return vim.iter(client and client.server_capabilities.executeCommandProvider.commands or {})
      :map(function(name) return name:sub(#"baton." + 1) end)
      :filter(function(name) return vim.startswith(name, typed) end)
      :totable()
  end,
})
