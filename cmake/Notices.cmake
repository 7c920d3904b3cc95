# Collects the licences of what the program links or embeds in THIRD-PARTY-NOTICES.txt, which every package carries.

# FILE is the library's licence, or a header that starts with it. For a library of the system's, pass any of its
# files and SYSTEM: the licence is then the one that its Debian package holds.
function(baton_add_notice title file)
  cmake_parse_arguments(PARSE_ARGV 2 arg "SYSTEM" "" "")
  set_property(GLOBAL APPEND_STRING PROPERTY baton_notices "notice([[${title}]] [[${file}]] ${arg_SYSTEM})\n")
endfunction()

# Writes the notices that were added so far, in the current build folder, whenever TARGET is built.
function(baton_write_notices target)
  get_property(notices GLOBAL PROPERTY baton_notices)
  set(list ${CMAKE_CURRENT_BINARY_DIR}/notices.cmake)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/WriteNotices.cmake)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/THIRD-PARTY-NOTICES.txt)
  file(CONFIGURE OUTPUT ${list} CONTENT "${notices}")
  add_custom_command(OUTPUT ${output} DEPENDS ${list} ${script}
                     COMMAND ${CMAKE_COMMAND} -DLIST=${list} -DOUTPUT=${output} -P ${script} VERBATIM)
  add_custom_target(${target}_notices DEPENDS ${output})
  add_dependencies(${target} ${target}_notices)
endfunction()
