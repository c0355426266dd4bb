// Gives each frame the tiles that are at hand, and then fetches those that the frame lacked.
import {errorText, request} from '../api';
import {conditionsIn} from '../conditions';
import {Process, Track} from '../listing';
import {Range} from '../state';
import {BUCKET_BITS, Tile, decodeTiles, tileIndex, tileStart, trackName} from './tile';

const MAX_BYTES = 48 << 20;
/** Of a browser's six connections, one waits for changes and one is left for the panels. */
const MAX_REQUESTS = 4;
const MAX_TRACKS_IN_REQUEST = 256;
const MAX_COARSER_LEVELS = 12;
const RETRY_MS = 1000;
/** A tile that is complete but not final seldom changes, and is fetched again only this often. */
const COMPLETE_TILE_MS = 1000;

/** The rows of one track that one tile can hold, at any time and level. */
export interface Source {
    process: Process;
    track: Track;
    firstRow: number;
    match: string;
}

/** The part of a tile that is to be drawn. */
export interface TilePart extends Range {
    tile: Tile;
}

interface Entry {
    tile: Tile;
    /** The cache's version when the tile was asked for. */
    version: number;
    /** It is not fetched again before this time. */
    restsUntil: number;
}

interface Batch {
    level: number;
    index: bigint;
    sources: Map<string, Source>;
}

function sourceKey({process, track, firstRow, match}: Source): string {
    return `${process.id}/${trackName(track)}/${firstRow}/${match}`;
}

function tileKey(source: string, level: number, index: bigint): string {
    return `${level}/${index}/${source}`;
}

export class TileCache {
    /** Raise it when more has been stored; tiles that are not final are then fetched again. */
    version = 0;
    /** No tile after this time is asked for. */
    storedEnd = 0;
    /** Why the last request failed; empty once one succeeds. */
    failure = '';
    /** How many of this frame's tiles are not there at all, and how many are out of date. */
    missing = 0;
    outdated = 0;
    private origin = 0n;
    /** The least recently used comes first. */
    private readonly entries = new Map<string, Entry>();
    private bytes = 0;
    private wakeTimer = 0;
    private readonly wanted = new Set<string>();
    private readonly batches = new Map<string, Batch>();
    private readonly requests = new Map<AbortController, string[]>();
    private readonly onTheWay = new Set<string>();

    constructor(private readonly arrived: () => void) {}

    reset(origin: string): void {
        this.origin = BigInt(origin);
        this.entries.clear();
        this.bytes = 0;
        this.beginFrame();
        this.fetchWanted();
    }

    beginFrame(): void {
        this.wanted.clear();
        this.batches.clear();
        this.missing = this.outdated = 0;
    }

    /** In time order. Tiles of other levels stand in for those that are missing. */
    parts(source: Source, range: Range, level: number, version = this.version): TilePart[] {
        const key = sourceKey(source);
        const parts: TilePart[] = [];
        // Zones with times of their own may lie before their process's start.
        const first = tileIndex(this.origin, level, Math.max(range.start, 0));
        const last = tileIndex(this.origin, level, Math.min(range.end, this.storedEnd));
        for (let index = first; index <= last; index++) {
            const entry = this.use(tileKey(key, level, index));
            const isOutdated = entry && !entry.tile.isFinal && entry.version < version;
            if (isOutdated && performance.now() < entry.restsUntil) {
                this.wakeAt(entry.restsUntil);
            } else if (!entry || isOutdated) {
                if (entry) this.outdated++;
                else this.missing++;
                this.want(source, level, index);
            }
            parts.push(
                ...(entry ? [this.part(entry, level, index)] : this.standIns(key, level, index)),
            );
        }
        return parts;
    }

    /** Call it after the frame's last call of parts(). */
    fetchWanted(): void {
        for (const [controller, keys] of this.requests) {
            if (!keys.some(key => this.wanted.has(key))) {
                controller.abort();
                this.finish(controller);
            }
        }
        for (const batch of [...this.batches.values()].slice(0, MAX_REQUESTS - this.requests.size))
            void this.fetch(batch);
    }

    private wakeAt(time: number): void {
        if (this.wakeTimer) return;
        this.wakeTimer = window.setTimeout(() => {
            this.wakeTimer = 0;
            this.arrived();
        }, time - performance.now());
    }

    private use(key: string): Entry | undefined {
        const entry = this.entries.get(key);
        if (entry) {
            this.entries.delete(key);
            this.entries.set(key, entry);
        }
        return entry;
    }

    private part({tile}: Entry, level: number, index: bigint): TilePart {
        const start = tileStart(this.origin, level, index);
        return {tile, start, end: start + 2 ** (level + BUCKET_BITS)};
    }

    private standIns(key: string, level: number, index: bigint): TilePart[] {
        const finer = [2n * index, 2n * index + 1n].flatMap(half => {
            const entry = this.entries.get(tileKey(key, level - 1, half));
            return entry ? [this.part(entry, level - 1, half)] : [];
        });
        for (let up = 1; finer.length < 2 && up <= MAX_COARSER_LEVELS; up++) {
            const entry = this.use(tileKey(key, level + up, index >> BigInt(up)));
            if (entry) return [this.part(entry, level, index)];
        }
        return finer;
    }

    private want(source: Source, level: number, index: bigint): void {
        const key = tileKey(sourceKey(source), level, index);
        this.wanted.add(key);
        if (this.onTheWay.has(key)) return;
        // Zones come by themselves, so that they never wait for a slower kind.
        const isZones = source.track.kind === 'zones' || source.track.kind === 'fiber';
        const name = [
            source.process.id,
            isZones,
            source.firstRow,
            level,
            index,
            source.match,
        ].join();
        const batch = this.batches.get(name) ?? {level, index, sources: new Map<string, Source>()};
        this.batches.set(name, batch);
        if (batch.sources.size < MAX_TRACKS_IN_REQUEST) batch.sources.set(key, source);
    }

    private async fetch({level, index, sources}: Batch): Promise<void> {
        const controller = new AbortController();
        const keys = [...sources.keys()];
        const tracks = [...sources.values()].map(({track}) => track);
        const [{process, firstRow, match}] = sources.values();
        const where = conditionsIn(match);
        const {version} = this;
        this.requests.set(controller, keys);
        keys.forEach(key => this.onTheWay.add(key));
        try {
            const response = await request(
                'tile',
                {
                    process: process.id,
                    level,
                    index: String(index),
                    tracks: tracks.map(trackName).join(),
                    first_row: firstRow || undefined,
                    match: (!where && match) || undefined,
                    where: where ?? undefined,
                },
                controller.signal,
            );
            decodeTiles(
                await response.arrayBuffer(),
                tracks,
                tileStart(this.origin, level, index),
                level,
            ).forEach((tile, i) => {
                const restsUntil = tile.isComplete ? performance.now() + COMPLETE_TILE_MS : 0;
                this.store(keys[i], {tile, version, restsUntil});
            });
            this.failure = '';
        } catch (error) {
            if (controller.signal.aborted) return;
            this.failure = errorText(error);
            this.arrived();
            await new Promise(resolve => window.setTimeout(resolve, RETRY_MS));
        }
        this.finish(controller);
        this.arrived();
    }

    private finish(controller: AbortController): void {
        this.requests.get(controller)?.forEach(key => this.onTheWay.delete(key));
        this.requests.delete(controller);
    }

    private store(key: string, entry: Entry): void {
        this.bytes += entry.tile.bytes - (this.use(key)?.tile.bytes ?? 0);
        this.entries.set(key, entry);
        for (const [oldKey, old] of this.entries) {
            if (this.bytes <= MAX_BYTES || oldKey === key) break;
            this.entries.delete(oldKey);
            this.bytes -= old.tile.bytes;
        }
    }
}
