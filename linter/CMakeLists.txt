baton_list_files(rules.inc rules/*.cpp)
baton_library(linter PUBLIC baton_project baton_formats)
