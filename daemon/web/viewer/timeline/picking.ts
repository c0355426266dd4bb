// Selects the item at a point, or one beside the selected item.
import {errorText, requestJson} from '../api';
import {findZone} from '../panels/calls';
import {Item} from '../state';
import {Viewer} from '../viewer';
import {Box, boxAt, boxBeside} from './boxes';
import {middleOf, spanOf} from './range';
import {trackName} from './tile';
import {Timeline} from './timeline';
import {Row} from './tracks/track_type';
import {stepsIn} from './tracks/values';

/** The tracks other than zones whose items last for a time. */
const SLICE_KINDS = ['frames', 'spans', 'locks', 'cpu', 'fiber_runs'];

function itemOf(box: Box, {strip, row}: Row): Item {
    const start = Math.floor(box.itemStart);
    return {
        kind: strip.track.kind,
        process: strip.process.id,
        key: strip.track.key,
        row,
        start,
        end: Math.ceil(box.count === 1 ? box.end : start + box.duration),
        site: box.siteId,
        detail: box.detail,
        name: box.site.name,
    };
}

/** The item with its exact times, or null if they are not known. */
async function findSlice(
    viewer: Viewer,
    item: Item,
    box: Box,
    signal: AbortSignal,
): Promise<Item | null> {
    const isWide = box.count === 1 && (box.isCut || box.duration >= box.bucket);
    const time = Math.floor(isWide ? middleOf(box) : box.itemStart);
    const options = {
        process: item.process,
        track: trackName(item),
        row: item.row,
        level: Math.round(Math.log2(box.bucket)),
        time: String(BigInt(viewer.listing.origin) + BigInt(time)),
        wide: isWide ? 1 : undefined,
    };
    const found = await requestJson<{offset_ns: number; duration_ns: number} | null>(
        'slice',
        options,
        signal,
    );
    if (!found) return null;
    const start = time + found.offset_ns;
    return {...item, start, end: start + found.duration_ns};
}

export class Picker {
    private lookup = new AbortController();

    constructor(private readonly timeline: Timeline) {}

    /** A tile's times are rounded, so the exact ones are asked for. */
    async pick(box: Box | null, row: Row | undefined, then?: (item: Item) => void): Promise<void> {
        const {viewer} = this.timeline;
        this.lookup.abort();
        const {signal} = (this.lookup = new AbortController());
        if (!box || !row) {
            viewer.select(null);
            return;
        }
        let item = itemOf(box, row);
        this.timeline.camera.moveTo(this.timeline.camera.range);
        try {
            if (item.kind === 'zones' || item.kind === 'fiber')
                item = (await findZone(viewer, item, signal)) ?? item;
            else if (SLICE_KINDS.includes(item.kind))
                item = (await findSlice(viewer, item, box, signal)) ?? item;
            viewer.select(item);
            then?.(item);
        } catch (error) {
            if (!signal.aborted) viewer.emit('message', errorText(error));
        }
    }

    /** Selects the change of a plot or a pool that holds at `time`. */
    pickValue({strip: {process, track}, parts}: Row, time: number): void {
        const {viewer, camera} = this.timeline;
        const step = stepsIn(parts, {start: camera.range.start, end: time}).at(-1);
        const {kind, key, name} = track;
        const place = {kind, process: process.id, key, row: 0, site: 0, detail: 0, name};
        this.lookup.abort();
        camera.moveTo(camera.range);
        viewer.select(step ? {...place, start: step.time, end: step.time} : null);
    }

    /** The zone nearest to the middle of the view, in the first row that has any. */
    pickMiddle(): void {
        const {range} = this.timeline.camera;
        const rows = this.timeline.rows.all;
        for (const row of [...rows.filter(({strip}) => strip.track.kind === 'zones'), ...rows]) {
            const box = boxAt(row.parts, row.row, middleOf(range), spanOf(range) / 2);
            if (box) {
                void this.pick(box, row);
                return;
            }
        }
    }

    /** Moves the selection along its row, or to the next row up or down that has a box there. */
    step(along: number, down: number): void {
        const {viewer, rows, camera} = this.timeline;
        const {selection} = viewer.state;
        const all = rows.all;
        const at = all.findIndex(
            ({strip, row}) =>
                selection &&
                selection.kind !== 'range' &&
                strip.process.id === selection.process &&
                strip.track.kind === selection.kind &&
                strip.track.key === selection.key &&
                row === selection.row,
        );
        if (!selection || at < 0) {
            this.pickMiddle();
            return;
        }
        const reveal = (item: Item): void => this.timeline.bringIntoSight(item);
        if (along) {
            const slack = spanOf(camera.range) / 20000;
            const box = boxBeside(
                all[at].parts,
                all[at].row,
                selection.start + along * Math.max(slack, 1),
                along,
            );
            if (box) void this.pick(box, all[at], reveal);
            else camera.pan(along / 2);
            return;
        }
        const visible = {
            start: Math.max(selection.start, camera.range.start),
            end: Math.min(selection.end, camera.range.end),
        };
        for (let next = at + down; all[next]; next += down) {
            const isOwn = all[next].strip === all[at].strip;
            const box = boxAt(
                all[next].parts,
                all[next].row,
                middleOf(visible),
                spanOf(isOwn ? visible : camera.range) / 2,
            );
            if (box) {
                void this.pick(box, all[next], reveal);
                return;
            }
        }
        this.timeline.scrollBy((down * this.timeline.height) / 3);
    }
}
