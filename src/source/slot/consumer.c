#include "source/slot/consumer.h"

enum {
    BRIEF_MS = 5000,
    LONGEST_RETRY_MS = 30000
};

/* A failing consumer holds the slot too briefly to be seen, but it leaves traces. */
static bool came_and_went(const ConsumerTrack *track, const SlotInfo *slot, int64_t now_ms)
{
    if (track->holder_pid)
        return slot->holder_pid != track->holder_pid && track->arrived_at &&
               now_ms - track->arrived_at < BRIEF_MS;
    return !slot->holder_pid && (slot->decoded > track->decoded || slot->idle_s < track->idle_s);
}

ConsumerActivity consumer_track(ConsumerTrack *track, const SlotInfo *slot, int64_t now_ms)
{
    if (track->has_looked && came_and_went(track, slot, now_ms))
        track->failed_at = now_ms;
    if (track->has_looked && slot->holder_pid != track->holder_pid)
        track->arrived_at = now_ms;
    bool has_stayed = slot->holder_pid && now_ms - track->arrived_at >= BRIEF_MS;
    if (slot->confirmed != track->confirmed || has_stayed ||
        now_ms - track->failed_at > LONGEST_RETRY_MS)
        track->failed_at = 0;
    if (slot->confirmed != track->confirmed)
        track->arrived_at = 0;
    *track = (ConsumerTrack){true,
                             slot->holder_pid,
                             slot->decoded,
                             slot->idle_s,
                             slot->confirmed,
                             track->arrived_at,
                             track->failed_at};
    if (track->failed_at)
        return CONSUMER_FAILING;
    return slot->holder_pid ? CONSUMER_CONNECTED : CONSUMER_ABSENT;
}
