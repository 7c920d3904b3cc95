# The install rules, and the package that `find_package(Baton)` finds. The component `program` is the command,
# and `development` is what a project needs to read, check, transform and compile Relay.
set(CMAKE_INSTALL_DOCDIR share/doc/baton)
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS baton COMPONENT program)
install(DIRECTORY docs/ TYPE DOC COMPONENT program)
install(FILES LICENSE TYPE DOC RENAME copyright COMPONENT program)
install(FILES ${PROJECT_BINARY_DIR}/THIRD-PARTY-NOTICES.txt TYPE DOC COMPONENT program)

# Installs what `baton completions KIND` prints.
function(baton_install_description kind folder name)
  set(file ${PROJECT_BINARY_DIR}/descriptions/${name})
  install(CODE "file(MAKE_DIRECTORY [[${PROJECT_BINARY_DIR}/descriptions]])
                execute_process(COMMAND [[$<TARGET_FILE:baton>]] completions ${kind} OUTPUT_FILE [[${file}]]
                                COMMAND_ERROR_IS_FATAL ANY)" COMPONENT program)
  install(FILES ${file} DESTINATION ${folder} COMPONENT program)
endfunction()
baton_install_description(man ${CMAKE_INSTALL_MANDIR}/man1 baton.1)
baton_install_description(bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions baton)
baton_install_description(zsh ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions _baton)
baton_install_description(fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d baton.fish)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Baton)
set(header_folder ${CMAKE_INSTALL_INCLUDEDIR}/baton)
foreach(part IN ITEMS core project formatter formats linter compiler)
  if(NOT TARGET baton_${part})
    continue()
  endif()
  install(TARGETS baton_${part} EXPORT BatonTargets ARCHIVE COMPONENT development
          INCLUDES DESTINATION ${header_folder})
  install(DIRECTORY ${part} DESTINATION ${header_folder} COMPONENT development
          FILES_MATCHING PATTERN "*.h" PATTERN grammar EXCLUDE)
endforeach()
if(BATON_COMPILER)
  # Baton::compiler brings the importer, whose header can also be included from the compiler's folder.
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/forwarding/import.h CONTENT "#include \"formats/onnx/import.h\"\n")
  install(FILES ${PROJECT_BINARY_DIR}/forwarding/import.h DESTINATION ${header_folder}/compiler/import
          COMPONENT development)
  install(FILES compiler/runtime/baton.h compiler/runtime/baton.hpp TYPE INCLUDE COMPONENT development)
  install(TARGETS baton_llvm EXPORT BatonTargets COMPONENT development)
endif()
set_target_properties(tree_sitter PROPERTIES OUTPUT_NAME baton_tree_sitter)
install(TARGETS tree_sitter EXPORT BatonTargets ARCHIVE COMPONENT development)
install(EXPORT BatonTargets NAMESPACE Baton:: DESTINATION ${package_folder} COMPONENT development)

write_basic_package_version_file(BatonConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/BatonConfig.cmake ${PROJECT_BINARY_DIR}/BatonConfigVersion.cmake
        DESTINATION ${package_folder} COMPONENT development)

# With BATON_PREBUILT, each wheel is made from this build's libraries, and compiles only the binding.
if(BATON_COMPILER)
  list(TRANSFORM folders PREPEND baton_ OUTPUT_VARIABLE libraries)
  export(TARGETS ${libraries} tree_sitter baton_llvm NAMESPACE Baton:: FILE BatonPrebuiltTargets.cmake)
  file(CONFIGURE OUTPUT BatonPrebuilt.cmake @ONLY CONTENT [=[
find_package(ZLIB REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/BatonPrebuiltTargets.cmake)
include_directories(${CMAKE_CURRENT_LIST_DIR}/generated)
file(READ ${CMAKE_CURRENT_LIST_DIR}/notices.cmake notices)
set_property(GLOBAL PROPERTY baton_notices "${notices}")
]=])
endif()

# `cpack` in the build folder makes one .deb of both components.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME baton)
set(CPACK_PACKAGE_CONTACT "The Baton authors" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Toolchain for ONNX models and Relay text")
set(CPACK_PACKAGE_DESCRIPTION "A language server, formatter, linter and compiler for Apache TVM's graph IR.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | c-compiler, libc6-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libdlpack-dev, zlib1g-dev, ocl-icd-libopencl1")
include(CPack)
