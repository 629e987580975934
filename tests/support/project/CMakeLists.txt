# Every kind of target. From 3.28 on, C++20 under Ninja brings in the module scanner.
cmake_minimum_required(VERSION 3.25...4.0)
project(everything C CXX)
find_package(hip REQUIRED)
set(CMAKE_CXX_STANDARD 20)
add_compile_options(-Werror)

add_library(shared SHARED k.cpp)
target_compile_definitions(shared PRIVATE NAME=in_shared main=unused_main)
target_link_libraries(shared PRIVATE hip::device)

add_library(static STATIC callee.cpp plain.c)
target_compile_options(static PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-fgpu-rdc>)
target_link_options(static PUBLIC -fgpu-rdc LINKER:-z,noexecstack)
target_link_libraries(static PUBLIC hip::device)

add_executable(app caller.cpp)
target_link_libraries(app PRIVATE static shared)
