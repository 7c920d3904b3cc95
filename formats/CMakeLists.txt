baton_library(formats PUBLIC baton_project PRIVATE baton_formatter)

# ONNX files are decoded with protozero, which is only headers, so nothing is loaded at start-up.
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
target_include_directories(baton_formats SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
