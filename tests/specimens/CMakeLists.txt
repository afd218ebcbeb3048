# Servers with planted faults and costs. They get measured, so they are built as a user's would be,
# whatever the preset.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/specimens)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/specimens)
add_custom_target(specimens)
if(LAYERBENCH_SPECIMENS)
  file(CREATE_LINK ${LAYERBENCH_SPECIMENS} ${PROJECT_BINARY_DIR}/specimens SYMBOLIC)
  return()
endif()

function(add_specimen name source)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "COMPILE;LINK")
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -O3 -g1 ${arg_COMPILE})
  target_link_libraries(${name} PRIVATE Threads::Threads ${arg_LINK})
  add_dependencies(specimens ${name})
endfunction()

add_specimen(faulty faulty.cpp)
add_specimen(ailing ailing.cpp)
add_specimen(touchy touchy.cpp COMPILE -O2 LINK ZLIB::ZLIB)
add_specimen(catalogue catalogue.cpp COMPILE -O1 LINK ZLIB::ZLIB)
add_library(costly_object OBJECT costly.cpp)
target_compile_options(costly_object PRIVATE -O3 -g1)
set(costly $<TARGET_OBJECTS:costly_object>)
add_specimen(costly ${costly})
add_specimen(costly-debug costly.cpp COMPILE -O0 -g)
add_specimen(costly-asan costly.cpp COMPILE -fsanitize=address LINK -fsanitize=address)
add_specimen(costly-static ${costly} LINK -static)
add_specimen(costly-stripped ${costly} LINK -s)

add_library(chores_object OBJECT chores.cpp)
target_compile_options(chores_object PRIVATE -O2 -g1)
set(chores $<TARGET_OBJECTS:chores_object>)
add_specimen(chores ${chores})
add_specimen(chores-static ${chores} LINK -static)
add_specimen(chores-static-cpp ${chores} LINK -static-libstdc++)
add_specimen(chores-own-new "${chores};own_new.cpp" LINK -static-libstdc++)
add_specimen(chores-own-new-stripped "${chores};own_new.cpp" LINK -static-libstdc++ -s)

find_package(SQLite3 REQUIRED)
add_specimen(notes notes.cpp COMPILE -O2 LINK SQLite::SQLite3)
find_library(PISTACHE pistache REQUIRED)
add_specimen(bookshop bookshop.cpp COMPILE -O2 LINK ${PISTACHE} SQLite::SQLite3)
add_specimen(store ${PROJECT_SOURCE_DIR}/examples/store.cpp COMPILE -O2 LINK ${PISTACHE} SQLite::SQLite3)
set(rungs ${PROJECT_SOURCE_DIR}/examples/rungs)
add_specimen(shelf ${rungs}/shelf.cpp COMPILE -O1 LINK ${PISTACHE} SQLite::SQLite3 OpenSSL::Crypto)
add_specimen(bare-pistache ${rungs}/pistache.cpp COMPILE -O1 LINK ${PISTACHE})
add_specimen(waiting waiting.cpp COMPILE -O2)
add_specimen(causes causes.cpp COMPILE -O2)
add_library(plant MODULE plant.cpp)
target_compile_options(plant PRIVATE -O2 -g1)
add_library(kernel_apart MODULE kernel_apart.cpp)
target_compile_options(kernel_apart PRIVATE -U_FORTIFY_SOURCE)
add_library(throttling MODULE throttling.cpp)
target_compile_options(throttling PRIVATE -U_FORTIFY_SOURCE)
add_dependencies(specimens plant kernel_apart throttling)
find_library(URING uring REQUIRED)
add_specimen(ringed ringed.cpp COMPILE -O1 LINK ${URING})

# Beast's own example, compiled where the distribution put it.
file(GLOB example_folders /usr/share/doc/libboost*-doc/examples/libs/beast/example/http/server/async)
find_file(BEAST_EXAMPLE http_server_async.cpp PATHS ${example_folders} NO_DEFAULT_PATH)
if(NOT BEAST_EXAMPLE)
  message(FATAL_ERROR "The tests need Beast's http_server_async.cpp. Run scripts/install-packages test, "
                      "or set BEAST_EXAMPLE to its path.")
endif()
add_specimen(http_server_async ${BEAST_EXAMPLE} COMPILE -w -DNDEBUG LINK Boost::headers)

get_filename_component(beast_examples ${BEAST_EXAMPLE}/../../../.. ABSOLUTE)
add_specimen(http_server_async_ssl ${beast_examples}/http/server/async-ssl/http_server_async_ssl.cpp
  COMPILE -O1 -g0 -w -DNDEBUG -I${beast_examples}/.. LINK Boost::headers OpenSSL::SSL)
add_specimen(websocket_server_async ${beast_examples}/websocket/server/async/websocket_server_async.cpp
  COMPILE -O1 -g0 -w -DNDEBUG LINK Boost::headers)

# Asking pkg-config about gRPC takes a quarter of a minute, so the linker follows the library's own list.
find_library(GRPC_CPP grpc++ REQUIRED)
add_specimen(greeter greeter.cpp COMPILE -O1 LINK -Wl,--copy-dt-needed-entries ${GRPC_CPP})

add_specimen(costly-own-malloc "${costly};own_malloc.cpp")

add_library(allocator_library SHARED allocator_library.cpp)
target_compile_options(allocator_library PRIVATE -O0 -fno-builtin)
add_specimen(allocator allocator.cpp COMPILE -O0 LINK allocator_library ${CMAKE_DL_LIBS})

find_package(PostgreSQL REQUIRED)
add_specimen(shop shop.cpp COMPILE -O1 LINK PostgreSQL::PostgreSQL Boost::headers)

# The bundled servers, with one allocation added to the connection loop of `beast` and `app`.
if(NOT LAYERBENCH_SANITIZE)
  set(loop ${PROJECT_SOURCE_DIR}/servers/connection.cpp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${loop})
  file(READ ${loop} text)
  string(REPLACE "parser_.emplace();" "parser_.emplace(); { void* volatile p = std::malloc(8); std::free(p); }"
         text "${text}")
  file(CONFIGURE OUTPUT allocating_connection.cpp CONTENT "${text}" @ONLY)
  add_specimen(layerbench-server-allocating ${CMAKE_CURRENT_BINARY_DIR}/allocating_connection.cpp
               COMPILE -O1 LINK layerbench::probe Boost::json OpenSSL::SSL ${NGHTTP2})
  target_sources(layerbench-server-allocating PRIVATE
    "$<FILTER:$<TARGET_OBJECTS:layerbench_servers>,EXCLUDE,/connection\\.cpp>")
endif()
