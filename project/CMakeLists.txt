baton_library(project PUBLIC baton_core)
baton_use_headers(baton_project TOMLPLUSPLUS toml++/toml.h)
