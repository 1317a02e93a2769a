find_package(doctest REQUIRED)

function(unknot_test_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE unknot_reading unknot_analysis unknot_lint unknot_remedy unknot_lab
    unknot_reports unknot_fuzz_targets doctest::doctest nlohmann_json::nlohmann_json)
  # Tests are compiled far more often than they are waited for.
  target_compile_options(${name} PRIVATE -O0 -Wall -Wextra $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  target_compile_definitions(${name} PRIVATE _GLIBCXX_ASSERTIONS DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
endfunction()

set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)

file(GLOB sources CONFIGURE_DEPENDS *.cpp support/*.cpp)
unknot_test_program(unknot_tests ${sources})
target_link_libraries(unknot_tests PRIVATE unknot_app)
add_dependencies(unknot_tests unknot unknot_generate)

# Those that start neither a server nor unknot itself, for scripts/sanitize.
unknot_test_program(unknot_unit_tests EXCLUDE_FROM_ALL advice_test.cpp harm_test.cpp applog_test.cpp binding_test.cpp workload_test.cpp support/logs.cpp envelope_test.cpp innodb_test.cpp
  matching_test.cpp property_test.cpp remedy_test.cpp shortcuts_test.cpp sql_test.cpp story_test.cpp
  support/main.cpp support/random_sql.cpp support/remedies.cpp support/simulation.cpp support/support.cpp)

# One test a suite, so that two can run at once. They find their files from the top folder.
foreach(suite IN ITEMS matching verify plan code mysql reproduce_mysql reproduce fixes_mysql fixes edits harm advice size watch install browser manual safety confirm redaction gate waits formats report lab analyze
    reasoner programs binding workload lock_model lock_model_mysql locks lint sources property shortcuts innodb envelope applog story sql ddl ddl_mysql remedy)
  add_test(NAME ${suite} COMMAND unknot_tests --test-suite=${suite} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${suite} PROPERTIES
    ENVIRONMENT "UNKNOT=$<TARGET_FILE:unknot>"
    FAIL_REGULAR_EXPRESSION "test cases: +0 "
    SKIP_REGULAR_EXPRESSION "SKIPPED: "
    TIMEOUT 900)
endforeach()
