// Independent chains of multiply-adds and nothing else: the device's arithmetic peak.

#include "vectors.h"

KERNEL void multiply_adds(__global floatv *results)
{
    const float factor = 1.0f - 1e-7f * get_global_id(0);
    floatv chains[CHAINS], total = 0.0f;
#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++)
        chains[chain] = results[0] * 0.0f + (float)chain;
#pragma unroll 8
    for (int round = 0; round < ROUNDS; round++)
#pragma unroll
        for (int chain = 0; chain < CHAINS; chain++)
            chains[chain] = chains[chain] * factor + factor;
#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++)
        total += chains[chain];
    results[1 + get_global_id(0)] = total;
}
