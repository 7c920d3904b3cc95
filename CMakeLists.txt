cmake_minimum_required(VERSION 3.25)
project(Baton VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(BATON_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(BATON_FUZZ "Build the fuzzer, with the flags that tests/fuzz/sanitizers.py sets" OFF)
option(BATON_PYTHON "Build the Python package, if nanobind is found" ON)
option(BATON_PCH "Precompile the standard headers" ON)

include(cmake/Targets.cmake)
include(cmake/TreeSitter.cmake)

# Each folder may use those before it.
foreach(folder IN ITEMS core project formatter formats linter compiler lsp cli)
  add_subdirectory(${folder})
endforeach()
if(BATON_PYTHON)
  add_subdirectory(python)
endif()

include(cmake/Install.cmake)

if(BATON_TESTS OR BATON_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

if(BATON_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
