// The ranking of zones and functions. Beside it, one zone's histogram, whose bars lead to its calls.
import {Row} from '../../common/answer';
import {button, element} from '../../common/dom';
import {DurationRange, histogramFigure} from '../../common/histogram';
import {durationText} from '../../common/units';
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
    ['self', 'self time'], ['total', 'total time'], ['count', 'calls'], ['p50', 'median'],
    ['p99', '99th percentile'], ['max', 'longest call'], ['self_cpu', 'self time on a CPU'],
];
const GROUPINGS: Choices = [['zone', 'zone'], ['thread', 'thread'], ['process', 'process']];

/** The options that make the ranking show this zone's calls. */
export function zoneOptions(name: string): Record<string, string> {
    return {zone: name, bar: ''};
}

/** The options that make the ranking show the calls in one bar of the zone's histogram. */
export function barOptions(name: string, bar: DurationRange): Record<string, string> {
    return {zone: name, bar: `${bar.least}_${bar.most}`};
}

export function rankingPanel(viewer: Viewer): Panel {
    const panel = new ScopedPanel(viewer, 'ranking');
    let rows: Row[] = [];
    // It stays while its row does, so that a running program's ranking does not change it.
    let firstTraced: string | undefined;
    const zone = (): string | undefined => panel.option('zone') ?? firstTraced;
    const isSampled = (): boolean => rows.find(row => row.name === zone())?.source === 'sampled';
    const bar = (): DurationRange | null => {
        const [least, most] = (panel.option('bar') ?? '').split('_').map(Number);
        return least <= most ? {least, most} : null;
    };

    const ranking = panel.table({
        label: 'Ranking',
        question: () => panel.question('query',
            {sort: panel.chosen('sort', SORTS), by: panel.chosen('by', GROUPINGS), top: RANKED_ROWS}),
        activate: row => viewer.setOptions(zoneOptions(String(row.name))),
        adapt: answer => {
            rows = rowsOf(answer);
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
        show: (data, options) => {
            const name = String(options.zone);
            replaceKeepingFocus(figure,
                histogramFigure(name, data, chosen => viewer.setOptions(barOptions(name, chosen))));
        },
        idle: () => isSampled() ? `${zone()} was sampled, and not traced, so it has no single ` +
            'calls. The flame graph shows where it ran.' : '',
    });

    const calls = panel.table({
        label: 'Calls',
        question: () => {
            const chosen = bar();
            return zone() && !isSampled() ? panel.question('calls', chosen ? {
                zone: zone(), over: ns(chosen.least), under: ns(chosen.most + 1), sort: 'earliest',
                top: EARLIEST_CALLS,
            } : {zone: zone(), top: LONGEST_CALLS}) : null;
        },
        activate: row => goTo(viewer, callOf(viewer, row)),
        adapt: answer => hiding({...answer, notes: answer.notes.filter(note =>
            note.inexact || note.code === 'empty' || note.code === 'short_zones' ||
            (note.code === 'more_rows' && bar()))}, 'name'),
    });

    const heading = element('h3');
    const longest = button('Show the longest', () => viewer.setOptions({bar: ''}), {class: 'link'});
    const details = section(null, histogram.element, heading, calls.element);
    panel.watch(() => [zone(), isSampled(), bar()] as const, ([name, sampled, chosen]) => {
        details.hidden = !name;
        heading.hidden = sampled;
        heading.replaceChildren(...chosen
            ? [`Calls of ${durationText(chosen.least)} to ${durationText(chosen.most)}`, longest]
            : ['The longest calls']);
    });
    panel.toolbar.append(panel.select('sort', 'Rank by', () => SORTS),
        panel.select('by', 'A row for each', () => GROUPINGS));
    panel.body.append(section(null, ranking.element), details);
    return panel;
}
