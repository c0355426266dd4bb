/* answers.h: the questions, a file for each. */
#pragma once

#include "query/question.h"

extern const struct question_kind question_runs;
extern const struct question_kind question_processes;
extern const struct question_kind question_query;
extern const struct question_kind question_tree;
extern const struct question_kind question_memory;
extern const struct question_kind question_locks;
extern const struct question_kind question_sql;
