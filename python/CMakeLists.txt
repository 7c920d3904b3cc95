# The package `baton`, in build/python. It is built for Python_EXECUTABLE, or else for the checkout's .venv, if
# that interpreter has nanobind.
file(GLOB finished_venv CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/.venv/requirements-dev.txt)
if(NOT Python_EXECUTABLE AND finished_venv)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${finished_venv})
endif()
if(Python_EXECUTABLE)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT nanobind_ROOT AND NOT SKBUILD)
  message(STATUS "The Python package is left out: set Python_EXECUTABLE to an interpreter that has nanobind")
  return()
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind 3.1 CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/baton)
file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
# STABLE_ABI takes effect in a wheel for Python 3.12 or later.
nanobind_add_module(baton_python STABLE_ABI NB_DOMAIN baton NB_SUPPRESS_WARNINGS NOMINSIZE PROTECT_STACK ${sources})
target_link_libraries(baton_python PRIVATE Baton::cli)
target_include_directories(baton_python PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_options(baton_python PRIVATE -static-libstdc++ -static-libgcc
                    LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/binding/exports.map)
set_target_properties(baton_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

file(GLOB_RECURSE package_files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS baton/*.py baton/*.pyi baton/py.typed)
foreach(file IN LISTS package_files)
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_CURRENT_BINARY_DIR}/${file} SYMBOLIC)
endforeach()

# Run this target after changing a signature in binding/.
set(stub ${CMAKE_CURRENT_SOURCE_DIR}/baton/_core.pyi)
add_custom_target(baton_python_stub
                  COMMAND ${Python_EXECUTABLE} -m nanobind.stubgen --quiet --module baton._core --output-file ${stub}
                  COMMAND ${Python_EXECUTABLE} -m ruff check --quiet --fix ${stub}
                  COMMAND ${Python_EXECUTABLE} -m ruff format --quiet ${stub}
                  DEPENDS baton_python)

# The wheel's `baton` is a few kilobytes that run the command line within the extension, so the wheel holds LLVM
# once and the command starts no interpreter.
set(placeholders ${CMAKE_CURRENT_BINARY_DIR}/placeholders.c)
add_custom_command(OUTPUT ${placeholders}
                   COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DEXTENSION=$<TARGET_FILE:baton_python>
                           -DOUTPUT=${placeholders} -P ${CMAKE_CURRENT_SOURCE_DIR}/command/Placeholders.cmake
                   DEPENDS baton_python command/Placeholders.cmake VERBATIM)
add_executable(baton_python_command command/main.c ${placeholders})
target_link_libraries(baton_python_command PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(baton_python_command PRIVATE BATON_EXTENSION="$<TARGET_FILE_NAME:baton_python>")
set_target_properties(baton_python_command PROPERTIES OUTPUT_NAME baton RUNTIME_OUTPUT_DIRECTORY bin
                      ENABLE_EXPORTS ON)

if(SKBUILD)
  file(GLOB nanobind_licence ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
  baton_add_notice(nanobind "${nanobind_licence}")
  baton_add_notice(robin-map ${nanobind_DIR}/../ext/robin_map/include/tsl/robin_map.h)
  baton_write_notices(baton_python)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/THIRD-PARTY-NOTICES.txt DESTINATION ${SKBUILD_METADATA_DIR}/licenses
          COMPONENT python)
  install(TARGETS baton_python LIBRARY DESTINATION baton COMPONENT python)
  install(TARGETS baton_python_command RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()
