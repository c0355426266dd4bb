/* answers.h: the questions, a file for each. */
#pragma once

#include "query/question.h"

extern const struct question_kind question_runs;
extern const struct question_kind question_processes;
extern const struct question_kind question_query;
extern const struct question_kind question_tree;
extern const struct question_kind question_memory;
extern const struct question_kind question_locks;
extern const struct question_kind question_frames;
extern const struct question_kind question_plots;
extern const struct question_kind question_messages;
extern const struct question_kind question_fibers;
extern const struct question_kind question_flows;
extern const struct question_kind question_mistakes;
extern const struct question_kind question_postmortem;
extern const struct question_kind question_sql;
extern const struct question_kind question_samples;
extern const struct question_kind question_explain;
extern const struct question_kind question_calls;
extern const struct question_kind question_call;
extern const struct question_kind question_misses;
