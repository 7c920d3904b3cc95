# Provides Baton::core (the IR, types, analyses and passes), Baton::project (files and baton.toml),
# Baton::formatter and Baton::linter.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(ZLIB)
find_dependency(nlohmann_json)
include(${CMAKE_CURRENT_LIST_DIR}/BatonTargets.cmake)
