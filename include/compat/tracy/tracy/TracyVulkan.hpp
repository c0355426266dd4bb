/* TracyVulkan.hpp: Vulkan zones compile, and are not recorded. */
#ifndef PROFD_TRACY_VULKAN_HPP
#define PROFD_TRACY_VULKAN_HPP

#include "Tracy.hpp"

#define TracyVkContext(...) nullptr
#define TracyVkContextCalibrated(...) nullptr
#define TracyVkContextHostCalibrated(...) nullptr
#define TracyVkNamedZone(...)
#define TracyVkNamedZoneC(...)
#define TracyVkZone(...)
#define TracyVkZoneC(...)
#define TracyVkZoneTransient(...)
#define TracyVkNamedZoneS(...)
#define TracyVkNamedZoneCS(...)
#define TracyVkZoneS(...)
#define TracyVkZoneCS(...)
#define TracyVkZoneTransientS(...)
#define TracyVkContextName(...)
#define TracyVkDestroy(...)
#define TracyVkCollect(...)
#define TracyVkCollectHost(...)

namespace tracy {
class VkCtx;
class VkCtxScope {
  public:
    template <typename... Any> explicit VkCtxScope(const Any &...) {}
};
} // namespace tracy

using TracyVkCtx = tracy::VkCtx *;

#endif
