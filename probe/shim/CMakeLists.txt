# Loaded into other people's programs, so it needs only the C library and is never sanitized.
add_library(layerbench-allocations MODULE accounts.cpp malloc.cpp new.cpp exec.cpp)
target_compile_options(layerbench-allocations PRIVATE
  -O2 -fno-exceptions -fno-rtti -fno-builtin -fno-threadsafe-statics -fasynchronous-unwind-tables
  -ftls-model=initial-exec)
target_link_options(layerbench-allocations PRIVATE -static-libgcc LINKER:--as-needed LINKER:-z,now)
target_link_libraries(layerbench-allocations PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(layerbench-allocations PROPERTIES
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${LAYERBENCH_HELPER_DIR})
