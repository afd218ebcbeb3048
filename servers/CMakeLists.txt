# Each connection loop is a unit of its own, so that no rung's code depends on another's.
set(shared main.cpp fleet.cpp shutdown.cpp recording.cpp beast.cpp planted.cpp tls.cpp nghttp2.cpp
  http2_service.cpp)
set(loops connection.cpp echo.cpp preformatted.cpp stock.cpp http2.cpp websocket.cpp)
add_library(layerbench_servers OBJECT
  ${shared} roster.cpp ${loops})
layerbench_batch(layerbench_servers shared ${shared})
layerbench_folders(layerbench_servers app)
# Reading the command line needs little optimization. It comes last, since the linker keeps the first copy
# of a template that several units have.
target_sources(layerbench_servers PRIVATE options.cpp)
set_property(SOURCE options.cpp PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
if(LAYERBENCH_SANITIZE)
  layerbench_batch(layerbench_servers shared ${loops})
endif()
# Line tables change no code, and let `count --sites` name lines in the bundled servers.
target_compile_options(layerbench_servers PRIVATE -g1)
# valgrind before 3.20 gives up on Clang's DWARF 5.
target_compile_options(layerbench_servers PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fdebug-default-version=4>)
target_link_libraries(layerbench_servers PUBLIC
  layerbench::probe Boost::json CLI11::CLI11 OpenSSL::SSL ${NGHTTP2} Threads::Threads layerbench_sanitizers)

add_executable(layerbench-server)
target_link_libraries(layerbench-server PRIVATE layerbench_servers)
set_property(SOURCE options.cpp PROPERTY COMPILE_DEFINITIONS LAYERBENCH_VERSION="${PROJECT_VERSION}")
