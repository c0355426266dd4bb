/* TracyOpenGL.hpp: OpenGL zones compile, and are not recorded. */
#ifndef PROFD_TRACY_OPENGL_HPP
#define PROFD_TRACY_OPENGL_HPP

#include "Tracy.hpp"

#define TracyGpuContext
#define TracyGpuCollect
#define TracyGpuNamedZone(...)
#define TracyGpuNamedZoneC(...)
#define TracyGpuZone(...)
#define TracyGpuZoneC(...)
#define TracyGpuZoneTransient(...)
#define TracyGpuNamedZoneS(...)
#define TracyGpuNamedZoneCS(...)
#define TracyGpuZoneS(...)
#define TracyGpuZoneCS(...)
#define TracyGpuZoneTransientS(...)
#define TracyGpuContextName(...)

namespace tracy {
class GpuCtxScope {
  public:
    template <typename... Any> explicit GpuCtxScope(const Any &...) {}
};
} // namespace tracy

#endif
