/* TracyCUDA.hpp: CUDA zones compile, and are not recorded. */
#ifndef PROFD_TRACY_CUDA_HPP
#define PROFD_TRACY_CUDA_HPP

#include "Tracy.hpp"

#define TracyCUDAContext(...) nullptr
#define TracyCUDAContextDestroy(...)
#define TracyCUDAContextName(...)
#define TracyCUDAStartProfiling(...)
#define TracyCUDAStopProfiling(...)
#define TracyCUDACollect(...)

namespace tracy {
class CUDACtx;
}

using TracyCUDACtx = tracy::CUDACtx *;

#endif
