// The fuzz targets. Each may refuse its input with `Error` or `ProgramError`; anything else is a finding.
#pragma once

#include <string_view>

#include "project/load.h"

namespace baton::fuzz {

/// The text, checked with the default configuration.
Program programOf(std::string_view text);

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
/// These convert what TVM saved, and check the text that they get.
void importSavedJson(std::string_view json);
void importArchive(std::string_view bytes);
/// Opens a model as verbatim text, checks that, and saves it. What is saved must open again.
void openAndSaveOnnx(std::string_view bytes);
/// Exports a program that checks, in an opset that its length picks. What is saved must open again.
void exportOnnx(std::string_view text);
/// Writes a program that checks as TVM reads it. That text must parse.
void exportForTvm(std::string_view text);
/// Serves a session. Each line that starts with `{` gets a header, and the others are sent as they are.
void serveMessages(std::string_view lines);
/// Opens the text in the server, and asks every question about it at the place of its first `$`.
void serveDocument(std::string_view text);

}  // namespace baton::fuzz
