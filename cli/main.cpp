#include "cli/command.h"

int main(int argc, char** argv) { return baton::cli::runProgram(argc, argv); }
