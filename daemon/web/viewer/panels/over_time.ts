// One zone's rate and percentiles, period by period. A period leads to its range of the timeline.
import {Answer, Row} from '../../common/answer';
import {Chart, Part, roundValues} from '../../common/chart';
import {element} from '../../common/dom';
import {noteElements} from '../../common/table';
import {countText, dateText, durationText, timeText, valueText, visibleText}
    from '../../common/units';
import {Viewer} from '../viewer';
import {ask, hiding, ns, numberAt, rowsOf} from './ask';
import {Choices, Panel, section} from './panel';
import {ScopedPanel} from './scope';
import {replaceKeepingFocus} from './widgets';

const SECOND = 1e9;
const MOST_PERIODS = 120;
/** Fewer calls than this in a period would make its rate and percentiles jump about. */
const LEAST_CALLS = 4;
const RANKED_ROWS = 100;
const LENGTHS = [
    ...[1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9].flatMap(power => [power, 2 * power, 5 * power]),
    ...[10, 30, 60, 120, 300, 600, 1800, 3600, 10800, 21600, 86400].map(each => each * SECOND),
];
const RANKING_COLUMNS = ['label', 'count', 'p99_ns'];

interface Period extends Part {
    row: Row;
}

/** The lengths that cut `span` into a few periods or more, and not into too many to draw. */
function lengthChoices(span: number): Choices {
    const text = (length: number): string => length >= 3600 * SECOND
        ? `${length / 3600 / SECOND} h`
        : length >= 60 * SECOND ? `${length / 60 / SECOND} min`
            : durationText(length).replace(/\.0+ /, ' ');
    return [['', 'automatic'], ...LENGTHS
        .filter(length => span / length >= 2 && span / length <= 10 * MOST_PERIODS)
        .map((length): Choices[0] => [`${length}`, text(length)])];
}

function usualLength(span: number, calls: number): number {
    const periods = Math.min(Math.max(calls / LEAST_CALLS, 2), MOST_PERIODS);
    return LENGTHS.find(length => span / length <= periods) ?? LENGTHS[LENGTHS.length - 1];
}

function describe({row}: Period): string[] {
    const ranks = ['p50', 'p99', 'max'].filter(rank => row[`${rank}_ns`] !== null)
        .map(rank => `${rank} ${durationText(Number(row[`${rank}_ns`]))}`);
    return [
        `${dateText(Number(row.start_unix_ns))}, at ${timeText(Number(row.start_ns))}`,
        `${countText(Number(row.count), 'call')} in ${durationText(Number(row.duration_ns))}`,
        ranks.join(' · '),
        row.estimated ? 'estimated from summaries' : '',
    ].filter(line => line);
}

/** `layers` has the key and the class of each row of bars, the tallest first. */
function chartOf(label: string, periods: Period[], unit: string, layers: [string, string][],
    activate: (period: Period) => void): Chart {
    const chart = new Chart(label);
    const high = Math.max(...periods.map(({row}) => numberAt(row, layers[0][0]) ?? 0)) || 1;
    const yOf = (value: number): number => 1 - 0.94 * value / high;
    for (const value of roundValues(0, high, 3))
        chart.addLevel(yOf(value), valueText(value, value ? unit : ''));
    for (const [at, [key, name]] of layers.entries()) {
        for (const {row, left, right} of periods) {
            const y = yOf(numberAt(row, key) ?? 0);
            const floor = yOf(numberAt(row, layers[at + 1]?.[0] ?? '') ?? 0);
            chart.addMark('rect', {class: row.estimated ? `${name} estimated` : name, x: left, y,
                width: (right - left) * 0.9, height: floor - y});
        }
    }
    chart.addPointer({parts: periods, describe, activate});
    return chart;
}

function figuresOf(answer: Answer, activate: (period: Period) => void): HTMLElement[] {
    const rows = rowsOf(answer);
    if (!rows.length)
        return [];
    const endOf = (row: Row): number => Number(row.start_ns) + Number(row.duration_ns);
    const [start, end] = [Number(rows[0].start_ns), endOf(rows[rows.length - 1])];
    const xOf = (time: number): number => (time - start) / (end - start);
    const periods =
        rows.map(row => ({row, left: xOf(Number(row.start_ns)), right: xOf(endOf(row))}));
    const name = visibleText(String(rows[0].name));
    const durations = chartOf(`Durations of ${name} over time`, periods, 'ns',
        [['p99_ns', 'bar tail'], ['p50_ns', 'bar']], activate);
    const rate = chartOf(`Rate of ${name} over time`, periods, '',
        [['calls_per_second', 'bar']], activate);
    if (Number(answer.fields?.every_ns) >= 10 * SECOND) {
        const dateStart = end - start > 86400 * SECOND ? 0 : 'YYYY-MM-DD '.length;
        for (const {row, left} of periods.filter((_, at) => at % Math.ceil(rows.length / 5) === 0))
            rate.addTick(left, dateText(Number(row.start_unix_ns)).slice(dateStart));
    } else {
        for (const time of roundValues(start, end, 6))
            rate.addTick(xOf(time), `${Number((time / SECOND).toFixed(9))} s`);
    }
    const key = (text: string, kind: string) => element('span', {class: `key ${kind}`}, text);
    return [
        element('figure', {}, element('figcaption', {}, element('b', {}, name),
            key('p50', 'bar'), key('p99', 'tail')), durations.area),
        element('figure', {}, element('figcaption', {}, 'calls a second'), rate.area),
    ];
}

export function overTimePanel(viewer: Viewer): Panel {
    const panel = new ScopedPanel(viewer, 'over-time');
    let zones: Row[] = [];
    const zone = (): Row | undefined =>
        zones.find(({name}) => name === panel.option('zone')) ?? zones[0];
    const lengths = (): Choices => lengthChoices(panel.span());

    const ranking = panel.table({
        label: 'Zones',
        question: () => panel.question('query', {sort: 'total', top: RANKED_ROWS}),
        activate: row => viewer.setOptions({zone: String(row.name), bar: ''}),
        adapt: answer => {
            zones = rowsOf(answer).filter(row => row.count);
            panel.sync();
            const keys = answer.columns.map(({key}) => key);
            return hiding({...answer, notes: answer.notes.filter(({code}) => code === 'empty')},
                ...keys.filter(key => !RANKING_COLUMNS.includes(key)));
        },
        idle: panel.idle,
    });

    const figures = element('div', {class: 'over-time'});
    const charts = panel.loader(figures, {
        input: () => {
            const chosen = zone();
            return chosen ? panel.question('query', {
                zone: String(chosen.name), sort: 'total', top: 1,
                every: ns(Number(panel.chosen('every', lengths())) ||
                    usualLength(panel.span(), Number(chosen.count))),
            }) : null;
        },
        fetch: ask,
        show: (answer, {run}) => {
            const select = ({row}: Period): void => {
                const start = (viewer.run(Number(run))?.start_ns ?? 0) + Number(row.start_ns);
                const range = {kind: 'range', start, end: start + Number(row.duration_ns)} as const;
                viewer.update({selection: range});
                viewer.emit('reveal', range);
            };
            const notes = answer.notes.filter(({inexact, code}) => inexact || code === 'empty');
            replaceKeepingFocus(figures, ...figuresOf(answer, select), ...noteElements(notes));
        },
    });
    panel.toolbar.append(panel.select('every', 'Period', lengths));
    panel.body.append(section(null, ranking.element), section(null, charts.element));
    return panel;
}
