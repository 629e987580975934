# Builds this project with clang, as hipcc did. `hipshim migrate` has written this file. Use it so:
#   cmake -B NEW_DIRECTORY --toolchain THIS_FILE
# After an edit, check it so:
#   hipshim migrate compile_commands.json --verify -o THIS_FILE
if(CMAKE_VERSION VERSION_LESS 3.19)
  message(FATAL_ERROR "${CMAKE_CURRENT_LIST_FILE} needs CMake 3.19 or later")
endif()

# CMake reads this file more than once, so each reading starts afresh.
foreach(hipcc_list IN LISTS HIPCC_LISTS)
  unset(${hipcc_list})
endforeach()
set(HIPCC_LISTS)
function(hipcc_add list words)
  set(${list} "${${list}}${words}\n" PARENT_SCOPE)
  if(NOT DEFINED ${list})
    set(HIPCC_LISTS ${HIPCC_LISTS} ${list} PARENT_SCOPE)
  endif()
endfunction()
@RECIPE@

# The rest of this file is the same for every project.

# The flags go into response files, where they keep their quoting and CMake cannot merge them.
function(hipcc_response_file list result)
  set(${result} "" PARENT_SCOPE)
  if(DEFINED ${list})
    string(MD5 hash "${${list}}")
    set(file "${CMAKE_BINARY_DIR}/CMakeFiles/${list}-${hash}.rsp")
    file(WRITE "${file}" "${${list}}")
    set(${result} " \"@${file}\"" PARENT_SCOPE)
  endif()
endfunction()

# Puts flags directly after the compiler and at the end of one of CMake's commands, as hipcc did.
function(hipcc_extend rule language stage)
  if(DEFINED ${rule} AND NOT "${${rule}}" MATCHES "/HIPCC_${stage}_")
    hipcc_response_file(HIPCC_${stage}_FLAGS first)
    hipcc_response_file(HIPCC_${stage}_LAST_FLAGS last)
    string(REPLACE "<CMAKE_${language}_COMPILER>" "<CMAKE_${language}_COMPILER>${first}" command "${${rule}}")
    set(${rule} "${command}${last}" PARENT_SCOPE)
  endif()
endfunction()

function(hipcc_directories directory result)
  set(all "${directory}")
  get_property(children DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    hipcc_directories("${child}" below)
    list(APPEND all ${below})
  endforeach()
  set(${result} "${all}" PARENT_SCOPE)
endfunction()

# Lists the project's own static libraries that a target links, directly or through others.
function(hipcc_static_libraries target result)
  get_property(pending TARGET ${target} PROPERTY LINK_LIBRARIES)
  set(seen)
  set(found)
  while(NOT "${pending}" STREQUAL "")
    list(POP_FRONT pending library)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" library "${library}")
    list(FIND seen "${library}" place)
    if(TARGET "${library}" AND place EQUAL -1)
      list(APPEND seen "${library}")
      get_property(type TARGET ${library} PROPERTY TYPE)
      get_property(is_imported TARGET ${library} PROPERTY IMPORTED)
      if("${type}" STREQUAL "STATIC_LIBRARY" AND NOT is_imported)
        list(APPEND found ${library})
      endif()
      get_property(further TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
      list(APPEND pending ${further})
    endif()
  endwhile()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

# This clang finds no GPU code in a static library, so a link also gets the objects that have any.
function(hipcc_link_rdc_objects directory)
  separate_arguments(objects UNIX_COMMAND "${HIPCC_RDC_OBJECTS}")
  list(TRANSFORM objects REPLACE "[^A-Za-z0-9_/-]" ".")
  # For Ninja, CMake spells some objects as l.dir/./a.cpp.o.
  list(TRANSFORM objects REPLACE "/" "/[./]*")
  list(JOIN objects "|" pattern)
  get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(type TARGET ${target} PROPERTY TYPE)
    if("${type}" MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
      hipcc_static_libraries(${target} libraries)
      # They go after the target's own objects, as with hipcc, so that initialisers run in the same order.
      list(TRANSFORM libraries PREPEND "$<FILTER:$<TARGET_OBJECTS:")
      list(TRANSFORM libraries APPEND ">,INCLUDE,(${pattern})$>")
      get_property(linked TARGET ${target} PROPERTY LINK_LIBRARIES)
      set_property(TARGET ${target} PROPERTY LINK_LIBRARIES ${libraries} ${linked})
    endif()
  endforeach()
endfunction()

function(hipcc_finish)
  hipcc_directories("${CMAKE_SOURCE_DIR}" directories)
  foreach(number @EXTRA_SETS@)
    hipcc_response_file(HIPCC_EXTRA_${number}_FLAGS flags)
    separate_arguments(sources UNIX_COMMAND "${HIPCC_EXTRA_${number}_SOURCES}")
    # A relative path is that of a source which the build generates.
    list(TRANSFORM sources PREPEND "${CMAKE_BINARY_DIR}/" REGEX "^[^/]")
    set_property(SOURCE ${sources} DIRECTORY ${directories} APPEND_STRING PROPERTY COMPILE_FLAGS "${flags}")
  endforeach()
  if(DEFINED HIPCC_RDC_OBJECTS)
    foreach(directory IN LISTS directories)
      hipcc_link_rdc_objects("${directory}")
    endforeach()
  endif()
endfunction()

# The commands exist only once project() has run, so this file asks to be read again then.
if(NOT "${CMAKE_PROJECT_INCLUDE}" STREQUAL "${CMAKE_CURRENT_LIST_FILE}")
  set(hipcc_users_includes "${CMAKE_PROJECT_INCLUDE}")
endif()
set(CMAKE_PROJECT_INCLUDE "${CMAKE_CURRENT_LIST_FILE}")
foreach(hipcc_language C CXX)
  if(DEFINED HIPCC_${hipcc_language}_COMPILER)
    separate_arguments(CMAKE_${hipcc_language}_COMPILER UNIX_COMMAND "${HIPCC_${hipcc_language}_COMPILER}")
    hipcc_extend(CMAKE_${hipcc_language}_COMPILE_OBJECT ${hipcc_language} ${hipcc_language})
    foreach(hipcc_rule LINK_EXECUTABLE CREATE_SHARED_LIBRARY CREATE_SHARED_MODULE)
      hipcc_extend(CMAKE_${hipcc_language}_${hipcc_rule} ${hipcc_language} LINK)
    endforeach()
  endif()
endforeach()
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CANCEL_CALL hipcc)
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" ID hipcc CALL hipcc_finish)

# The scanner for C++20 modules would not get these flags.
if(NOT DEFINED CMAKE_CXX_SCAN_FOR_MODULES)
  set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
endif()

# The user's own CMAKE_PROJECT_INCLUDE runs after each project() too, but not while CMake reads the toolchain.
if(CMAKE_SYSTEM_LOADED)
  foreach(hipcc_include IN LISTS hipcc_users_includes)
    include("${hipcc_include}")
  endforeach()
endif()
