# The allocation shim alone, for scripts/dist to build with another compiler.
cmake_minimum_required(VERSION 3.24)
project(layerbench_shim LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
include_directories(../..)
add_subdirectory(../../probe/shim shim)
