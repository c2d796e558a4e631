typedef ulong u64;

#define KERNEL __kernel void
#define INLINE static inline
#define GLOBAL __global
#define THREAD get_global_id(0)
#define THREADS get_global_size(0)

#include "transfers.h"
