baton_library(formats PUBLIC baton_project PRIVATE baton_formatter)

# ONNX files are decoded with protozero, which is only headers, so nothing is loaded at start-up.
baton_use_headers(baton_formats PROTOZERO protozero/pbf_reader.hpp)
# So are the parts of FlatBuffers that verify and read TensorFlow Lite's files.
baton_use_headers(baton_formats FLATBUFFERS flatbuffers/flexbuffers.h)
