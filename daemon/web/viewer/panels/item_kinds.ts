// What the engine is asked about each kind of item that has no panel of its own.
import {Answer, rowOf} from '../../common/answer';
import {CPU_PREEMPTED, CRASH, FLOW_STEP, GapRow, LOCK_WAIT, SEVERITIES} from '../details';
import {Item} from '../state';
import {hiding, Question} from './ask';

const ROWS = 100;

interface Description {
    title: string;
    /** What is asked about the item's thread and time, and a heading for the answer. */
    heading?: string;
    question?: Question;
    /** What the table shows of the answer. */
    adapt?: (answer: Answer) => Answer;
    advice?: string;
}

function sql(statement: string): Question {
    return {question: 'sql', sql: `${statement} LIMIT ${ROWS}`};
}

/** Zoomed out, a pixel may hold more events than are listed. */
function nearestFirst(statement: string, time: number): Question {
    return sql(`SELECT * FROM (${statement}) ORDER BY abs(time_ns - ${Math.round(time)})`);
}

/** Keeps the locks' rows whose `key` is not 0, and the columns of `shown`. */
function lockRows(key: string, none: string, ...shown: string[]): Description['adapt'] {
    return answer => {
        const rows = answer.rows.filter((_, index) => rowOf(answer, index)[key]);
        const notes = answer.notes.filter(note => note.inexact || note.code === 'deadlock');
        if (rows.length === 0)
            notes.push({code: 'empty', text: none, inexact: false});
        const hidden = answer.columns.map(column => column.key)
            .filter(each => each !== key && !shown.includes(each));
        return hiding({...answer, rows, notes}, ...hidden);
    };
}

function describeGap(item: Item, start: number, end: number): Description {
    if (item.row === GapRow.Trimmed) {
        return {
            title: 'Trimmed time',
            advice: 'Retention has deleted the events of this time. profctl pin protects a run.',
        };
    }
    return {
        title: 'Lost events',
        heading: 'What was lost',
        question: sql('SELECT kind, count, tid, start_ns, end_ns FROM losses WHERE process_key = ' +
            `${item.process} AND end_ns >= ${start} AND start_ns <= ${end}`),
        advice: 'The program wrote events faster than they were stored, so figures for this time ' +
            'are too low.',
    };
}

function describeInstant({detail}: Item, time: number): Description {
    if (detail < SEVERITIES.length) {
        const question = nearestFirst('SELECT time_ns, severity, text, stack FROM messages ' +
            `WHERE severity = '${SEVERITIES[detail]}'`, time);
        return {title: 'Message', heading: 'At that moment', question};
    }
    if (detail === CRASH) {
        const question = nearestFirst('SELECT time_ns, name, reason, stack FROM crashes', time);
        return {title: 'Crash', heading: 'At that moment', question};
    }
    if (detail === FLOW_STEP) {
        const question = nearestFirst('SELECT time_ns, name, step, id, zone FROM flows', time);
        return {title: 'Step of a flow', heading: 'Steps', question};
    }
    const question = {question: 'postmortem', since: undefined, last: 3};
    return {title: 'Event', heading: 'The thread at that moment', question};
}

export function describe(item: Item, start: number, end: number): Description {
    const zone = item.name || undefined;
    const middle = (start + end) / 2;
    switch (item.kind) {
    case 'gaps':
        return describeGap(item, start, end);
    case 'events':
        return describeInstant(item, middle);
    case 'locks':
        return item.detail & LOCK_WAIT
            ? {title: 'Wait for a lock', heading: 'Who held it',
                question: {question: 'locks', by: 'stack', zone},
                adapt: lockRows('blocking_ns', 'No other thread held it.',
                    'path_label', 'holder_thread', 'place')}
            : {title: 'Hold of a lock', heading: 'Who waited for it',
                question: {question: 'locks', by: 'thread', zone, thread: undefined},
                adapt: lockRows('contended', 'No thread waited for it.',
                    'wait_ns', 'thread_label')};
    case 'samples':
        return {title: 'Sample', heading: 'Samples',
            question: nearestFirst('SELECT time_ns, name, module, zone, cpu_ns, stack FROM samples',
                middle)};
    case 'cpu':
        return item.detail === CPU_PREEMPTED
            ? {title: 'Preempted', heading: 'Context switches',
                question: sql('SELECT time_ns, state, cpu FROM context_switches')}
            : {title: 'Slept or blocked', heading: 'Where it blocked',
                question: {question: 'tree', blocked: 'true', callers: 'true', top: ROWS},
                adapt: answer => hiding(answer, 'count', 'self_ns', 'source')};
    case 'fiber_runs':
        return {title: 'Turn of a fiber', heading: 'Fibers',
            question: {question: 'fibers', by: 'fiber'}};
    case 'memory':
        return {title: 'Memory', heading: 'Allocated by then, and not freed',
            question: {question: 'memory', by: 'path', zone, since: undefined, top: ROWS}};
    default:
        return {title: 'Plot', heading: 'Values',
            question: {question: 'plots', by: 'value', zone, top: ROWS}};
    }
}
