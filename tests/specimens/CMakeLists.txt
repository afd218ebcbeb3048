# Servers with planted faults and costs. They get measured, so they are built as a user's would be,
# whatever the preset.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/specimens)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/specimens)
add_custom_target(specimens)

function(add_specimen name source)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "COMPILE;LINK")
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -O3 -g1 ${arg_COMPILE})
  target_link_libraries(${name} PRIVATE Threads::Threads ${arg_LINK})
  add_dependencies(specimens ${name})
endfunction()

add_specimen(faulty faulty.cpp)
add_specimen(costly costly.cpp)
add_specimen(costly-debug costly.cpp COMPILE -O0 -g)
add_specimen(costly-asan costly.cpp COMPILE -fsanitize=address LINK -fsanitize=address)
add_specimen(costly-static costly.cpp LINK -static)
add_specimen(costly-stripped costly.cpp LINK -s)

# Beast's own example, compiled where the distribution put it.
file(GLOB example_folders /usr/share/doc/libboost*-doc/examples/libs/beast/example/http/server/async)
find_file(BEAST_EXAMPLE http_server_async.cpp PATHS ${example_folders} NO_DEFAULT_PATH)
if(NOT BEAST_EXAMPLE)
  message(FATAL_ERROR "The tests need Beast's http_server_async.cpp. Run scripts/install-packages test, "
                      "or set BEAST_EXAMPLE to its path.")
endif()
add_specimen(http_server_async ${BEAST_EXAMPLE} COMPILE -w -DNDEBUG LINK Boost::headers)
