# For cmake --toolchain. `hipshim prefix` has written this file.
include("${CMAKE_CURRENT_LIST_DIR}/etc/hipshim.cmake")

# A C++ compiler that the user names stays, and hip-language.cmake leaves the choice to CMake.
get_property(hipshim_value CACHE CMAKE_CXX_COMPILER PROPERTY VALUE)
if(NOT hipshim_value AND NOT HIPSHIM_KEEPS_CXX_COMPILER)
  set(CMAKE_CXX_COMPILER "${HIPSHIM_PREFIX}/bin/hipcc")
endif()
# CMake's trial projects read this file too, with a cache of their own.
if(hipshim_value AND NOT hipshim_value STREQUAL "${HIPSHIM_PREFIX}/bin/hipcc")
  set(HIPSHIM_KEEPS_CXX_COMPILER ON)
endif()
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES HIPSHIM_KEEPS_CXX_COMPILER)

set(HIP_ROOT_DIR "${HIPSHIM_PREFIX}" CACHE PATH "The HIP root, for FindHIP")
list(INSERT CMAKE_PREFIX_PATH 0 "${HIPSHIM_PREFIX}")
list(REMOVE_DUPLICATES CMAKE_PREFIX_PATH)

# A project's default for ROCM_PATH loses to the prefix, but the user's -DROCM_PATH does not.
get_property(hipshim_help CACHE ROCM_PATH PROPERTY HELPSTRING)
if("${hipshim_help}" MATCHES "on the command line")
  set(HIPSHIM_USER_CHOSE_ROCM_PATH ON CACHE INTERNAL "")
endif()
if(NOT HIPSHIM_USER_CHOSE_ROCM_PATH)
  set(ROCM_PATH "${HIPSHIM_PREFIX}" CACHE PATH "The ROCm root" FORCE)
  set(ROCM_PATH "${HIPSHIM_PREFIX}")
endif()

# C++20 under Ninja would scan every source for modules. A project that imports any turns this on.
if(NOT DEFINED CMAKE_CXX_SCAN_FOR_MODULES)
  set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
endif()

# The rest is for enable_language(HIP), which runs clang and not hipcc.
hipshim_read(compiler hipshim_compiler)
if(NOT hipshim_compiler)
  return()
endif()
set(CMAKE_HIP_COMPILER_ROCM_ROOT "${HIPSHIM_PREFIX}")
if(NOT DEFINED CMAKE_HIP_COMPILER AND "$ENV{HIPCXX}" STREQUAL "")
  set(CMAKE_HIP_COMPILER "${hipshim_compiler}")
endif()

# These flags lead clang to the ROCm and the GCC. They replace those of the last configure.
hipshim_read(flags CMAKE_HIP_FLAGS_INIT)
get_property(hipshim_is_cached CACHE CMAKE_HIP_FLAGS PROPERTY VALUE SET)
if(hipshim_is_cached)
  get_property(hipshim_value CACHE CMAKE_HIP_FLAGS PROPERTY VALUE)
  string(REPLACE "${HIPSHIM_LAST_HIP_FLAGS}" "" hipshim_value "${hipshim_value}")
  string(REPLACE "${CMAKE_HIP_FLAGS_INIT}" "" hipshim_value "${hipshim_value}")
  string(STRIP "${hipshim_value}" hipshim_value)
  string(STRIP "${CMAKE_HIP_FLAGS_INIT} ${hipshim_value}" hipshim_value)
  set_property(CACHE CMAKE_HIP_FLAGS PROPERTY VALUE "${hipshim_value}")
endif()
set(HIPSHIM_LAST_HIP_FLAGS "${CMAKE_HIP_FLAGS_INIT}" CACHE INTERNAL "")

# The site's targets are offered only when CMake itself finds that neither the project nor the user
# has named any. An earlier offer would hide the project's own default.
function(hipshim_watch_architectures variable access value file)
  if(access MATCHES "^UNKNOWN" AND file MATCHES "/CMakeDetermineHIPCompiler.cmake$")
    hipshim_offer_targets(${variable})
  endif()
endfunction()
variable_watch(CMAKE_HIP_ARCHITECTURES hipshim_watch_architectures)
