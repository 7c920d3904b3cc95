return {
  cmd = { "baton", "lsp" },
  filetypes = { "relay" },
  root_markers = { "baton.toml", ".git" },
  init_options = { clientAsksQuestions = true },
}
