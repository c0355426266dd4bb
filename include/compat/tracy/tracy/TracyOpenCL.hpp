/* TracyOpenCL.hpp: OpenCL zones compile, and are not recorded. */
#ifndef PROFD_TRACY_OPENCL_HPP
#define PROFD_TRACY_OPENCL_HPP

#include "Tracy.hpp"

#define TracyCLContext(...) nullptr
#define TracyCLNamedZone(...)
#define TracyCLNamedZoneC(...)
#define TracyCLZone(...)
#define TracyCLZoneC(...)
#define TracyCLZoneTransient(...)
#define TracyCLNamedZoneS(...)
#define TracyCLNamedZoneCS(...)
#define TracyCLZoneS(...)
#define TracyCLZoneCS(...)
#define TracyCLZoneTransientS(...)
#define TracyCLContextName(...)
#define TracyCLDestroy(...)
#define TracyCLCollect(...)
#define TracyCLNamedZoneSetEvent(...)
#define TracyCLZoneSetEvent(...)

namespace tracy {
class OpenCLCtx;
class OpenCLCtxScope {
  public:
    template <typename... Any> explicit OpenCLCtxScope(const Any &...) {}
};
} // namespace tracy

using TracyCLCtx = tracy::OpenCLCtx *;

#endif
