// Anything else that was picked on the timeline: a wait for a lock, a message, a sample, a loss.
import {Answer, Cell, rowOf} from '../../common/answer';
import {Child, element} from '../../common/dom';
import {durationText, timeText, visibleText} from '../../common/units';
import {Table} from '../../common/table';
import {Item} from '../state';
import {Viewer} from '../viewer';
import {ask, hiding, ns, rowsOf} from './ask';
import {inProcess} from './calls';
import {describe} from './item_kinds';
import {Panel, section, sideBySide} from './panel';
import {callOf, goTo, nearest, originOf, selectedItem, slackOf} from './places';
import {facts, lines, stackList} from './widgets';

const OPEN_ZONES = 100;
/** Their times come from the drawing. Those of the other kinds are exact. */
const ROUNDED_KINDS = ['events', 'samples', 'gaps'];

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

/** A span counts as a call of the thread that ends it, where it need not have been before. */
function withoutSpans(answer: Answer): Answer {
    return {...answer, rows: answer.rows.filter((_, at) => rowOf(answer, at).kind !== 'span')};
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
                at: ns((start + end) / 2), sort: 'earliest', top: OPEN_ZONES,
            };
        },
        activate: row => goTo(viewer, callOf(viewer, row)),
        adapt: answer => hiding(withoutSpans(answer), 'thread_label', 'self_ns', 'value', 'text'),
    }).element);

    const loader = panel.loader(sideBySide(section('This one', own), found, zones), {
        input: () => selectedItem(viewer),
        fetch: async (item, signal) => {
            const [start, end] = timesOf(item);
            const slack = ROUNDED_KINDS.includes(item.kind) ? slackOf(viewer) : 0;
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
                element('b', {}, description.title),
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
