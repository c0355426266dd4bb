// A flame graph's boxes and their layout, with no drawing.
import {Finder} from './search';
import {bytesText, countText, durationText, visibleText} from './units';

/** What flame_to_json() writes. */
export interface FlameData {
    names: string[];
    /** What a box's count is of: "call", "sample" or "block". With blocks, times are bytes. */
    counts: string;
    /**
     * The root, then each box after its parent: the indices of its parent and its name, then count,
     * total and self time; then those three for the base, if there is one.
     */
    boxes: number[][];
}

export interface Sums {
    /** SAMPLED for a function that was sampled among zones. */
    count: number;
    total: number;
    self: number;
}

export interface Box {
    name: string;
    /** This run's, then the base's if there is one. */
    sides: Sums[];
    parent?: Box;
    readonly children: Box[];
}

/** `left` and `width` are shares of the picture's width. */
export interface Placed {
    box: Box;
    row: number;
    left: number;
    width: number;
}

const SAMPLED = -1;
// flame_picture.c shades by the same two figures, and gives the reason for the second.
const CHANGE_SHADES = 4;
const MIN_STRONG_CHANGE = 0.05;

/** The root is first. */
export function readBoxes(data: FlameData): Box[] {
    const boxes: Box[] = [];
    for (const [parentIndex, name, ...figures] of data.boxes) {
        const sides = [];
        for (let at = 0; at < figures.length; at += 3)
            sides.push({count: figures[at], total: figures[at + 1], self: figures[at + 2]});
        const parent = boxes.length ? boxes[parentIndex] : undefined;
        const box = {name: data.names[name], sides, parent, children: []};
        parent?.children.push(box);
        boxes.push(box);
    }
    return boxes;
}

/** Time, for each side, that was spent in or below each box of the top-down graph. */
type Times = Map<Box, number[]>;

function addTimes(sum: number[] | undefined, times: number[]): number[] {
    return times.map((time, side) => time + (sum?.[side] ?? 0));
}

/** Its children are made on first use, since all of them would be the paths times their depth. */
class CallerBox implements Box {
    readonly sides: Sums[];
    private made?: Box[];

    constructor(readonly name: string, readonly parent: Box | undefined,
        private readonly times: Times) {
        this.sides = [...times.values()].reduce(addTimes)
            .map(total => ({count: 0, total, self: parent ? total : 0}));
    }

    get children(): Box[] {
        return this.made ??= this.makeChildren();
    }

    private makeChildren(): Box[] {
        const byName = new Map<string, Times>();
        for (const [box, times] of this.times) {
            const next = this.parent ? box.parent : box;
            if (!next?.parent)
                continue;
            const group: Times = byName.get(next.name) ?? new Map();
            byName.set(next.name, group.set(next, addTimes(group.get(next), times)));
        }
        return [...byName].map(([name, times]) => new CallerBox(name, this, times))
            .sort((a, b) => b.sides[0].total - a.sides[0].total);
    }
}

/** The root of the graph that has each name's self time, and beyond that the name's callers. */
export function bottomUp(boxes: Box[]): Box {
    // Paths that were too light to keep count as their caller's own time.
    const ownTimes = (box: Box) => box.sides.map(({total}, side) =>
        box.children.reduce((rest, child) => rest - child.sides[side].total, total));
    return new CallerBox(boxes[0].name, undefined, new Map(boxes.map(box => [box, ownTimes(box)])));
}

/** The boxes from just below the root to `box`. */
export function pathOf(box: Box): Box[] {
    return box.parent ? [...pathOf(box.parent), box] : [];
}

/** The callers of `focus`, then `focus` at full width, and what it calls down to `narrowest`. */
export function layOut(focus: Box, side: number, narrowest: number): Placed[] {
    const placed: Placed[] = [];
    for (let box = focus.parent; box; box = box.parent)
        placed.unshift({box, row: pathOf(box).length, left: 0, width: 1});
    const whole = focus.sides[side].total || 1;
    const place = (box: Box, row: number, left: number) => {
        const width = box === focus ? 1 : box.sides[side].total / whole;
        if (width < narrowest)
            return;
        placed.push({box, row, left, width});
        for (const child of box.children) {
            place(child, row + 1, left);
            left += child.sides[side].total / whole;
        }
    };
    place(focus, placed.length, 0);
    return placed;
}

export function isMatch(box: Box, finder: Finder): boolean {
    return !!box.parent && !!finder(visibleText(box.name));
}

/** The time in and below the boxes that match, counted once. */
export function matchedTime(box: Box, side: number, finder: Finder): number {
    return isMatch(box, finder) ? box.sides[side].total
        : box.children.reduce((sum, child) => sum + matchedTime(child, side, finder), 0);
}

function changeInSelf({sides: [now, before]}: Box): number {
    return now.self - before.self;
}

/** Returns what gives a box its class: "same", or "more" or "less" and a strength from 1 to 4. */
export function changeShader(root: Box, boxes: Box[]): (box: Box) => string {
    const strongest = boxes.reduce((most, box) => Math.max(most, Math.abs(changeInSelf(box))),
        Math.max(MIN_STRONG_CHANGE * root.sides[0].total, 1));
    return box => {
        const change = changeInSelf(box);
        const strength = Math.round(Math.min(Math.abs(change) / strongest, 1) * CHANGE_SHADES);
        return strength ? `${change > 0 ? 'more' : 'less'}${strength}` : 'same';
    };
}

function changeText(now: number, before: number, figureText: (figure: number) => string): string {
    const sign = now >= before ? '+' : '';
    const share = before ? `${sign}${(100 * (now - before) / before).toFixed(1)}%` : 'new';
    return now === before ? 'the same' : `${sign}${figureText(now - before)} (${share})`;
}

/** The lines that give a box's figures. `counts` is FlameData's. */
export function figuresOf(box: Box, counts: string): string[] {
    const [now, before] = box.sides;
    const figureText = counts === 'block' ? bytesText : durationText;
    if (box instanceof CallerBox) {
        const [innermost] = pathOf(box);
        const whose = innermost && innermost !== box ? ` in ${visibleText(innermost.name)}` : '';
        return [`self ${figureText(now.total)}${whose}`,
            ...before ? [`change: ${changeText(now.total, before.total, figureText)}`] : []];
    }
    const sumsText = (sums: Sums) =>
        `total ${figureText(sums.total)}, self ${figureText(sums.self)}` +
        (sums.count > 0 ? `, ${countText(sums.count, counts)}` : '') +
        (sums.count === SAMPLED ? ', sampled' : '');
    return !before ? [sumsText(now)] : [sumsText(now), `base: ${sumsText(before)}`,
        `change: total ${changeText(now.total, before.total, figureText)}, ` +
        `self ${changeText(now.self, before.self, figureText)}`];
}
