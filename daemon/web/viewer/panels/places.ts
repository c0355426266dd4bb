// Turns the rows of answers into places on the timeline, and goes there.
import {Row} from '../../common/answer';
import {Process, TrackKind} from '../listing';
import {Item, Selection} from '../state';
import {Viewer} from '../viewer';
import {numberAt} from './ask';

/** Where the times of a process's answers count from, on the timeline. */
export function originOf(viewer: Viewer, process: number): number {
    return viewer.run(viewer.process(process)?.run ?? 0)?.start_ns ?? 0;
}

/** After an exec, two processes have one pid, and only the time tells them apart. */
function processOf(viewer: Viewer, row: Row, time: number): Process | undefined {
    if (typeof row.process_key === 'number')
        return viewer.process(row.process_key);
    const {processes} = viewer.listing;
    const fitting = processes.filter(({run, pid}) =>
        run === (row.run ?? run) && pid === (row.pid ?? pid));
    return fitting.find(({id, end_ns}) => originOf(viewer, id) + time <= end_ns) ?? fitting.pop();
}

/** The zone or span of a row that has the keys of `calls`. */
export function callOf(viewer: Viewer, row: Row): Item | null {
    const start = numberAt(row, 'start_ns');
    const process = processOf(viewer, row, start ?? 0);
    const track = numberAt(row, 'thread_key');
    const depth = numberAt(row, 'depth');
    if (!process || start === undefined || track === undefined ||
        (depth === undefined && row.kind !== 'span'))
        return null;
    const origin = originOf(viewer, process.id);
    const isFiber = process.tracks.some(({kind, key}) => kind === 'fiber' && key === track);
    return {
        kind: depth === undefined ? 'spans' : isFiber ? 'fiber' : 'zones',
        process: process.id,
        key: depth === undefined ? 0 : track,
        row: depth ?? 0,
        site: numberAt(row, 'site_key') ?? 0,
        detail: 0,
        name: String(row.name ?? ''),
        start: origin + start,
        end: origin + (numberAt(row, 'end_ns') ?? start + (numberAt(row, 'duration_ns') ?? 0)),
    };
}

/** The row's time on its track of that kind, or the bare time if the row names no such track. */
export function momentOf(viewer: Viewer, row: Row, kind?: TrackKind,
    more: Partial<Item> = {}): Selection | null {
    const time = numberAt(row, 'start_ns', 'time_ns');
    const process = processOf(viewer, row, time ?? 0);
    if (time === undefined || !process)
        return null;
    const start = originOf(viewer, process.id) + time;
    const end = start + Math.max(numberAt(row, 'duration_ns') ?? 0, 0);
    const track = process.tracks.find(({kind: own, tid, name}) => own === kind &&
        (tid ? tid === row.tid : kind === 'gaps' || name === row.name));
    if (!track)
        return {kind: 'range', start, end};
    return {
        kind: track.kind, process: process.id, key: track.key, row: 0, site: 0, detail: 0,
        name: String(row.name ?? ''), start, end, ...more,
    };
}

/**
 * Selects it and moves the timeline there. The open panel stays, unless `showsDetails`: the dock
 * leaves a change alone if it comes with new options.
 */
export function goTo(viewer: Viewer, selection: Selection | null, showsDetails = false): void {
    if (!selection) {
        viewer.emit('message', 'That row has no place on the timeline that is shown.');
        return;
    }
    const panel = showsDetails && selection.kind !== 'range' ? 'selection' : viewer.state.panel;
    viewer.update({selection, panel, options: {...viewer.state.options}});
    viewer.emit('reveal', selection);
}

export function hasTrack({listing}: Viewer, kind: TrackKind): boolean {
    return listing.processes.some(({tracks}) => tracks.some(track => track.kind === kind));
}

/** How far the time of something that was picked from the drawing may be off. */
export function slackOf({state, listing}: Viewer): number {
    return Math.ceil((state.range ? state.range.end - state.range.start : listing.end_ns) / 2000);
}

/** Null for a range, and until the item's process is listed. */
export function selectedItem(viewer: Viewer): Item | null {
    const {selection} = viewer.state;
    return selection && selection.kind !== 'range' && viewer.process(selection.process)
        ? selection : null;
}

/** The one whose `offset` is nearest to 0. */
export function nearest<Each>(all: Each[], offset: (each: Each) => number): Each | undefined {
    return all.reduce<Each | undefined>((best, each) =>
        best !== undefined && Math.abs(offset(best)) <= Math.abs(offset(each)) ? best : each,
    undefined);
}
