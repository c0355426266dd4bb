// Finds single zones for the timeline: under a click, and for the search.
import {Options} from '../api';
import {conditionsIn, searchOptions} from '../conditions';
import {Item, Selection} from '../state';
import {Viewer} from '../viewer';
import {ask, ns, rowsOf} from './ask';
import {callOf, nearest, originOf, slackOf} from './places';

/** More calls than this seldom start in one nanosecond. */
const STARTING_TOGETHER = 64;
/** A box on the timeline, with those beside it. */
const CALLS_AT_A_CLICK = 8;

type ZonePlace = Pick<Item, 'process' | 'key' | 'row' | 'start' | 'end'>;

/** The options of a question about one process. */
export function inProcess(viewer: Viewer, process: number): Options {
    const {run, pid} = viewer.process(process) ?? {};
    return {run, process: pid};
}

/** The longest zones that `filter` picks at that place. */
export async function zonesAt(viewer: Viewer, place: ZonePlace, filter: Options,
    signal: AbortSignal): Promise<Item[]> {
    const origin = originOf(viewer, place.process);
    return rowsOf(await ask({
        question: 'calls',
        run: viewer.process(place.process)?.run,
        'process-key': place.process,
        'thread-key': place.key,
        'at-depth': place.row,
        since: ns(place.start - origin),
        until: ns(place.end - origin),
        ...filter,
    }, signal)).flatMap(row => callOf(viewer, row) ?? []);
}

/** The zone that a box stands for. The box's times may be rounded, or cut at a tile's edge. */
export async function findZone(viewer: Viewer, box: ZonePlace,
    signal: AbortSignal): Promise<Item | null> {
    const slack = slackOf(viewer);
    const {search, onlyMatches} = viewer.state;
    const zones = await zonesAt(viewer, {...box, start: box.start - slack, end: box.end + slack},
        {...onlyMatches ? searchOptions(search) : {}, top: CALLS_AT_A_CLICK}, signal);
    const middle = (box.start + box.end) / 2;
    const covering = zones.find(({start, end}) =>
        start <= middle && middle <= end && 2 * (end - start) >= box.end - box.start);
    const length = ({start, end}: ZonePlace): number => end - start;
    return covering ?? nearest(zones, zone => length(zone) - length(box)) ?? null;
}

function isSame(a: Item, b: Selection | null): boolean {
    return a.kind === b?.kind && a.process === b.process && a.key === b.key && a.row === b.row &&
        a.start === b.start;
}

/** The nearest call that `filter` picks, from `from` on in that direction. Skips the selected. */
export async function findNext(viewer: Viewer, filter: Options, from: number, direction: number,
    signal: AbortSignal): Promise<Item | null> {
    const runs = viewer.listing.runs.filter(run => direction > 0 || run.start_ns <= from);
    const answers = await Promise.all(runs.map(({run, start_ns}) => ask({
        ...filter,
        question: 'calls',
        run,
        [direction > 0 ? 'starts-after' : 'starts-before']: ns(from - start_ns),
        sort: direction > 0 ? 'earliest' : 'latest',
        top: STARTING_TOGETHER,
    }, signal)));
    const calls = answers.flatMap(rowsOf).flatMap(row => callOf(viewer, row) ?? [])
        .sort((a, b) => direction * (a.start - b.start));
    const selected = calls.map(call => isSame(call, viewer.state.selection)).lastIndexOf(true);
    return calls[calls[selected]?.start === from ? selected + 1 : 0] ?? null;
}

/** `direction` is 1 for the next match, and -1 for the previous. */
export function findMatch(viewer: Viewer, text: string, from: number, direction: number,
    signal: AbortSignal): Promise<Selection | null> {
    const own = conditionsIn(text) ? 'true' : undefined;
    return findNext(viewer, {...searchOptions(text), own}, from, direction, signal);
}
