add_library(layerbench_servers OBJECT)
layerbench_sources(layerbench_servers *.cpp app/*.cpp)
# Each connection loop is a unit of its own, so that no rung's code depends on another's.
set_source_files_properties(connection.cpp echo.cpp epoll.cpp preformatted.cpp stock.cpp http2.cpp websocket.cpp roster.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Line tables change no code, and let `count --sites` name lines in the bundled servers.
target_compile_options(layerbench_servers PRIVATE -g1)
# valgrind before 3.20 gives up on Clang's DWARF 5.
target_compile_options(layerbench_servers PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fdebug-default-version=4>)
target_link_libraries(layerbench_servers PUBLIC
  layerbench::probe Boost::json CLI11::CLI11 OpenSSL::SSL ${NGHTTP2} Threads::Threads layerbench_sanitizers)

add_executable(layerbench-server)
target_link_libraries(layerbench-server PRIVATE layerbench_servers)
set_property(SOURCE options.cpp PROPERTY COMPILE_DEFINITIONS LAYERBENCH_VERSION="${PROJECT_VERSION}")
