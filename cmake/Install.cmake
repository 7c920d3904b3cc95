# The install rules, and the package that `find_package(Baton)` finds. The component `program` is the command,
# and `development` is what a project needs to read, check and transform Relay.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS baton COMPONENT program)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Baton)
set(header_folder ${CMAKE_INSTALL_INCLUDEDIR}/baton)
foreach(part IN ITEMS core project formatter linter)
  install(TARGETS baton_${part} EXPORT BatonTargets ARCHIVE COMPONENT development
          INCLUDES DESTINATION ${header_folder})
  install(DIRECTORY ${part} DESTINATION ${header_folder} COMPONENT development
          FILES_MATCHING PATTERN "*.h" PATTERN grammar EXCLUDE)
endforeach()
set_target_properties(tree_sitter PROPERTIES OUTPUT_NAME baton_tree_sitter)
install(TARGETS tree_sitter EXPORT BatonTargets ARCHIVE COMPONENT development)
install(EXPORT BatonTargets NAMESPACE Baton:: DESTINATION ${package_folder} COMPONENT development)

write_basic_package_version_file(BatonConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/BatonConfig.cmake ${PROJECT_BINARY_DIR}/BatonConfigVersion.cmake
        DESTINATION ${package_folder} COMPONENT development)
