# unknot_layer(NAME DIR [USES layer...] [LIBS library...])
#
# One library per layer. A layer's headers are reachable only through a link that its own target
# exports, so an #include against the arrows in docs/architecture.md does not compile.
function(unknot_layer name dir)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "USES;LIBS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${dir}/*.cpp")
  add_library(unknot_${name} STATIC ${sources})

  set(include_root "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${include_root}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${dir}" "${include_root}/${name}" SYMBOLIC)
  target_include_directories(unknot_${name} PUBLIC "${include_root}")

  list(TRANSFORM arg_USES PREPEND unknot_)
  target_link_libraries(unknot_${name} PUBLIC ${arg_USES} fmt::fmt tsl::robin_map
    PRIVATE ${arg_LIBS} unknot_warnings)
endfunction()

# unknot_embed(LAYER NAME GLOB)
#
# Writes NAME.inc, a list of {"file stem", "contents"} pairs for LAYER to include, so that the
# binary needs nothing from the checkout.
function(unknot_embed layer name glob)
  file(GLOB files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${glob}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(pairs "")
  foreach(file IN LISTS files)
    get_filename_component(stem "${file}" NAME_WE)
    file(READ "${file}" contents)
    string(APPEND pairs "{\"${stem}\", R\"embedded(${contents})embedded\"},\n")
  endforeach()
  set(folder "${PROJECT_BINARY_DIR}/embedded/${layer}")
  file(CONFIGURE OUTPUT "${folder}/${name}.inc" CONTENT "@pairs@" @ONLY)
  target_include_directories(unknot_${layer} PRIVATE "${folder}")
endfunction()
