find_package(doctest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp support/*.cpp)
add_executable(unknot_tests ${sources})
add_dependencies(unknot_tests unknot unknot_generate)
target_include_directories(unknot_tests PRIVATE .)
target_link_libraries(unknot_tests PRIVATE unknot_app doctest::doctest nlohmann_json::nlohmann_json)
# Tests are compiled far more often than they are waited for.
target_compile_options(unknot_tests PRIVATE -O0 -Wall -Wextra)
target_compile_definitions(unknot_tests PRIVATE _GLIBCXX_ASSERTIONS DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# One test a suite, so that two can run at once. They find their files from the top folder.
foreach(suite IN ITEMS verify mysql safety lab analyze innodb envelope applog matching story sql remedy)
  add_test(NAME ${suite} COMMAND unknot_tests --test-suite=${suite} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${suite} PROPERTIES
    ENVIRONMENT "UNKNOT=$<TARGET_FILE:unknot>"
    FAIL_REGULAR_EXPRESSION "test cases: +0 "
    SKIP_REGULAR_EXPRESSION "SKIPPED: "
    TIMEOUT 900)
endforeach()
