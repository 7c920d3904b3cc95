# Writes OUTPUT, a C file that defines each of the interpreter's symbols that EXTENSION refers to. The loader
# insists on finding them, though the command line never uses one.
execute_process(COMMAND ${NM} --dynamic --undefined-only ${EXTENSION} OUTPUT_VARIABLE listing
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " _?Py[A-Za-z0-9_]+" symbols "${listing}")
list(TRANSFORM symbols PREPEND "char")
list(JOIN symbols ";\n" definitions)
file(WRITE ${OUTPUT} "${definitions};\n")
