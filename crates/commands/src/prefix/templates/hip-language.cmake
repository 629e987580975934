# For cmake --toolchain, in a project that uses CMake's HIP language and keeps its C++ compiler.
# `hipshim prefix` has written this file.
set(HIPSHIM_KEEPS_CXX_COMPILER ON)
include("${CMAKE_CURRENT_LIST_DIR}/toolchain.cmake")
