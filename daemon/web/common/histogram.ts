// How long calls took. Time is on a logarithmic scale, and heights are square roots, so that rare
// calls show.
import {Chart, Part} from './chart';
import {element} from './dom';
import {countText, durationText, visibleText} from './units';

/** What histogram_to_json() writes. With no finished call, the lists are empty. */
export interface HistogramData {
    /** counts[i] is of the calls from edges[i] ns to just under edges[i + 1]. */
    edges: number[];
    counts: number[];
    p50: number;
    p99: number;
}

/** In ns; both ends are included. */
export interface DurationRange {
    least: number;
    most: number;
}

interface Bar extends Part, DurationRange {
    count: number;
}

/** So that calls of one duration make a thin bar, on an axis whose ends differ. */
const LEAST_AXIS_RATIO = 1.1;
const LEAST_BAR_WIDTH = 0.012;

/** The ends of the logarithmic axis, each plus 1 ns. */
function axisOf({edges}: HistogramData): [number, number] {
    const [first, last] = [edges[0] + 1, edges[edges.length - 1] + 1];
    const widening = Math.sqrt(Math.max(LEAST_AXIS_RATIO * first / last, 1));
    return [first / widening, last * widening];
}

function xOf(ns: number, data: HistogramData): number {
    const [first, last] = axisOf(data);
    return Math.log((ns + 1) / first) / Math.log(last / first);
}

/** Those that hold a call. */
export function barsOf(data: HistogramData): Bar[] {
    const {edges, counts} = data;
    return counts.map((count, at) => ({count, least: edges[at], most: edges[at + 1] - 1,
        left: xOf(edges[at], data), right: xOf(edges[at + 1], data)})).filter(bar => bar.count);
}

/**
 * `activate` is called when a bar is clicked, or Enter is pressed on it. A line marks `ownNs`, the
 * duration of one call.
 */
export function histogramFigure(name: string, data: HistogramData,
    activate?: (range: DurationRange) => void, ownNs?: number): HTMLElement {
    const {p50, p99} = data;
    const bars = barsOf(data);
    const figure = element('figure', {class: 'histogram'}, element('figcaption', {},
        element('b', {}, visibleText(name)),
        element('span', {}, bars.length ? `p50 ${durationText(p50)} · p99 ${durationText(p99)}`
            : 'No call has finished.')));
    if (!bars.length)
        return figure;
    const chart = new Chart(`Calls of ${visibleText(name)} by duration`);
    const heightOf = (bar: Bar) => Math.sqrt(bar.count / (bar.right - bar.left));
    const tallest = Math.max(...bars.map(heightOf));
    for (const bar of bars) {
        const height = Math.max(heightOf(bar) / tallest, 0.025);
        chart.addMark('rect', {class: bar.least > p99 ? 'bar tail' : 'bar', x: bar.left,
            y: 1 - height, width: Math.max((bar.right - bar.left) * 0.9, LEAST_BAR_WIDTH), height});
    }
    for (const ns of [p50, p99])
        chart.addMark('path', {class: 'rank', d: `M${xOf(ns, data)} 0V1`});
    if (ownNs !== undefined) {
        const x = Math.min(Math.max(xOf(ownNs, data), 0), 1);
        chart.addMark('path', {class: 'own', d: `M${x} 0V1`});
    }
    const [first, last] = axisOf(data);
    for (const x of [0, 0.5, 1])
        chart.addTick(x, durationText(first * (last / first) ** x - 1));
    const calls = bars.reduce((sum, bar) => sum + bar.count, 0);
    chart.addPointer({
        parts: bars,
        describe: ({least, most, count}) => [`${durationText(least)} to ${durationText(most)}`,
            `${countText(count, 'call')}, ${Number((100 * count / calls).toPrecision(3))}%`],
        activate: activate && (({least, most}) => activate({least, most})),
    });
    figure.append(chart.area);
    return figure;
}
