add_library(layerbench_servers OBJECT
  main.cpp options.cpp fleet.cpp roster.cpp shutdown.cpp recording.cpp connection.cpp
  echo.cpp preformatted.cpp beast.cpp stock.cpp planted.cpp
  app/app.cpp app/router.cpp app/middleware.cpp app/replies.cpp app/orders.cpp app/order_store.cpp)
# Line tables change no code, and let `count --sites` name lines in the bundled servers.
target_compile_options(layerbench_servers PRIVATE -g1)
target_link_libraries(layerbench_servers PUBLIC
  Boost::json CLI11::CLI11 Threads::Threads layerbench_sanitizers)

add_executable(layerbench-server)
target_link_libraries(layerbench-server PRIVATE layerbench_servers)
