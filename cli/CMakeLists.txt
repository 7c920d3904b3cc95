baton_list_files(commands.inc commands/*.cpp)
set(parts "")
foreach(part IN ITEMS core project formatter formats linter compiler lsp)
  if(TARGET baton_${part})
    list(APPEND parts baton_${part})
  endif()
endforeach()
baton_library(cli PUBLIC ${parts} EXCLUDE "/main\\.cpp$")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/baton_version.h
     CONTENT "#define BATON_VERSION \"${PROJECT_VERSION}\"\n")

add_executable(baton main.cpp)
target_link_libraries(baton PRIVATE baton_cli)
# Loading the C++ library at start-up would cost a millisecond on every command.
target_link_options(baton PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(baton PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
