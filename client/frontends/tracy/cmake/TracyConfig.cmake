# Answers find_package(Tracy) with profd, when Tracy_DIR names this folder.
if(NOT TARGET Tracy::TracyClient)
  include("${CMAKE_CURRENT_LIST_DIR}/profd-tracy.cmake")
  add_library(Tracy::TracyClient INTERFACE IMPORTED)
  set_target_properties(Tracy::TracyClient PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${PROFD_TRACY_INCLUDES}"
    INTERFACE_COMPILE_DEFINITIONS "${PROFD_TRACY_DEFINITIONS}"
    INTERFACE_LINK_LIBRARIES "${PROFD_TRACY_LIBRARIES}")
endif()
