find_package(nlohmann_json REQUIRED GLOBAL)
find_package(ZLIB REQUIRED GLOBAL)
baton_library(project PUBLIC baton_core PRIVATE ZLIB::ZLIB nlohmann_json::nlohmann_json)
