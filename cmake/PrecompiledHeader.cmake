# Precompiles the standard headers once, for every target that calls baton_use_pch.
function(baton_use_pch target)
  if(BATON_PCH)
    target_precompile_headers(${target} REUSE_FROM baton_pch)
  endif()
endfunction()

if(NOT BATON_PCH)
  return()
endif()

# Package managers give an upgraded header the date of its release, which is usually before the last build. The
# build tool then sees nothing newer, while Clang refuses the precompiled header for good. So every build takes
# a fingerprint of the system's headers, and the precompiled header includes it.
set(standard_headers ${CMAKE_CURRENT_LIST_DIR}/standard_headers.h)
set(fingerprint ${CMAKE_CURRENT_BINARY_DIR}/system_fingerprint.h)
add_custom_target(baton_system_fingerprint
                  COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER} -DFLAGS=${CMAKE_CXX_FLAGS}
                          -DHEADER=${standard_headers} -DOUTPUT=${fingerprint}
                          -P ${CMAKE_CURRENT_LIST_DIR}/SystemFingerprint.cmake
                  BYPRODUCTS ${fingerprint} COMMENT "Checking the system's headers" VERBATIM)

file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/pch.cpp CONTENT "")
add_library(baton_pch OBJECT ${CMAKE_CURRENT_BINARY_DIR}/pch.cpp)
add_dependencies(baton_pch baton_system_fingerprint)
target_precompile_headers(baton_pch PRIVATE ${fingerprint} ${standard_headers})
