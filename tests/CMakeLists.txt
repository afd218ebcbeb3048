find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_subdirectory(specimens)

# One level below the build folder, as bin/ is, so that the harness's code finds its helpers.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
# Tests spend their time in the product, and compile three times as fast like this.
add_compile_options(-O0)

add_library(test_support STATIC support/paths.cpp support/running_server.cpp)
target_compile_definitions(test_support PRIVATE
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(test_support PUBLIC layerbench_system GTest::gmock_main rapidcheck)
add_dependencies(test_support layerbench-server faulty)

add_executable(threaded_tests loadgen/generator_test.cpp support/counting_new.cpp)
layerbench_folders(threaded_tests servers)
target_link_libraries(threaded_tests PRIVATE test_support)
gtest_discover_tests(threaded_tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
  PROPERTIES LABELS threaded TIMEOUT 120)

add_executable(probe_tests probe/variants/compiled_out_test.cpp support/counting_new.cpp)
layerbench_folders(probe_tests probe)
target_link_libraries(probe_tests PRIVATE
  layerbench::probe layerbench_sanitizers Boost::headers GTest::gmock_main rapidcheck)
gtest_discover_tests(probe_tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
  PROPERTIES LABELS threaded TIMEOUT 120 ENVIRONMENT RC_PARAMS=seed=1)

set(others support/workspace.cpp support/trial.cpp 
  loadgen/reply_parser_test.cpp loadgen/parse_both_ways.cpp loadgen/histogram_test.cpp loadgen/http1_test.cpp)
add_executable(harness_tests ${others})
layerbench_batch(harness_tests others ${others})
layerbench_folders(harness_tests harness commands)
target_link_libraries(harness_tests PRIVATE test_support layerbench_harness Boost::json)
add_dependencies(harness_tests layerbench specimens runner)
gtest_discover_tests(harness_tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
  PROPERTIES TIMEOUT 300 ENVIRONMENT RC_PARAMS=seed=1)

# Run by `make fuzz`. Compiled here so that it is checked with the rest.
add_library(fuzz_replies OBJECT loadgen/fuzz_replies.cpp)
