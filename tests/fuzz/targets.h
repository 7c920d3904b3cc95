// The fuzz targets. Each may refuse its input with `Error` or `ProgramError`; anything else is a finding.
#pragma once

#include <string_view>

namespace baton::fuzz {

/// Reads a program, infers its types, renders its diagnostics, and prints it with its stored tensors.
void checkText(std::string_view text);
/// Formats a program, runs every lint rule on it and applies the fixes.
void lintText(std::string_view text);
/// Optimises a program that checks, and schedules its kernels for the CPU and for a GPU.
void compileText(std::string_view text);
/// Reads a tensor file of any format, and every element in it.
void readTensors(std::string_view bytes);
void importOnnxModel(std::string_view bytes);
void importTfliteModel(std::string_view bytes);
/// Serves a session. Each line that starts with `{` gets a header, and the others are sent as they are.
void serveMessages(std::string_view lines);
/// Opens the text in the server, and asks every question about it at the place of its first `$`.
void serveDocument(std::string_view text);

}  // namespace baton::fuzz
