cmake_minimum_required(VERSION 3.24)
project(layerbench VERSION 0.1.0 LANGUAGES CXX)

find_package(Threads REQUIRED)
include(cmake/batches.cmake)

# A project that fetches this one gets layerbench::probe, and needs nothing that the rest does.
if(NOT PROJECT_IS_TOP_LEVEL)
  add_subdirectory(probe)
  return()
endif()

option(LAYERBENCH_TESTS "Build the tests and benchmarks" OFF)
set(LAYERBENCH_SPECIMENS "" CACHE PATH "Another build's specimens folder, to use in place of building them")
set(LAYERBENCH_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON) # For a Boost outside the system's folders.

# The harness finds its helpers and data relative to itself, in this layout.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(LAYERBENCH_HELPER_DIR ${PROJECT_BINARY_DIR}/lib/layerbench)
set(LAYERBENCH_DATA_DIR ${PROJECT_BINARY_DIR}/share/layerbench)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

find_package(Boost 1.81 QUIET CONFIG COMPONENTS json url)
if(NOT Boost_FOUND)
  list(REMOVE_DUPLICATES Boost_CONSIDERED_VERSIONS)
  message(FATAL_ERROR "layerbench needs Boost 1.81 or later, with JSON and URL (found: ${Boost_CONSIDERED_VERSIONS}). "
                      "Run scripts/install-packages build, or point Boost_ROOT at a newer Boost.")
endif()
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(tomlplusplus REQUIRED)
find_library(YAML_CPP yaml-cpp REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_library(NGHTTP2 nghttp2 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(LibArchive REQUIRED)
find_library(BROTLI_DECODER brotlidec REQUIRED)
find_library(ZSTD zstd REQUIRED)
find_path(PROTOZERO protozero/pbf_reader.hpp REQUIRED)
find_library(LIBDW dw REQUIRED)
find_library(LIBELF elf REQUIRED)
find_library(LIBIBERTY iberty REQUIRED)
find_path(LIBIBERTY_HEADERS demangle.h PATH_SUFFIXES libiberty REQUIRED)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict) # GCC 12 reports it falsely for "literal" + std::string at -O3.
endif()

# For everything but the programs that get measured in tests and the code that is loaded into them.
add_library(layerbench_sanitizers INTERFACE)
if(LAYERBENCH_SANITIZE)
  target_compile_options(layerbench_sanitizers INTERFACE
    -fsanitize=${LAYERBENCH_SANITIZE} -fno-sanitize-recover=all -g1 -D_GLIBCXX_ASSERTIONS)
  # A null pointer that is used faults by itself, and checking each one is a fifth of the build.
  target_compile_options(layerbench_sanitizers INTERFACE -fno-sanitize=null)
  # This check opens a pipe, and so reports falsely in a process that has run out of descriptors.
  target_compile_options(layerbench_sanitizers INTERFACE -fno-sanitize=vptr)
  target_link_options(layerbench_sanitizers INTERFACE -fsanitize=${LAYERBENCH_SANITIZE})
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    target_compile_options(layerbench_sanitizers INTERFACE -fno-sanitize=function) # Clang 14 fails on coroutines.
  endif()
  target_link_options(layerbench_sanitizers INTERFACE -no-pie) # Or each test starts by relocating their tables.
  if(LAYERBENCH_SANITIZE STREQUAL "thread")
    # Asio's reference count orders its last release with a fence, which ThreadSanitizer cannot see. With this,
    # Asio counts with Boost's own class, which needs none.
    target_compile_definitions(layerbench_sanitizers INTERFACE
      BOOST_ASIO_DISABLE_STD_ATOMIC $<$<CXX_COMPILER_ID:Clang>:LAYERBENCH_CLANG_TSAN>)
  endif()
endif()

include(cmake/layers.cmake)
add_custom_target(check_layers
  ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${PROJECT_SOURCE_DIR}/cmake/check_layers.cmake
  COMMENT "Checking that no include points up the layers" VERBATIM)
add_subdirectory(base)
add_dependencies(layerbench_base check_layers)
add_subdirectory(probe)
target_link_libraries(layerbench_probe PRIVATE $<BUILD_INTERFACE:layerbench_sanitizers>)
add_subdirectory(probe/shim)
add_subdirectory(loadgen)
add_subdirectory(harness) # Its units are the longest to compile, so they start before the servers'.
add_subdirectory(servers)
include(cmake/package.cmake)

if(LAYERBENCH_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
  if(NOT LAYERBENCH_SANITIZE)
    add_subdirectory(benchmarks)
  endif()
endif()
