find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)
baton_library(project PUBLIC baton_core PRIVATE PkgConfig::LIBZIP nlohmann_json::nlohmann_json)
