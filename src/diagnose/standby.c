#include "diagnose/standby.h"

void standby_explain(const SlotInfo *slot, Finding *finding)
{
    if (slot->awaited_standbys)
        report_add(&finding->evidence, TONE_TEXT,
                   "synchronized_standby_slots names %s, to which no standby is connected. The "
                   "consumer is not to blame.",
                   slot->awaited_standbys);
    else
        report_add(
            &finding->evidence, TONE_TEXT,
            "A standby in synchronized_standby_slots is behind. The consumer is not to blame.");
    finding_add_fix(
        finding, NULL,
        "Start the standby, or let it catch up. If it is gone for good, take its slot out of "
        "synchronized_standby_slots and reload the configuration.");
}
