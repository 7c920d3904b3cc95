include(codegen/llvm/llvm.cmake)
include(runtime/runtime.cmake)

baton_library(compiler PUBLIC baton_core baton_project baton_formats PRIVATE baton_llvm ${CMAKE_DL_LIBS})
baton_use_headers(baton_compiler DLPACK dlpack/dlpack.h)
baton_add_runtime()
include(runtime/gpu/gpu.cmake)
baton_write_embedded_files()
