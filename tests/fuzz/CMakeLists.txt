# Every build has these files' compile commands, for clang-tidy. Only the fuzzer's build compiles them.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(baton_fuzz_targets OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(baton_fuzz_targets PUBLIC baton_compiler baton_lsp)
baton_use_pch(baton_fuzz_targets)

if(BATON_FUZZ)
  add_executable(baton_fuzz)
  target_link_libraries(baton_fuzz PRIVATE baton_fuzz_targets)
  target_link_options(baton_fuzz PRIVATE -fsanitize=fuzzer)
  set_target_properties(baton_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
