# Compiler settings, and the function that turns a top-level folder into a library.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_C_FLAGS_RELEASE "-O2")
# Constant folding must round as compiled code does, so the host compiler may not fuse operations.
add_compile_options(-ffp-contract=off -ffunction-sections)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers;-Wno-sign-compare;-Wno-deprecated-declarations>")
if(NOT EMSCRIPTEN)
  add_link_options(-Wl,--gc-sections -Wl,--as-needed)
endif()
find_package(Threads REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/Notices.cmake)

# Finds a library of which Baton uses only the headers, and lets TARGET include them. CMAKE_PREFIX_PATH or
# NAME_INCLUDE_DIR chooses a copy. Headers suit every target, so a cross build takes this machine's.
function(baton_use_headers target name header)
  find_path(${name}_INCLUDE_DIR ${header} PATHS /usr/local/include /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED
            DOC "The folder that holds ${header}")
  baton_add_notice(${name} ${${name}_INCLUDE_DIR}/${header} SYSTEM)
  if(CMAKE_CROSSCOMPILING)
    # The same folder may hold this machine's C library, which must not hide the target's.
    target_compile_options(${target} PUBLIC -idirafter${${name}_INCLUDE_DIR})
  else()
    target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${${name}_INCLUDE_DIR}>)
  endif()
endfunction()

# Sets OUTPUT to the files that match PATTERN, at any depth, except those that match the regular expression.
function(baton_find_sources output pattern excluded)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${pattern})
  if(excluded)
    list(FILTER files EXCLUDE REGEX "${excluded}")
  endif()
  set(${output} ${files} PARENT_SCOPE)
endfunction()

# Makes baton_NAME from every .cpp file below the current folder, except those that match EXCLUDE.
function(baton_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXCLUDE" "PUBLIC;PRIVATE")
  baton_find_sources(sources *.cpp "${arg_EXCLUDE}")
  add_library(baton_${name} STATIC ${sources})
  add_library(Baton::${name} ALIAS baton_${name})
  set_target_properties(baton_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(baton_${name} PUBLIC cxx_std_20)
  target_include_directories(baton_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                                           PRIVATE ${PROJECT_BINARY_DIR}/generated)
  target_link_libraries(baton_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  baton_use_pch(baton_${name})
endfunction()

# Writes generated/OUTPUT with a line `BATON_ENTRY(stem)` for each .cpp file that matches PATTERN but not EXCLUDE.
# Linkers drop self-registering globals from static libraries, so registries walk such a list.
function(baton_list_files output pattern)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "EXCLUDE" "")
  baton_find_sources(files ${pattern} "${arg_EXCLUDE}")
  set(lines "")
  foreach(file IN LISTS files)
    get_filename_component(stem ${file} NAME_WE)
    string(APPEND lines "BATON_ENTRY(${stem})\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${output} CONTENT "${lines}")
endfunction()
