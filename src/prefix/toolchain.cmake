# For cmake --toolchain. `hipshim prefix` rewrites this file.
set(CMAKE_CXX_COMPILER "${CMAKE_CURRENT_LIST_DIR}/bin/hipcc")
set(HIP_ROOT_DIR "${CMAKE_CURRENT_LIST_DIR}" CACHE PATH "The HIP root, for FindHIP")
if(NOT DEFINED ROCM_PATH)
  set(ROCM_PATH "${CMAKE_CURRENT_LIST_DIR}")
endif()
list(INSERT CMAKE_PREFIX_PATH 0 "${CMAKE_CURRENT_LIST_DIR}")
list(REMOVE_DUPLICATES CMAKE_PREFIX_PATH)

# C++20 under Ninja would scan every source for modules. A project that imports any turns this on.
if(NOT DEFINED CMAKE_CXX_SCAN_FOR_MODULES)
  set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
endif()
