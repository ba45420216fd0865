/* Holds a version of a publisher's table against the table that a subscriber really has. */
#ifndef CDCSCOPE_DIFF_SCHEMA_JUDGE_H
#define CDCSCOPE_DIFF_SCHEMA_JUDGE_H

#include "diff/schema_report.h"

/* `own` is the subscriber's table or type of that name, or NULL. It leaves `has_reached` false. */
Judgement schema_judge(const Relation *version, const Relation *own, bool is_subscribed);

#endif
