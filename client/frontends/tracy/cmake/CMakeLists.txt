# Stands in for Tracy's source tree, under FetchContent, CPM or add_subdirectory().
cmake_minimum_required(VERSION 3.13...3.25)
option(TRACY_ENABLE "Record Tracy's macros with profd" ON)
include("${CMAKE_CURRENT_LIST_DIR}/profd-tracy.cmake")

# A compiled target, since projects set private flags on it and install it. It is written in a
# language that the parent has already enabled.
set(source "${CMAKE_CURRENT_BINARY_DIR}/TracyClient.c")
if(NOT CMAKE_C_COMPILER_LOADED)
  string(APPEND source pp)
endif()
file(GENERATE OUTPUT "${source}" CONTENT "typedef int profd_tracy_stand_in;\n")
add_library(TracyClient STATIC "${source}")
add_library(Tracy::TracyClient ALIAS TracyClient)
set_target_properties(TracyClient PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(TracyClient SYSTEM PUBLIC "$<BUILD_INTERFACE:${PROFD_TRACY_INCLUDES}>")
target_compile_definitions(TracyClient PUBLIC ${PROFD_TRACY_DEFINITIONS})
target_link_libraries(TracyClient PUBLIC ${PROFD_TRACY_LIBRARIES})

# A parent that exports its own targets needs this one in an export set. Nothing is installed unless
# the component is asked for, so that no file can pass for the real Tracy's.
install(TARGETS TracyClient EXPORT TracyConfig
  ARCHIVE DESTINATION lib/profd/tracy-export COMPONENT profd-tracy EXCLUDE_FROM_ALL)
install(EXPORT TracyConfig NAMESPACE Tracy:: FILE TracyTargets.cmake
  DESTINATION lib/profd/tracy-export COMPONENT profd-tracy EXCLUDE_FROM_ALL)
