# Fetches pinned packages from the npm registry.
set(BATON_DEPS_DIR ${PROJECT_BINARY_DIR}/_deps CACHE PATH "Where fetched sources are kept")

# Sets OUTPUT to the folder that holds the package's files. The archive must have the given SHA-256 hash.
function(baton_fetch_npm output name version expected_hash)
  string(REPLACE "@" "" stem "${name}-${version}")
  string(REPLACE "/" "-" stem ${stem})
  set(archive ${BATON_DEPS_DIR}/${stem}.tgz)
  set(${output} ${BATON_DEPS_DIR}/${stem}/package PARENT_SCOPE)
  if(EXISTS ${BATON_DEPS_DIR}/${stem}/package/package.json)
    return()
  endif()
  file(MAKE_DIRECTORY ${BATON_DEPS_DIR})
  if(NOT EXISTS ${archive})
    find_program(NPM npm REQUIRED)
    execute_process(COMMAND ${NPM} pack --silent ${name}@${version} WORKING_DIRECTORY ${BATON_DEPS_DIR}
                    OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  endif()
  file(SHA256 ${archive} hash)
  if(NOT hash STREQUAL expected_hash)
    message(FATAL_ERROR "${archive} does not have the expected hash; delete it and configure again")
  endif()
  file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${BATON_DEPS_DIR}/${stem})
endfunction()
