include(codegen/llvm.cmake)
include(runtime/runtime.cmake)

baton_library(compiler PUBLIC baton_core PRIVATE baton_llvm ${CMAKE_DL_LIBS})
if(TARGET baton_project)
  target_link_libraries(baton_compiler PUBLIC baton_project)
endif()
baton_add_runtime()

include(import/import.cmake OPTIONAL)
include(gpu/gpu.cmake OPTIONAL)
baton_write_embedded_files()
