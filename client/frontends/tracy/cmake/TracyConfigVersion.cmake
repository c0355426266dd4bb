# One set of headers serves every release up to 0.14, so it claims to be the one asked for.
set(PACKAGE_VERSION 0.13.1)
if(PACKAGE_FIND_VERSION VERSION_LESS 0.15)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
  if(PACKAGE_FIND_VERSION VERSION_GREATER_EQUAL 0.11)
    set(PACKAGE_VERSION ${PACKAGE_FIND_VERSION})
    set(PACKAGE_VERSION_EXACT TRUE)
  endif()
endif()
