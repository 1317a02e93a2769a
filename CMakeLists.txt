cmake_minimum_required(VERSION 3.25)
project(unknot VERSION 0.2.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE -O2)

option(UNKNOT_WERROR "Treat compiler warnings as errors" OFF)
option(UNKNOT_TESTS "Build the tests" OFF)
option(UNKNOT_UNITY "Compile each layer as one file, which is quickest from scratch" ON)
set(UNKNOT_SANITIZE "" CACHE STRING "The sanitizers to build with: address,undefined or thread")
option(UNKNOT_FUZZ "Build the libFuzzer program too; it takes clang and UNKNOT_SANITIZE" OFF)

# Most of a source file's time goes on the standard headers and their templates.
set(CMAKE_UNITY_BUILD ${UNKNOT_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(UNKNOT_SANITIZE)
  add_compile_options(-fsanitize=${UNKNOT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${UNKNOT_SANITIZE})
endif()
if(UNKNOT_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let every clone share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${CCACHE}")
endif()

add_library(unknot_warnings INTERFACE)
target_compile_options(unknot_warnings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${UNKNOT_WERROR}>:-Werror>)
target_compile_definitions(unknot_warnings INTERFACE _GLIBCXX_ASSERTIONS)
# That warning is about headers, and GCC takes the parts of a unity build for those.
target_compile_options(unknot_warnings INTERFACE
  $<$<AND:$<BOOL:${UNKNOT_UNITY}>,$<CXX_COMPILER_ID:GNU>>:-Wno-subobject-linkage>)

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

unknot_layer(model src/model)
unknot_layer(io src/io LIBS system::archive system::lz4 ZLIB::ZLIB)
unknot_layer(sql src/sql USES model LIBS system::utf8proc)
unknot_layer(locking src/locking USES model sql)
unknot_layer(parsers parsers USES model io sql LIBS system::pcre2 nlohmann_json::nlohmann_json)
unknot_layer(reading src/reading USES model io parsers LIBS Threads::Threads)
unknot_layer(workload src/workload USES model sql locking)
unknot_layer(cycle src/cycle USES model sql locking)
unknot_layer(story src/story USES cycle)
unknot_layer(redaction src/redaction USES story)
unknot_layer(linking src/linking USES cycle workload)
unknot_layer(waits src/waits USES linking story)
unknot_layer(locating src/locating USES model io sql LIBS system::pugixml)
unknot_layer(analysis src/analysis USES waits redaction locating)
unknot_layer(lint src/lint USES workload)
unknot_layer(remedy src/remedy USES model sql locking workload)
unknot_layer(planning src/planning USES remedy)
unknot_layer(lab src/lab USES model sql LIBS system::mysql system::hiredis Threads::Threads)
unknot_layer(reports reports USES model LIBS nlohmann_json::nlohmann_json system::utf8proc)
unknot_layer(app src/app USES reading analysis lint remedy planning lab reports LIBS system::cctz Threads::Threads)

unknot_layer(cli src/cli USES app LIBS CLI11::CLI11)

# These run for each line or each deadlock. A whole layer in one file soon meets GCC's limits on inlining.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  foreach(layer IN ITEMS model sql parsers reading cycle analysis)
    target_compile_options(unknot_${layer} PRIVATE --param=inline-unit-growth=150
      --param=early-inlining-insns=30 --param=max-inline-insns-auto=40 --param=large-function-growth=300
      -fno-plt -fno-tree-slp-vectorize)
  endforeach()
endif()

# These take little of a run. More would only make the first build longer.
foreach(layer IN ITEMS lab reports app cli)
  target_compile_options(unknot_${layer} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

unknot_embed(parsers builtin_formats "parsers/formats/*.format")
unknot_embed(reports assets "reports/html/assets/*")
unknot_embed(app pages "docs/explain/*.md")

add_executable(unknot src/main.cpp)
target_compile_definitions(unknot_app PUBLIC UNKNOT_VERSION="${PROJECT_VERSION}")
target_link_libraries(unknot PRIVATE unknot_cli unknot_warnings)
if(NOT UNKNOT_SANITIZE)
  # A log is millions of small strings. With glibc's allocator it takes a third longer.
  # src/main.cpp has its settings.
  target_link_libraries(unknot PRIVATE system::jemalloc)
endif()

include(cmake/Install.cmake)

add_executable(unknot_generate EXCLUDE_FROM_ALL bench/generate.cpp)
target_link_libraries(unknot_generate PRIVATE unknot_io unknot_model unknot_warnings)

add_library(unknot_fuzz_targets STATIC EXCLUDE_FROM_ALL fuzz/targets.cpp)
target_include_directories(unknot_fuzz_targets PUBLIC fuzz)
target_link_libraries(unknot_fuzz_targets PRIVATE unknot_reading unknot_analysis unknot_lint unknot_remedy unknot_reports unknot_warnings)
add_executable(unknot_fuzz EXCLUDE_FROM_ALL fuzz/entry.cpp)
target_link_libraries(unknot_fuzz PRIVATE unknot_fuzz_targets -fsanitize=fuzzer)

if(UNKNOT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
