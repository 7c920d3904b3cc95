baton_library(formatter PUBLIC baton_project)
