// The arithmetic of the time in sight.
import {Range} from '../state';

const MIN_SPAN_NS = 50;
/** How far the view may go past either end of the data, as a share of its own width. */
const OVERSHOOT = 0.5;

export function spanOf(range: Range): number {
    return range.end - range.start;
}

export function middleOf(range: Range): number {
    return (range.start + range.end) / 2;
}

export function between(one: number, other: number): Range {
    return {start: Math.min(one, other), end: Math.max(one, other)};
}

/** The time at a share of the way across. */
export function timeAt(range: Range, share: number): number {
    return range.start + share * spanOf(range);
}

export function shifted(range: Range, ns: number): Range {
    return {start: range.start + ns, end: range.end + ns};
}

/** With a margin on each side, as a share of its width. */
export function padded(range: Range, share: number): Range {
    const margin = Math.max(spanOf(range) * share, (MIN_SPAN_NS - spanOf(range)) / 2);
    return {start: range.start - margin, end: range.end + margin};
}

/** Multiplies the span by `factor`, and keeps the time `around` in its place. */
export function zoomed(range: Range, factor: number, around: number, whole: Range): Range {
    const span = spanOf(range);
    const widest = Math.max(spanOf(whole), span);
    const ratio = Math.min(Math.max(span * factor, MIN_SPAN_NS), widest) / span;
    const result = {
        start: around - (around - range.start) * ratio,
        end: around + (range.end - around) * ratio,
    };
    return factor > 1 ? keptNear(result, whole, 0) : result;
}

/** Moves it back until it passes the ends of `whole` by at most a share of its own width. */
export function keptNear(range: Range, whole: Range, overshoot = OVERSHOOT): Range {
    const margin = spanOf(range) * overshoot;
    const back = Math.min(whole.end + margin - range.end, 0);
    return shifted(range, Math.max(back, whole.start - margin - range.start));
}

/** A range that shows `target` at a readable size, as close to `range` as it can be. */
export function showing(range: Range, target: Range): Range {
    const share = spanOf(target) / spanOf(range);
    if (share > 1 || (share > 0 && share < 0.02)) return padded(target, 1);
    if (target.start >= range.start && target.end <= range.end) return range;
    return shifted(range, middleOf(target) - middleOf(range));
}

/** The level of the tiles whose buckets are one to two pixels wide. */
export function levelOf(range: Range, pixels: number): number {
    return Math.max(Math.ceil(Math.log2(spanOf(range) / pixels)), 0);
}
