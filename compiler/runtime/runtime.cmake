# The runtime is linked into the program, and also built as objects that the program carries and links into
# each library that it writes. compiler/driver/embedded.h finds those by name.
set(embedded_folder ${PROJECT_BINARY_DIR}/generated/embedded)

# Objects for another processor need its C library's headers, and Clang or a cross GCC.
set(runtime_architectures ${CMAKE_SYSTEM_PROCESSOR})
set(runtime_compiler_${CMAKE_SYSTEM_PROCESSOR} ${CMAKE_C_COMPILER})
foreach(arch IN ITEMS x86_64 aarch64)
  if(NOT arch STREQUAL CMAKE_SYSTEM_PROCESSOR AND EXISTS /usr/${arch}-linux-gnu/include/pthread.h)
    find_program(BATON_CC_${arch} NAMES clang-22 clang ${arch}-linux-gnu-gcc)
    if(BATON_CC_${arch})
      list(APPEND runtime_architectures ${arch})
      set(runtime_compiler_${arch} ${BATON_CC_${arch}})
      if(BATON_CC_${arch} MATCHES "clang[^/]*$")
        list(APPEND runtime_compiler_${arch} --target=${arch}-linux-gnu)
      endif()
    endif()
  endif()
endforeach()

function(baton_embed_file name path)
  set_property(GLOBAL APPEND PROPERTY baton_embedded_names ${name})
  set_property(GLOBAL APPEND PROPERTY baton_embedded_paths ${path})
endfunction()

# Builds the C files as one object for each processor, embedded as NAME-ARCH.o.
function(baton_embed_object name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;OPTIONS")
  list(TRANSFORM arg_SOURCES REPLACE "^${PROJECT_SOURCE_DIR}/(.+)" "#include \"\\1\"\n" OUTPUT_VARIABLE lines)
  string(JOIN "" unit ${lines})
  file(CONFIGURE OUTPUT ${embedded_folder}/${name}.c CONTENT "${unit}")
  foreach(arch IN LISTS runtime_architectures)
    set(object ${embedded_folder}/${name}-${arch}.o)
    add_custom_command(
      OUTPUT ${object}
      COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${runtime_compiler_${arch}} -std=gnu11 -D_GNU_SOURCE -O2 -fPIC
              -fvisibility=hidden -ffunction-sections -I${PROJECT_SOURCE_DIR} -idirafter${DLPACK_INCLUDE_DIR}
              ${arg_OPTIONS} -MD -MF ${object}.d -o ${object} -c ${embedded_folder}/${name}.c
      DEPENDS ${embedded_folder}/${name}.c ${arg_SOURCES}
      DEPFILE ${object}.d
      WORKING_DIRECTORY ${PROJECT_BINARY_DIR}
      VERBATIM)
    baton_embed_file(${name}-${arch}.o ${object})
  endforeach()
endfunction()

# Adds C files to the compiler library. They are optimised in every build, since they run compiled programs.
function(baton_add_c_sources)
  target_sources(baton_compiler PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_DEFINITIONS _GNU_SOURCE
                                                 COMPILE_OPTIONS "-O2;-Wall;-Wextra")
endfunction()

function(baton_add_runtime)
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/*.c)
  baton_add_c_sources(${sources})
  baton_embed_object(runtime SOURCES ${sources})
  baton_embed_object(bare-runtime SOURCES ${sources} OPTIONS -DBATON_BARE)
  baton_embed_file(baton.h ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/baton.h)
  baton_embed_file(baton.hpp ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/baton.hpp)
endfunction()

# Assembles the embedded files into one object, and lists them as `BATON_FILE(identifier, "name")`. No compiler
# cache takes part, since it would not see their contents.
function(baton_write_embedded_files)
  get_property(names GLOBAL PROPERTY baton_embedded_names)
  get_property(paths GLOBAL PROPERTY baton_embedded_paths)
  set(entries "")
  set(assembly ".section .note.GNU-stack,\"\",%progbits\n.section .rodata\n")
  foreach(name path IN ZIP_LISTS names paths)
    string(MAKE_C_IDENTIFIER ${name} id)
    string(APPEND entries "BATON_FILE(${id}, \"${name}\")\n")
    string(APPEND assembly ".globl baton_start_${id}, baton_end_${id}\n"
                           "baton_start_${id}: .incbin \"${path}\"\nbaton_end_${id}:\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/embedded_files.inc CONTENT "${entries}")
  file(CONFIGURE OUTPUT ${embedded_folder}/files.s CONTENT "${assembly}")
  add_custom_command(OUTPUT ${embedded_folder}/files.o
                     COMMAND ${CMAKE_C_COMPILER} -c ${embedded_folder}/files.s -o ${embedded_folder}/files.o
                     DEPENDS ${embedded_folder}/files.s ${paths} VERBATIM)
  target_sources(baton_compiler PRIVATE ${embedded_folder}/files.o)
endfunction()
