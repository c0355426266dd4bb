// Anything else that was picked on the timeline: a wait for a lock, a message, a sample, a loss.
import {Answer, Cell, rowOf} from '../../common/answer';
import {Child, element} from '../../common/dom';
import {durationText, timeText, visibleText} from '../../common/units';
import {Table} from '../../common/table';
import {CPU_PREEMPTED, FLOW_STEP, GapRow, LOCK_WAIT, SEVERITIES} from '../details';
import {Item} from '../state';
import {Viewer} from '../viewer';
import {ask, hiding, ns, Question, rowsOf} from './ask';
import {inProcess} from './calls';
import {Panel, section, sideBySide} from './panel';
import {callOf, goTo, nearest, originOf, selectedItem, slackOf} from './places';
import {facts, lines, stackList} from './widgets';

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

/** Gives the columns of SQL the headings and the units that other answers have. */
function worded(answer: Answer): Answer {
    const columns = answer.columns.map(column => column.title !== column.key ? column : {
        ...column,
        title: column.key.replace(/_ns$/, '').toUpperCase(),
        unit: /^(time|start|end)_ns$/.test(column.key) ? 'time_ns'
            : column.key.endsWith('_ns') ? 'duration_ns'
                : column.key === 'count' ? 'count' : column.unit,
    });
    return {...answer, columns};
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

function describeInstant({detail}: Item): Description {
    if (detail < SEVERITIES.length) {
        // A crash is drawn as a fatal message is.
        const question = sql('SELECT time_ns, severity, text, stack FROM messages UNION ALL ' +
            'SELECT time_ns, \'crash\', name || ifnull(\': \' || reason, \'\'), stack ' +
            'FROM crashes');
        return {title: 'Message', heading: 'At that moment', question};
    }
    if (detail === FLOW_STEP) {
        const question = sql('SELECT time_ns, name, step, id, zone FROM flows');
        return {title: 'Step of a flow', heading: 'Steps', question};
    }
    const question = {question: 'postmortem', since: undefined, last: 3};
    return {title: 'Event', heading: 'The thread at that moment', question};
}

function describe(item: Item, start: number, end: number): Description {
    const zone = item.name || undefined;
    switch (item.kind) {
    case 'gaps':
        return describeGap(item, start, end);
    case 'events':
        return describeInstant(item);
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
            question: sql('SELECT time_ns, name, module, zone, cpu_ns, stack FROM samples')};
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

function stackOf(frames: Cell | undefined): Child {
    return !!frames && stackList(String(frames));
}

export function itemPanel(viewer: Viewer): Panel {
    const panel = new Panel(viewer, 'item');
    const trackOf = (item: Item) => viewer.process(item.process)?.tracks
        .find(({kind, key}) => kind === item.kind && key === item.key);
    const timesOf = ({process, start, end}: Item): number[] =>
        [start, end].map(time => Math.round(time - originOf(viewer, process)));

    const title = element('h2');
    const own = element('div', {class: 'scrolls'});
    const heading = element('span');
    const table = new Table({label: 'Details'});
    const found = section(heading, table.element);
    const zones = section('Zones that were open', panel.table({
        label: 'Zones that were open',
        question: () => {
            const item = selectedItem(viewer);
            const thread = item && trackOf(item)?.tid;
            if (!item || !thread)
                return null;
            const [start, end] = timesOf(item);
            return {
                question: 'calls', ...inProcess(viewer, item.process), thread,
                at: ns((start + end) / 2), sort: 'earliest', top: ROWS,
            };
        },
        activate: row => goTo(viewer, callOf(viewer, row)),
        adapt: answer => hiding(answer, 'thread_label', 'self_ns', 'value', 'text'),
    }).element);

    const loader = panel.loader(sideBySide(section('This one', own), found, zones), {
        input: () => selectedItem(viewer),
        fetch: async (item, signal) => {
            const [start, end] = timesOf(item);
            // Figures are clipped to the range, so only an instant's range is widened.
            const slack = start === end || item.kind === 'gaps' ? slackOf(viewer) : 0;
            const {question} = describe(item, start - slack, end + slack);
            return question && ask({
                ...inProcess(viewer, item.process), thread: trackOf(item)?.tid || undefined,
                since: ns(start - slack), until: ns(end + slack), ...question,
            }, signal);
        },
        show: (answer, item) => {
            const [start, end] = timesOf(item);
            const description = describe(item, start, end);
            const rows = answer ? rowsOf(answer) : [];
            const instants = start === end ? rows.filter(own => 'time_ns' in own) : [];
            const row = nearest(instants, own => Number(own.time_ns) - start);
            const {tid, name} = trackOf(item) ?? {};
            // The tracks that come from the kernel have the kernel's name for the thread.
            const thread = viewer.process(item.process)?.tracks
                .find(track => track.kind === 'zones' && track.tid === tid)?.name ?? name;
            title.replaceChildren(
                element('b', {}, row?.severity === 'crash' ? 'Crash' : description.title),
                element('span', {class: 'aside'}, visibleText(item.name)));
            own.replaceChildren(facts(
                ['Text', item.kind === 'events' && !!row?.text && lines(String(row.text))],
                ['Severity', row?.severity ? String(row.severity) : null],
                [end > start ? 'Started' : 'Time', timeText(Number(row?.time_ns ?? start))],
                ['Lasted', end > start && durationText(end - start)],
                ['Thread', !!tid && `${visibleText(thread ?? '')} (${tid})`],
                ['Stack', stackOf(row?.stack ?? rows.find(each => each.wait_ns)?.frames)],
                ['Holder', stackOf(rows.find(each => each.blocking_ns)?.frames)]),
            element('p', {class: 'hint'}, description.advice));
            heading.textContent = description.heading ?? '';
            found.hidden = !answer;
            zones.hidden = !tid;
            if (answer)
                table.show(description.adapt?.(answer) ?? hiding(worded(answer), 'stack'));
        },
    });
    panel.toolbar.append(title);
    panel.body.append(loader.element);
    return panel;
}
