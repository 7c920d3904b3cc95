# Provides Baton::core (the IR, types, analyses and passes), Baton::project (files and baton.toml),
# Baton::formatter, Baton::formats (the ONNX importer), Baton::linter and Baton::compiler, which alone needs the
# LLVM that Baton was built with.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(ZLIB)
include(${CMAKE_CURRENT_LIST_DIR}/BatonTargets.cmake)
