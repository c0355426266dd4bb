// A tile as /api/tile sends it; daemon/engine/timeline/tile.h describes the bytes.
import {colorOfName} from '../../common/colors';
import {visibleText} from '../../common/units';
import {Track, TrackKind} from '../listing';

export const BUCKET_BITS = 9;
export const ROWS_PER_TILE = 64;
export const BOX_WORDS = 6;
export const VALUE_NUMBERS = 4;
/** About what the browser spends on a row or a site, beside its cells. */
const OBJECT_BYTES = 300;

export interface Site {
    name: string;
    /** The name as it is shown. */
    label: string;
    color: number;
}

/** Both arrays are views of the same cells. */
export interface BoxRow {
    floats: Float32Array;
    words: Uint32Array;
    /** A narrow item that lasts longer than this stands out from the others of its row. */
    outlierAbove: number;
}

/** One track's part of a reply. */
export interface Tile {
    /** Ns from the listing's origin. */
    start: number;
    bucket: number;
    boxes: Map<number, BoxRow>;
    values: Float64Array;
    sites: Map<number, Site>;
    /** The rows that the track has here, which may be more than one tile holds. */
    height: number;
    isFinal: boolean;
    /** No item will come or go, but one that is still open may get another name or colour. */
    isComplete: boolean;
    bytes: number;
}

interface Header {
    final: boolean;
    complete: boolean;
    rows: [kind: TrackKind, key: number, row: number, offset: number, cells: number][];
    heights: Record<string, number | undefined>;
    sites: Record<string, [name: string, color: number]>;
}

export function trackName(track: Pick<Track, 'kind' | 'key'>): string {
    return `${track.kind}:${track.key}`;
}

export function hasValues(kind: TrackKind): boolean {
    return kind === 'plot' || kind === 'memory';
}

export function tileStart(origin: bigint, level: number, index: bigint): number {
    return Number((index << BigInt(level + BUCKET_BITS)) - origin);
}

export function tileIndex(origin: bigint, level: number, time: number): bigint {
    return (origin + BigInt(Math.floor(time))) >> BigInt(level + BUCKET_BITS);
}

/** Four times what the longest item reaches in nine cells of ten. */
function outlierLimit(floats: Float32Array): number {
    const cells = floats.length / BOX_WORDS;
    if (cells < 20) return Infinity;
    const durations = new Float32Array(cells).map((_, cell) => floats[cell * BOX_WORDS + 1]);
    return 4 * durations.sort()[Math.floor(cells * 0.9)];
}

/** Returns a tile for each of `tracks`, in their order. */
export function decodeTiles(
    reply: ArrayBuffer,
    tracks: Track[],
    start: number,
    level: number,
): Tile[] {
    const headerBytes = new DataView(reply).getUint32(0, true);
    const header = JSON.parse(
        new TextDecoder().decode(new Uint8Array(reply, 4, headerBytes)),
    ) as Header;
    const sites = new Map(
        Object.entries(header.sites).map(([id, [name, color]]) => [
            Number(id),
            {name, label: visibleText(name), color: color || colorOfName(name)},
        ]),
    );
    const tiles = new Map(
        tracks.map((track): [string, Tile] => [
            trackName(track),
            {
                start,
                bucket: 2 ** level,
                boxes: new Map(),
                values: new Float64Array(),
                sites,
                height: header.heights[trackName(track)] ?? 0,
                isFinal: header.final,
                isComplete: header.complete,
                bytes: OBJECT_BYTES + (OBJECT_BYTES * sites.size + 4 * headerBytes) / tracks.length,
            },
        ]),
    );
    for (const [kind, key, row, offset, count] of header.rows) {
        const tile = tiles.get(trackName({kind, key}));
        if (!tile) continue;
        // A copy, so that one track in the cache does not keep the whole reply.
        const first = 4 + headerBytes + offset;
        const cells = reply.slice(
            first,
            first + count * (hasValues(kind) ? 8 * VALUE_NUMBERS : 4 * BOX_WORDS),
        );
        tile.bytes += OBJECT_BYTES + cells.byteLength;
        if (hasValues(kind)) {
            tile.values = new Float64Array(cells);
        } else {
            const floats = new Float32Array(cells);
            tile.boxes.set(row, {
                floats,
                words: new Uint32Array(cells),
                outlierAbove: outlierLimit(floats),
            });
        }
    }
    return [...tiles.values()];
}
