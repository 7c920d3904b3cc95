# Writes generated/graph_page.inc: the bytes of the graph page, with its style, its scripts and the
# dagre layout library inside.
include(${PROJECT_SOURCE_DIR}/cmake/Npm.cmake)
baton_fetch_npm(dagre_folder @dagrejs/dagre 3.1.5 dc352ee4e09d57d057d1770426dde7a3e5a736cbf6b82dda228e8abf5929df89)
baton_add_notice("dagre and graphlib" ${dagre_folder}/LICENSE)

set(page_folder ${PROJECT_SOURCE_DIR}/editors/graph)
file(READ ${dagre_folder}/LICENSE dagre_license)
file(READ ${dagre_folder}/dist/dagre.min.js graph_scripts)
string(REGEX REPLACE "//# sourceMappingURL=[^\n]*" "" graph_scripts "/* dagre\n${dagre_license}*/\n${graph_scripts}")
foreach(script IN ITEMS folds.js layout.js canvas.js details.js picture.js host.js view.js controls.js)
  file(READ ${page_folder}/${script} script_text)
  string(APPEND graph_scripts "\n${script_text}")
endforeach()
file(READ ${page_folder}/style.css graph_style)
file(READ ${page_folder}/page.html page)
string(CONFIGURE "${page}" page @ONLY)
string(HEX "${page}" page)
string(REGEX REPLACE "(..)" "\\\\x\\1" page "${page}")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/graph_page.inc CONTENT "\"@page@\"\n" @ONLY)

file(GLOB page_files ${page_folder}/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
