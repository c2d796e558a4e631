// What every CUDA and HIP kernel needs. NVRTC and hipRTC bring no standard headers.
#pragma once

typedef unsigned int u32;
typedef unsigned long long u64;

#define KERNEL extern "C" __global__ void
#define INLINE static __device__ __forceinline__

#if defined(__HIP__) || defined(__HIPCC_RTC__)
#define ON_AMD 1
#else
#define ON_AMD 0
#endif
