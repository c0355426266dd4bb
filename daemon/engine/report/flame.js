// Draws a flame graph anew from the data that flame_picture.c leaves in it, to zoom and search.

/**
 * @typedef {{count: number, total: number, self: number}} Sums
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} shade
 * @property {Sums[]} sides This run's, then the base's if there is one.
 * @property {Frame | undefined} parent
 * @property {Frame[]} children
 */

const SAMPLED = -1; // in place of a count
const ROW_HEIGHT = 18;
const NARROWEST_PIXELS = 0.8;
const NARROWEST_LABEL_PIXELS = 22;

/** @param {string} data */
function readFrames(data) {
    /** @type {Frame[]} */
    const frames = [];
    for (const line of data.split('\n')) {
        const [figures, ownName] = line.split('\t');
        const [parentLine, shade, ...words] = figures.split(' ');
        const name = ownName === undefined ? frames[Number(words.pop())].name : ownName;
        const sides = [];
        while (words.length) {
            const [count, total, self] = words.splice(0, 3).map(Number);
            sides.push({count, total, self});
        }
        const parent = frames[Number(parentLine)];
        const frame = {name, shade, sides, parent, children: []};
        if (parent)
            parent.children.push(frame);
        frames.push(frame);
    }
    return frames;
}

/**
 * @param {number} now
 * @param {number} before
 */
function changeText(now, before) {
    const sign = now >= before ? '+' : '';
    const share = before ? `${sign}${(100 * (now - before) / before).toFixed(1)}%` : 'new';
    return now === before ? 'the same' : `${sign}${durationText(now - before)} (${share})`;
}

class Flame {
    /**
     * @param {SVGElement} picture
     * @param {(height: number) => void} drawn
     */
    constructor(picture, drawn) {
        const [layer, data] = picture.children;
        this.picture = picture;
        this.layer = layer;
        this.drawn = drawn;
        this.frames = readFrames(data.textContent || '');
        this.root = this.frames[0];
        this.focus = this.root;
        this.hasBase = this.root.sides.length > 1;
        this.side = 0;
        this.search = '';
        /** @type {WeakMap<Element, Frame>} */
        this.framesByBox = new WeakMap();
        picture.addEventListener('click', event => this.zoom(this.frameAt(event) || this.focus));
        addEventListener('keydown', event => event.key === 'Escape' && this.zoom(this.root));
        addEventListener('resize', () => this.draw());
    }

    /** @param {Event} event */
    frameAt(event) {
        const box = event.target instanceof Element && event.target.closest('svg');
        return box ? this.framesByBox.get(box) : undefined;
    }

    /** @param {Frame} frame */
    zoom(frame) {
        this.focus = frame;
        this.draw();
    }

    /** Shows the widths of the other side, in which paths that have gone can be seen. */
    swapSides() {
        this.side = 1 - this.side;
        this.zoom(this.totalOf(this.focus) ? this.focus : this.root);
    }

    /**
     * Marks the frames that have this in their names, and says how much of the time is in them.
     * @param {string} text
     */
    find(text) {
        this.search = text.toLowerCase();
        this.draw();
        /** @type {(frame: Frame) => number} */
        const found = frame => this.matches(frame) ? this.totalOf(frame)
            : frame.children.reduce((sum, child) => sum + found(child), 0);
        return text ? `${this.shareText(found(this.root))} of the time matches` : '';
    }

    /** @param {Frame} frame */
    matches(frame) {
        return frame !== this.root && frame.name.toLowerCase().includes(this.search);
    }

    /** @param {Frame} frame */
    totalOf(frame) {
        return frame.sides[this.side].total;
    }

    /** @param {number} ns */
    shareText(ns) {
        return `${(100 * ns / (this.totalOf(this.root) || 1)).toFixed(1)}%`;
    }

    /** @param {Frame} frame */
    describe(frame) {
        const [now, before] = frame.sides;
        /** @param {Sums} sums */
        const sumsText = sums =>
            `total ${durationText(sums.total)}, self ${durationText(sums.self)}` +
            (sums.count > 0 ? `, ${countText(sums.count, 'call')}` : '') +
            (sums.count === SAMPLED ? ', sampled' : '');
        const lines = [frame.name, `${this.shareText(this.totalOf(frame))} of all`, sumsText(now)];
        if (before)
            lines.push(`base: ${sumsText(before)}`,
                `change: total ${changeText(now.total, before.total)}, ` +
                `self ${changeText(now.self, before.self)}`);
        return lines;
    }

    /**
     * @param {Frame} frame
     * @param {{row: number, left: number, share: number, pixels: number}} place
     * @param {boolean} isCaller Whether it is above the frame that is zoomed into.
     */
    drawBox(frame, {row, left, share, pixels}, isCaller) {
        const state = this.search ? (this.matches(frame) ? 'found' : 'faint')
            : isCaller ? 'faint' : '';
        const box = addShape(this.layer, 'svg', {
            x: `${100 * left}%`,
            y: row * ROW_HEIGHT,
            width: `${100 * share}%`,
            height: ROW_HEIGHT,
            class: `${frame.shade} ${state}`,
        });
        addShape(box, 'rect', {width: '100%', height: '100%'});
        if (share * pixels >= NARROWEST_LABEL_PIXELS)
            addShape(box, 'text', {x: 4, y: 13}, frame.name);
        this.framesByBox.set(box, frame);
    }

    draw() {
        const pixels = document.documentElement.clientWidth || innerWidth;
        const whole = this.totalOf(this.focus) || 1;
        const callers = [];
        for (let frame = this.focus.parent; frame; frame = frame.parent)
            callers.unshift(frame);
        this.layer.replaceChildren();
        callers.forEach((frame, row) =>
            this.drawBox(frame, {row, left: 0, share: 1, pixels}, true));
        /** @type {(frame: Frame, row: number, left: number) => number} Returns the rows used. */
        const drawBranch = (frame, row, left) => {
            const share = this.totalOf(frame) / whole;
            if (share * pixels < NARROWEST_PIXELS)
                return row;
            this.drawBox(frame, {row, left, share, pixels}, false);
            let rows = row + 1;
            for (const child of frame.children) {
                rows = Math.max(rows, drawBranch(child, row + 1, left));
                left += this.totalOf(child) / whole;
            }
            return rows;
        };
        const height = drawBranch(this.focus, callers.length, 0) * ROW_HEIGHT;
        this.picture.setAttribute('height', String(height));
        this.drawn(height);
    }
}
