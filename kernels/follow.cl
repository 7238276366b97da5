// Readies the head's candidates in a frame that has only a turn at the search. Each followed box gets a window,
// and keeps the best searched window that shows it again, which stops it from drifting. Of the other searched
// windows, only the `usual` best are kept.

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
    // For now, a searched window's score is the row of the followed one that it shows again, or -1.
    for (int row = item; row < count; row += GROUP) {
        int known = followed - 1;
        while (known >= 0 && !(overlap_of(searched.boxes[row], candidates.boxes[known]) > same_object))
            known--;
        candidates.scores[followed + row] = known;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (item > 0)
        return;

    uint anchored[MOST_FOLLOWED / 32] = {0};
    int kept = followed, unknown = 0;
    for (int row = 0; row < count; row++) {
        const int known = candidates.scores[followed + row];
        if (known >= 0) {
            if (anchored[known / 32] & 1u << known % 32)
                continue;
            anchored[known / 32] |= 1u << known % 32;
        } else if (focus->cycle && unknown++ >= usual && searched.scores[row] <= 0.0f) {
            continue;  // Those above 0 are all kept, as a crowd may come at once.
        }
        candidates.boxes[kept] = searched.boxes[row];
        candidates.scores[kept++] = searched.scores[row];
    }
    candidates.tally->count = kept;
    candidates.tally->overflowed = searches && searched.tally->overflowed;
}
