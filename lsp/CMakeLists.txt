include(graph/Page.cmake)
baton_library(lsp PUBLIC baton_core baton_project baton_formatter baton_formats baton_linter)
