# Brings this prefix's settings into a CMake project. `hipshim prefix` has written this file.
get_filename_component(HIPSHIM_PREFIX "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)

# The settings are read at each configure, so an edit of hipshim.toml counts too.
function(hipshim_read name result)
  execute_process(COMMAND "${HIPSHIM_PREFIX}/bin/hipshim" cmake-value ${name}
    OUTPUT_VARIABLE value ERROR_VARIABLE error RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "${HIPSHIM_PREFIX}/bin/hipshim cannot read the prefix's settings (${status}):\n${error}")
  endif()
  set(${result} "${value}" PARENT_SCOPE)
endfunction()
hipshim_read(targets HIPSHIM_TARGETS)

# Gives a cache variable the site's targets, and notes that it is to follow them.
function(hipshim_offer_targets variable)
  if(HIPSHIM_TARGETS)
    set(${variable} "${HIPSHIM_TARGETS}" CACHE STRING "The GPUs to build for" FORCE)
    set(HIPSHIM_OFFERED_${variable} "${HIPSHIM_TARGETS}" CACHE INTERNAL "")
  endif()
endfunction()

# A variable follows the site's targets until someone gives it another value.
foreach(hipshim_variable CMAKE_HIP_ARCHITECTURES GPU_TARGETS GPU_BUILD_TARGETS)
  if(HIPSHIM_TARGETS AND HIPSHIM_OFFERED_${hipshim_variable})
    get_property(hipshim_value CACHE ${hipshim_variable} PROPERTY VALUE)
    if("${hipshim_value}" STREQUAL "${HIPSHIM_OFFERED_${hipshim_variable}}")
      set_property(CACHE ${hipshim_variable} PROPERTY VALUE "${HIPSHIM_TARGETS}")
      set(HIPSHIM_OFFERED_${hipshim_variable} "${HIPSHIM_TARGETS}" CACHE INTERNAL "")
    endif()
  endif()
endforeach()

# For find_package(hip), which would take this machine's GPU or a list of its own.
function(hipshim_before_hip_package)
  if(NOT DEFINED GPU_TARGETS AND NOT DEFINED AMDGPU_TARGETS)
    hipshim_offer_targets(GPU_TARGETS)
    hipshim_offer_targets(GPU_BUILD_TARGETS)
  elseif(HIPSHIM_OFFERED_GPU_BUILD_TARGETS)
    # The package reads this copy, and would never bring it up to date.
    set_property(CACHE GPU_BUILD_TARGETS PROPERTY VALUE "${GPU_TARGETS}")
  endif()
endfunction()

# For enable_language(HIP). Without the toolchain file, CMake has already chosen by now. If it had
# only clang's default to go by, the site's targets replace that.
macro(hipshim_before_hip_lang_package)
  get_property(hipshim_help CACHE CMAKE_HIP_ARCHITECTURES PROPERTY HELPSTRING)
  string(FIND "${CMAKE_HIP_COMPILER_PRODUCED_OUTPUT}" " -target-cpu ${CMAKE_HIP_ARCHITECTURES} " hipshim_place)
  if("${hipshim_help}" STREQUAL "HIP architectures" AND NOT hipshim_place EQUAL -1)
    hipshim_offer_targets(CMAKE_HIP_ARCHITECTURES)
  endif()
  if(NOT DEFINED CMAKE_HIP_COMPILER_LAUNCHER AND NOT DEFINED ENV{CMAKE_HIP_COMPILER_LAUNCHER})
    hipshim_read(launches hipshim_value)
    if(hipshim_value)
      set(CMAKE_HIP_COMPILER_LAUNCHER "${HIPSHIM_PREFIX}/bin/hipshim" launch)
    endif()
  endif()
  # Whatever launches the compiles must also check an incremental link. Most versions of CMake have no launcher for HIP's links.
  hipshim_read(launches-links hipshim_value)
  if(hipshim_value OR CMAKE_HIP_COMPILER_LAUNCHER MATCHES "hipshim;launch$")
    foreach(hipshim_rule LINK_EXECUTABLE CREATE_SHARED_LIBRARY CREATE_SHARED_MODULE)
      if(CMAKE_HIP_${hipshim_rule} MATCHES "^<CMAKE_HIP_COMPILER>")
        set(CMAKE_HIP_${hipshim_rule} "\"${HIPSHIM_PREFIX}/bin/hipshim\" launch ${CMAKE_HIP_${hipshim_rule}}")
      endif()
    endforeach()
  endif()
endmacro()

# A changed setting changes this macro, and so every command that it could affect.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  hipshim_read(files hipshim_value)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${hipshim_value})
  hipshim_read(stamp hipshim_value)
  set_property(DIRECTORY APPEND PROPERTY COMPILE_DEFINITIONS "HIPSHIM_SETTINGS_${hipshim_value}")
endif()
