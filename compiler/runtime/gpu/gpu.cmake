set(gpu_runtime ${CMAKE_CURRENT_LIST_DIR})
baton_add_c_sources(${gpu_runtime}/gpu.c ${gpu_runtime}/cuda.c ${gpu_runtime}/opencl.c)
baton_embed_object(cuda SOURCES ${gpu_runtime}/gpu.c ${gpu_runtime}/cuda.c)
baton_embed_object(opencl SOURCES ${gpu_runtime}/gpu.c ${gpu_runtime}/opencl.c)
