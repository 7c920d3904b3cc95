# Writes OUTPUT, a header that changes whenever COMPILER, or a file that HEADER includes, has another date or size.
# OUTPUT is left alone otherwise, so that nothing is rebuilt.
function(fingerprint_of result)
  set(stamps "")
  foreach(file IN LISTS ARGN)
    if(EXISTS ${file})
      file(TIMESTAMP ${file} date %s UTC)
      file(SIZE ${file} size)
      string(APPEND stamps "${file} ${date} ${size}\n")
    endif()
  endforeach()
  string(SHA1 hash "${stamps}")
  set(${result} "// ${hash}\n" PARENT_SCOPE)
endfunction()

# Asking the compiler takes a fifth of a second, so its last answer serves until one of those files changes.
if(EXISTS ${OUTPUT} AND EXISTS ${OUTPUT}.files)
  file(READ ${OUTPUT}.files files)
  file(READ ${OUTPUT} before)
  fingerprint_of(now ${files})
  if(now STREQUAL before)
    return()
  endif()
endif()

separate_arguments(FLAGS UNIX_COMMAND "${FLAGS}")
execute_process(COMMAND ${COMPILER} ${FLAGS} -std=c++20 -w -M -MT rule -x c++ ${HEADER} OUTPUT_VARIABLE rule
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE "^rule:|\\\\\n" " " rule "${rule}")
separate_arguments(files UNIX_COMMAND "${rule}")
list(APPEND files ${COMPILER})
fingerprint_of(now ${files})
file(WRITE ${OUTPUT}.files "${files}")
file(WRITE ${OUTPUT} "${now}")
