find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_subdirectory(specimens)

# One level below the build folder, as bin/ is, so that the harness's code finds its helpers.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
# Tests spend their time in the product, and compile three times as fast like this.
add_compile_options(-O0)
if(LAYERBENCH_SANITIZE)
  add_compile_definitions(LAYERBENCH_SANITIZED)
endif()

add_library(test_support STATIC)
layerbench_sources(test_support support/paths.cpp support/running_server.cpp)
target_compile_definitions(test_support PRIVATE
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(test_support PUBLIC layerbench_system GTest::gmock_main rapidcheck)
add_dependencies(test_support layerbench-server specimens)

add_executable(threaded_tests loadgen/generator_test.cpp support/counting_new.cpp)
layerbench_sources(threaded_tests servers/*.cpp)
target_link_libraries(threaded_tests PRIVATE test_support)
gtest_discover_tests(threaded_tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
  PROPERTIES LABELS threaded TIMEOUT 120)

add_executable(probe_tests probe/variants/compiled_out_test.cpp release/probe/api.cpp support/counting_new.cpp)
layerbench_sources(probe_tests probe/*.cpp)
target_link_libraries(probe_tests PRIVATE
  layerbench::probe layerbench_sanitizers Boost::headers GTest::gmock_main rapidcheck)
gtest_discover_tests(probe_tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
  PROPERTIES LABELS threaded TIMEOUT 120 ENVIRONMENT RC_PARAMS=seed=1)

add_library(harness_support STATIC)
layerbench_sources(harness_support support/workspace.cpp support/trial.cpp support/saved_results.cpp)
target_link_libraries(harness_support PUBLIC test_support layerbench_commands)
add_dependencies(harness_support layerbench)

add_executable(harness_tests)
layerbench_sources(harness_tests harness/*.cpp loadgen/parse_both_ways.cpp
  loadgen/reply_parser_test.cpp loadgen/histogram_test.cpp loadgen/http1_test.cpp loadgen/scenario_test.cpp
  loadgen/schedule_test.cpp loadgen/http2_test.cpp loadgen/websocket_test.cpp loadgen/tls_test.cpp
  loadgen/content_test.cpp)
find_library(BROTLI_ENCODER brotlienc REQUIRED)
target_link_libraries(harness_tests PRIVATE harness_support ${BROTLI_ENCODER} ${ZSTD} ZLIB::ZLIB)
gtest_discover_tests(harness_tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
  PROPERTIES TIMEOUT 300 ENVIRONMENT RC_PARAMS=seed=1)

add_executable(command_tests)
layerbench_sources(command_tests commands/*.cpp release/*.cpp)
target_link_libraries(command_tests PRIVATE harness_support)
add_dependencies(command_tests runner)

# CTest starts the tests with the highest cost first. Those of the other programs have none.
function(discover_commands filter cost timeout)
  gtest_discover_tests(command_tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 TEST_FILTER ${filter}
    PROPERTIES LABELS commands COST ${cost} TIMEOUT ${timeout} ENVIRONMENT RC_PARAMS=seed=1)
endfunction()
set(longest Bookshop.*:Service.*:GateWithChores.ANoisy*:Installed.*)
set(long Protocols.*:Gate.*:Ladder.Measures*)
# These need an answer within a time limit of the product's, so they run last, when the host is calmest.
set(last Bookshop.ARareRoute*:Compare.EqualServers*:Why.*:Profiling.Why*)
discover_commands(${longest}-${last} 200 600)
discover_commands(${long} 150 300)
discover_commands(*-${longest}:${long}:${last} 100 300)
discover_commands(${last} -1 300)

# The harness, with two more rows in its table of metrics. The linker takes this table and not the library's.
set(table ${PROJECT_SOURCE_DIR}/harness/model/metrics.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table} added_metrics/rows.txt)
file(READ ${table} text)
file(READ added_metrics/rows.txt rows)
string(REPLACE "\n});\n\nconstexpr auto metric_table" "\n${rows}});\n\nconstexpr auto metric_table" text "${text}")
file(CONFIGURE OUTPUT more_metrics.cpp CONTENT "${text}" @ONLY)
add_executable(added_metrics_tests added_metrics/added_metrics_test.cpp ${CMAKE_CURRENT_BINARY_DIR}/more_metrics.cpp)
target_link_libraries(added_metrics_tests PRIVATE layerbench_config layerbench_output GTest::gmock_main)
gtest_discover_tests(added_metrics_tests DISCOVERY_TIMEOUT 60)

# Run by `make fuzz`. Compiled here so that it is checked with the rest.
add_library(fuzz_replies OBJECT loadgen/fuzz_replies.cpp)
add_library(fuzz_frames OBJECT loadgen/fuzz_frames.cpp)
