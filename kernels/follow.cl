// Readies the head's candidates in a frame that has only a turn at the search. Those that show a followed object
// again are dropped, so that the few which are kept go to newcomers. Then a window is added for each followed box.

#include "box_list.h"
#include "focus_tiles.h"

// The window that holds a box best. `object` is where an object lies in a window of size `window`, in fractions.
static float4 window_round(__global const float *followed, float2 window, float4 object)
{
    const float4 box = vload4(0, followed);
    const float2 nominal = window * object.zw, shares = nominal * nominal / dot(nominal, nominal);
    const float2 size = window * exp(dot(shares, log(box.zw / nominal)));
    const float2 start = box.xy + 0.5f * box.zw - size * (object.xy + 0.5f * object.zw);
    return (float4)(start, start + size);
}

static bool overlap_above(float4 one, float4 other, float limit)
{
    const float2 sides = max(min(one.zw, other.zw) - max(one.xy, other.xy), 0.0f);
    const float common = sides.x * sides.y;
    return common > limit * ((one.z - one.x) * (one.w - one.y) + (other.z - other.x) * (other.w - other.y) - common);
}

// One group a frame. `searched` is best first. Without a turn, it is copied as it is.
KERNEL __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void add_followed(BOX_LIST_PARAMETERS(searched), BOX_LIST_PARAMETERS(candidates), __global const Focus *foci,
                  float2 window, float4 object, float same_object, int usual)
{
    const int frame = get_global_id(1), item = get_local_id(0);
    const BoxList searched = BOX_LIST(searched, frame), candidates = BOX_LIST(candidates, frame);
    __global const Focus *focus = foci + frame;
    const bool searches = !focus->cycle || focus->where_changed || focus->everywhere;  // If not, the list is old.
    const int followed = focus->followed_count, count = searches ? searched.tally->count : 0;
    for (int row = item; row < followed; row += GROUP) {
        candidates.boxes[row] = window_round(focus->followed[row], window, object);
        candidates.scores[row] = focus->followed[row][4];
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    for (int row = item; row < count; row += GROUP) {
        bool known = false;
        for (int other = 0; other < followed && !known; other++)
            known = overlap_above(searched.boxes[row], candidates.boxes[other], same_object);
        candidates.boxes[followed + row] = known ? (float4)0.0f : searched.boxes[row];
        candidates.scores[followed + row] = searched.scores[row];
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (item > 0)
        return;

    // Windows that score above 0 are all kept, as a crowd may come at once.
    int kept = focus->cycle ? followed : count;
    for (int row = followed; focus->cycle && row < followed + count; row++) {
        const float4 box = candidates.boxes[row];
        if (box.z > box.x && (kept < followed + usual || candidates.scores[row] > 0.0f)) {
            candidates.boxes[kept] = box;
            candidates.scores[kept++] = candidates.scores[row];
        }
    }
    candidates.tally->count = kept;
    candidates.tally->overflowed = searches && searched.tally->overflowed;
}
