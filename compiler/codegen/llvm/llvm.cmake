# Defines baton_llvm: LLVM's static libraries, with their symbols hidden so that they cannot clash with the
# copy of LLVM in an OpenCL driver.
set(llvm_config_names "")
foreach(version IN ITEMS 22 21 20 19)
  list(APPEND llvm_config_names llvm-config-${version})
endforeach()
find_program(BATON_LLVM_CONFIG NAMES ${llvm_config_names} llvm-config REQUIRED
             DOC "The llvm-config of LLVM 19 to 22")

function(baton_ask_llvm variable)
  execute_process(COMMAND ${BATON_LLVM_CONFIG} --link-static ${ARGN} OUTPUT_VARIABLE answer
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()

baton_ask_llvm(llvm_version --version)
if(llvm_version VERSION_LESS 19)
  message(FATAL_ERROR "Baton needs LLVM 19 or later, but ${BATON_LLVM_CONFIG} belongs to ${llvm_version}")
endif()
baton_ask_llvm(llvm_headers --includedir)
baton_ask_llvm(llvm_libraries --libfiles orcjit x86codegen aarch64codegen nvptxcodegen scalaropts instcombine)
baton_ask_llvm(llvm_system_libraries --system-libs)
# These serve parts of LLVM that Baton does not link, and may not be installed.
list(FILTER llvm_system_libraries EXCLUDE REGEX "z3|xml2|edit")

list(GET llvm_libraries 0 llvm_library)
baton_add_notice(LLVM ${llvm_library} SYSTEM)
# LLVM links this, and a wheel takes a copy along.
if("-lzstd" IN_LIST llvm_system_libraries)
  find_library(ZSTD_LIBRARY zstd REQUIRED)
  baton_add_notice(Zstandard ${ZSTD_LIBRARY} SYSTEM)
endif()

add_library(baton_llvm INTERFACE)
target_include_directories(baton_llvm SYSTEM INTERFACE ${llvm_headers})
target_link_libraries(baton_llvm INTERFACE ${llvm_libraries} ${llvm_system_libraries})
# A sanitizer's runtime is a static library too, and its malloc must stay visible.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_options(baton_llvm INTERFACE LINKER:--exclude-libs,ALL)
endif()
