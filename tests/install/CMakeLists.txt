# How a CMake project uses an installed quern.
cmake_minimum_required(VERSION 3.13)
project(uses_quern C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(QUERN REQUIRED IMPORTED_TARGET quern)

add_executable(train_arrays ../../examples/train_arrays.c)
target_link_libraries(train_arrays PRIVATE PkgConfig::QUERN)
