// A hit is one number that sorts as hits rank: by score, and then the earlier window first.

#include "best_first.h"

typedef ulong Hit;

static Hit hit_of(float score, int window)
{
    return ~sort_key(demerit(score), window);
}
