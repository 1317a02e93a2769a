# unknot_layer(NAME DIR [USES layer...] [LIBS library...] [HOT pattern...])
#
# One library per layer. A layer's headers are reachable only through a link that its own target
# exports, so an #include against the arrows in docs/architecture.md does not compile.
#
# HOT has patterns for the files that run for each line or each deadlock. They are compiled apart,
# with far more inlining: that makes them a tenth faster, and takes too long for all the rest.
function(unknot_layer name dir)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "USES;LIBS;HOT")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${dir}/*.cpp")
  set(hot_sources "")
  foreach(path IN LISTS arg_HOT)
    file(GLOB_RECURSE found CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${dir}/${path}")
    list(APPEND hot_sources ${found})
    list(REMOVE_ITEM sources ${found})
  endforeach()
  add_library(unknot_${name} STATIC ${sources})

  set(include_root "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${include_root}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${dir}" "${include_root}/${name}" SYMBOLIC)
  target_include_directories(unknot_${name} PUBLIC "${include_root}")

  list(TRANSFORM arg_USES PREPEND unknot_)
  target_link_libraries(unknot_${name} PUBLIC ${arg_USES} fmt::fmt PRIVATE ${arg_LIBS} unknot_warnings)
  if(NOT hot_sources)
    return()
  endif()

  add_library(unknot_${name}_hot OBJECT ${hot_sources})
  target_sources(unknot_${name} PRIVATE $<TARGET_OBJECTS:unknot_${name}_hot>)
  target_include_directories(unknot_${name}_hot PRIVATE "${include_root}" "${PROJECT_BINARY_DIR}/embedded/${name}")
  target_link_libraries(unknot_${name}_hot PRIVATE ${arg_USES} fmt::fmt ${arg_LIBS} unknot_warnings)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_compile_options(unknot_${name}_hot PRIVATE
      --param=inline-unit-growth=150 --param=early-inlining-insns=30
      --param=max-inline-insns-auto=40 --param=large-function-growth=300)
  endif()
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
