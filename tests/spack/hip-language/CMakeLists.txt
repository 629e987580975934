cmake_minimum_required(VERSION 3.21)
project(saxpy CXX HIP)
add_executable(saxpy ../../../examples/saxpy.cpp)
set_source_files_properties(../../../examples/saxpy.cpp PROPERTIES LANGUAGE HIP)
