// Reads one row across several tiles, and joins the items that the tiles' edges cut.
import {BOX_WORDS, Site} from './tile';
import {TilePart} from './tile_cache';

const BEGAN_BEFORE = 1;
const GOES_ON = 2;
const UNFINISHED = 4;
const COARSE = 8;
const NO_SITE: Site = {name: '', label: '', color: 0x9db8d9};

/** One item, or a bucket of items that are too narrow to show. */
export class Box {
    start = 0;
    end = 0;
    count = 0;
    /** The share of the box that its items fill. */
    busy = 1;
    /** Its items lie somewhere in it, and nothing is known of any one. */
    isCoarse = false;
    /** Of its tile. */
    bucket = 1;
    /** The rest is of the one item, or of the bucket's longest. */
    itemStart = 0;
    /** If `isCut`, only the part that the tiles at hand hold. */
    duration = 0;
    isCut = false;
    isUnfinished = false;
    isOutlier = false;
    siteId = 0;
    site = NO_SITE;
    color = 0;
    detail = 0;
}

/** `visit` gets the same object each time, in time order, and must copy what it keeps. */
export function forEachBox(parts: TilePart[], row: number, visit: (box: Box) => void): void {
    const box = new Box();
    // The box is held back until the next part says whether its item goes on there.
    let isHeld = false;
    let cutAtStart = false;
    for (const part of parts) {
        const {tile} = part;
        const cells = tile.boxes.get(row);
        if (!cells) continue;
        const {floats, words} = cells;
        box.siteId = isHeld ? box.siteId : -1;
        for (let at = 0; at < words.length; at += BOX_WORDS) {
            const start = tile.start + floats[at];
            const end = start + floats[at + 1];
            if (start > part.end) break;
            if (end < part.start) continue;
            const siteId = words[at + 2],
                count = words[at + 3],
                flags = words[at + 5] >>> 24;
            const beganBefore = (flags & BEGAN_BEFORE) !== 0 || start < part.start;
            const goesOn = (flags & GOES_ON) !== 0 || end > part.end;
            const joins =
                isHeld &&
                beganBefore &&
                (flags & COARSE) === 0 &&
                siteId === box.siteId &&
                part.start - box.end < tile.bucket;
            if (isHeld && !joins) visit(box);
            if (siteId !== box.siteId) {
                box.siteId = siteId;
                box.site = tile.sites.get(siteId) ?? NO_SITE;
            }
            box.count = count;
            box.bucket = tile.bucket;
            box.color = words[at + 5] & 0xffffff || box.site.color;
            box.detail = flags >>> 4;
            box.isUnfinished = (flags & UNFINISHED) !== 0;
            box.isCoarse = (flags & COARSE) !== 0;
            box.isOutlier =
                !box.isCoarse &&
                floats[at + 1] > cells.outlierAbove &&
                floats[at + 1] < 2 * tile.bucket;
            if (box.isCoarse) {
                box.start = box.itemStart = Math.max(start, part.start);
                box.end = Math.min(end, part.end);
                box.busy = Math.min(floats[at + 4] / floats[at + 1], 1);
                box.duration = box.end - box.start;
                box.isCut = true;
            } else if (count > 1) {
                box.start = tile.start + Math.floor(floats[at] / tile.bucket) * tile.bucket;
                box.end = box.start + tile.bucket;
                box.busy = Math.min(floats[at + 4] / tile.bucket, 1);
                box.itemStart = start;
                box.duration = floats[at + 1];
                box.isCut = false;
            } else {
                if (!joins) {
                    box.start = box.itemStart = Math.max(start, part.start);
                    cutAtStart = beganBefore;
                }
                box.end = Math.min(end, part.end);
                box.busy = 1;
                box.duration = floats[at + 4] || box.end - box.start;
                box.isCut = floats[at + 4] === 0 && (cutAtStart || goesOn);
            }
            isHeld = count === 1 && goesOn && !box.isCoarse;
            if (!isHeld) visit(box);
        }
    }
    if (isHeld) visit(box);
}

/** The box that holds `time`, or else the nearest within `reach` ns. */
export function boxAt(parts: TilePart[], row: number, time: number, reach: number): Box | null {
    let best: Box | null = null;
    let bestDistance = reach;
    forEachBox(parts, row, box => {
        // An outlier's mark is wider than its box, and is what the user aims at.
        const distance =
            Math.max(box.start - time, time - box.end, 0) - (box.isOutlier ? reach : 0);
        if (distance <= bestDistance && Math.max(box.start - time, time - box.end) <= reach) {
            best = {...box};
            bestDistance = distance;
        }
    });
    return best;
}

/** The first box whose item starts after `time`, or with a direction of -1 the last before it. */
export function boxBeside(
    parts: TilePart[],
    row: number,
    time: number,
    direction: number,
): Box | null {
    let best: Box | null = null;
    forEachBox(parts, row, box => {
        if (direction > 0 ? !best && box.itemStart > time : box.itemStart < time) best = {...box};
    });
    return best;
}
