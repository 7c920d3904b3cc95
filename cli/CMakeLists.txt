set(compiling_commands bench compare compile run)
set(left_out main)
set(absent_commands "")
if(NOT BATON_COMPILER)
  list(APPEND left_out ${compiling_commands} compiling run_reports)
  list(TRANSFORM compiling_commands REPLACE ".+" "\"\\0\"," OUTPUT_VARIABLE absent_commands)
endif()
list(JOIN left_out "|" left_out)
list(JOIN absent_commands " " absent_commands)

baton_list_files(commands.inc commands/*.cpp EXCLUDE "/(${left_out})\\.cpp$")
list(TRANSFORM folders PREPEND baton_ OUTPUT_VARIABLE parts)
list(REMOVE_ITEM parts baton_cli)
baton_library(cli PUBLIC ${parts} EXCLUDE "/(${left_out})\\.cpp$")
baton_use_headers(baton_cli CLI11 CLI/App.hpp)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/baton_version.h
     CONTENT "#define BATON_VERSION \"${PROJECT_VERSION}\"\n")
set(BATON_HAS_COMPILER ${BATON_COMPILER})
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/baton_parts.h
     CONTENT "#cmakedefine01 BATON_HAS_COMPILER\n#define BATON_ABSENT_COMMANDS ${absent_commands}\n")

add_executable(baton main.cpp)
target_link_libraries(baton PRIVATE baton_cli)
set_target_properties(baton PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(EMSCRIPTEN)
  baton_link_for_node(baton)
else()
  # Loading the C++ library at start-up would cost a millisecond on every command.
  target_link_options(baton PRIVATE -static-libstdc++ -static-libgcc)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a OUTPUT_VARIABLE standard_library
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  baton_add_notice("libstdc++ and libgcc" ${standard_library} SYSTEM)
endif()
