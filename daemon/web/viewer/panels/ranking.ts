// The ranking of zones and functions, and one zone's histogram, whose bars lead to its calls.
import {Note, Row} from '../../common/answer';
import {button, element} from '../../common/dom';
import {DurationRange, histogramFigure} from '../../common/histogram';
import {noteElements} from '../../common/table';
import {durationText} from '../../common/units';
import {conditionFor} from '../conditions';
import {Viewer} from '../viewer';
import {askHistogram, hiding, ns, rowsOf} from './ask';
import {Choices, Panel, section} from './panel';
import {callOf, goTo} from './places';
import {ScopedPanel} from './scope';
import {replaceKeepingFocus} from './widgets';

const RANKED_ROWS = 500;
/** Each of the longest calls may cost the decoding of a window. The earliest come together. */
const LONGEST_CALLS = 10;
const EARLIEST_CALLS = 200;
const SORTS: Choices = [
    ['', 'automatic'], ['self', 'self time'], ['total', 'total time'], ['count', 'calls'],
    ['p50', 'median'], ['p99', '99th percentile'], ['max', 'longest call'],
    ['self_cpu', 'self time on a CPU'],
];
const GROUPINGS: Choices = [
    ['zone', 'zone'], ['thread', 'thread'], ['process', 'process'], ['attr:', 'attribute'],
    ['text', 'text'],
];

/** Opens the ranking, with the zone's longest calls or else those in one bar of its histogram. */
export function showZone(viewer: Viewer, zone: string, bar?: DurationRange,
    more: Record<string, string> = {}): void {
    const chosen = {zone, bar: bar ? `${bar.least}_${bar.most}` : ''};
    viewer.update({panel: 'ranking', options: {...viewer.state.options, ...chosen, ...more}});
}

export function rankingPanel(viewer: Viewer): Panel {
    const panel = new ScopedPanel(viewer, 'ranking');
    let rows: Row[] = [];
    let notes: Note[] = [];
    const isNewWarning = (note: Note): boolean =>
        note.inexact && !notes.some(({text}) => text === note.text);
    // It stays while its row does, so that a running program's ranking does not change it.
    let firstTraced: string | undefined;
    const zone = (): string | undefined => panel.option('zone') ?? firstTraced;
    const isSampled = (): boolean => rows.find(row => row.name === zone())?.source === 'sampled';
    // Single calls come from events. Until a zone is chosen, only summaries are read.
    const listsCalls = (): boolean => !!panel.option('zone') && !isSampled();
    const bar = (): DurationRange | null => {
        const [least, most] = (panel.option('bar') ?? '').split('_').map(Number);
        return least <= most ? {least, most} : null;
    };

    const grouping = (): string | undefined => panel.chosen('by', GROUPINGS);
    const key = (): string => grouping() === 'text' ? 'text' : panel.option('key') ?? '';
    // A value's row narrows all the panels to that value.
    const showValue = (row: Row): void => showZone(viewer, String(row.name), undefined, {
        by: '', where: `${panel.option('where') ?? ''} ${conditionFor(key(), row.value)}`.trim(),
    });

    const ranking = panel.table({
        label: 'Ranking',
        question: () => panel.question('query', {
            sort: panel.chosen('sort', SORTS) || undefined, top: RANKED_ROWS,
            by: grouping() === 'attr:' ? `attr:${key()}` : grouping(),
        }),
        activate: row => 'value' in row ? showValue(row) : showZone(viewer, String(row.name)),
        adapt: answer => {
            [rows, notes] = [rowsOf(answer), answer.notes];
            const traced = rows.filter(row => row.count).map(row => String(row.name));
            firstTraced = traced.find(name => name === firstTraced) ?? traced[0];
            panel.sync();
            return answer;
        },
        idle: panel.idle,
    });

    const figure = element('div');
    const histogram = panel.loader(figure, {
        input: () => {
            const scope = panel.scope();
            return scope && zone() && !isSampled() ? {...scope, zone: zone()} : null;
        },
        fetch: askHistogram,
        show: ({graph, table}, options) => {
            const name = String(options.zone);
            replaceKeepingFocus(figure,
                histogramFigure(name, graph, chosen => showZone(viewer, name, chosen)),
                ...noteElements(table.notes.filter(isNewWarning)));
        },
        idle: () => isSampled() ? `${zone()} was sampled, and not traced, so it has no single ` +
            'calls. The flame graph shows where it ran.' : '',
    });

    const calls = panel.table({
        label: 'Calls',
        question: () => {
            const chosen = bar();
            return listsCalls() ? panel.question('calls', chosen ? {
                zone: zone(), over: ns(chosen.least), under: ns(chosen.most + 1), sort: 'earliest',
                top: EARLIEST_CALLS,
            } : {zone: zone(), top: LONGEST_CALLS}) : null;
        },
        activate: row => goTo(viewer, callOf(viewer, row)),
        adapt: answer => hiding({...answer, notes: answer.notes.filter(note =>
            isNewWarning(note) || note.code === 'empty' || note.code === 'short_zones' ||
            (note.code === 'more_rows' && bar()))}, 'name', 'self_ns', 'process', 'text', 'value'),
        idle: () => isSampled() ? '' : 'Choose a zone, or a bar, to list its calls.',
    });

    const heading = element('h3');
    const longest = button('Show the longest', () => viewer.setOptions({bar: ''}), {class: 'link'});
    const details = section(null, histogram.element, heading, calls.element);
    panel.watch(() => [zone(), listsCalls(), bar()] as const, ([name, isListed, chosen]) => {
        details.hidden = !name;
        heading.hidden = !isListed;
        heading.replaceChildren(...chosen
            ? ['Calls', element('span', {class: 'aside'},
                `of ${durationText(chosen.least)} to ${durationText(chosen.most)}`), longest]
            : ['The longest calls']);
    });
    const keyField = panel.input('key', 'Key', 'such as route');
    panel.watch(grouping, chosen => keyField.hidden = chosen !== 'attr:');
    panel.toolbar.append(panel.select('sort', 'Rank by', () => SORTS),
        panel.select('by', 'A row for each', () => GROUPINGS), keyField);
    panel.body.append(section(null, ranking.element), details);
    return panel;
}
