# Settings for Emscripten, which builds everything but the compiler as baton.js and baton.wasm, for Node.
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
add_compile_options(-pthread -fwasm-exceptions)

baton_add_notice(Emscripten ${EMSCRIPTEN_ROOT_PATH}/LICENSE)
baton_add_notice(musl ${EMSCRIPTEN_ROOT_PATH}/system/lib/libc/musl/COPYRIGHT)
baton_add_notice("libc++, libc++abi, libunwind and compiler-rt" ${EMSCRIPTEN_ROOT_PATH}/system/lib/libcxx/LICENSE.TXT)

function(baton_link_for_node target)
  set(first_line ${PROJECT_BINARY_DIR}/generated/first_line.js)
  file(CONFIGURE OUTPUT ${first_line} CONTENT "#!/usr/bin/env node\n")
  add_custom_command(TARGET ${target} POST_BUILD COMMAND chmod +x $<TARGET_FILE:${target}>)
  set(folder ${PROJECT_SOURCE_DIR}/core/support/system/wasm)
  set_property(TARGET ${target} PROPERTY LINK_DEPENDS ${folder}/process.js ${folder}/system_calls.js)
  target_link_options(${target} PRIVATE
    # Higher levels run binaryen, and conda-forge's is too old for this Emscripten.
    -O1 -pthread -fwasm-exceptions -sENVIRONMENT=node,worker -sEXIT_RUNTIME --extern-pre-js=${first_line}
    # `main` blocks, so it gets a thread of its own and leaves Node's event loop to serve input and signals.
    -sPROXY_TO_PTHREAD
    # As deep as the native program's stacks: its workers' for `main`, and the usual one for other threads.
    -sSTACK_SIZE=64MB -sDEFAULT_PTHREAD_STACK_SIZE=8MB
    # The warning says that JavaScript reads a shared memory slowly if it can grow. Only system calls read it.
    -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sINITIAL_MEMORY=256MB -Wno-pthreads-mem-growth
    -sFILESYSTEM=0 --js-library=${folder}/system_calls.js --pre-js=${folder}/process.js
    -sEXPORTED_FUNCTIONS=_main,_baton_prepare_to_end)
endfunction()
