// What the charts share: an area to draw in, and parts of it that the mouse or the keys go to.
import {Attributes, element, shape} from './dom';
import {hideTip, showTip} from './tip';

/** A stretch of a chart's width, in shares of that width. */
export interface Part {
    left: number;
    right: number;
}

export function percent(share: number): string {
    return `${(100 * share).toFixed(3)}%`;
}

/** Round values from `low` to `high`, at most about `most` of them. */
export function roundValues(low: number, high: number, most: number, isBinary = false): number[] {
    const rough = high / most - low / most;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = isBinary ? 2 ** Math.ceil(Math.log2(rough))
        : power * ([1, 2, 5].find(factor => power * factor >= rough) ?? 10);
    const first = Math.ceil(low / step);
    // Adding 0 turns -0 into 0.
    return Array.from({length: most + 1}, (_, at) => (first + at) * step + 0)
        .filter(value => value <= high);
}

/** The index of the part that holds `x`, or else of the one whose edge is nearest. */
export function partAt(parts: Part[], x: number): number {
    const distance = ({left, right}: Part) => Math.max(left - x, x - right);
    return parts.reduce((best, part, at) => distance(part) < distance(parts[best]) ? at : best, 0);
}

export interface Pointing<Kind extends Part> {
    /** From left to right; at least one. */
    parts: Kind[];
    describe: (part: Kind) => string[];
    /** A part was clicked, or Enter was pressed on it. */
    activate?: (part: Kind) => void;
    /** Shift and a key went from one part to another. */
    extend?: (left: Kind, right: Kind) => void;
}

const KEY_STEPS = new Map([['ArrowRight', 1], ['ArrowLeft', -1], ['PageDown', 10], ['PageUp', -10],
    ['End', Infinity], ['Home', -Infinity]]);

export class Chart {
    /** Its coordinates go from 0 to 1, and stretch with the window. */
    private readonly marks = shape('svg', {viewBox: '0 0 1 1', preserveAspectRatio: 'none'});
    private readonly labels = shape('svg', {}, this.marks);
    readonly area = element('div', {class: 'chart', tabindex: 0, role: 'application'}, this.labels);

    constructor(label: string) {
        this.area.setAttribute('aria-label', `${label}. The arrow keys move.`);
    }

    addMark(tag: 'rect' | 'path', attributes: Attributes): SVGElement {
        return this.marks.appendChild(shape(tag, attributes));
    }

    /** Under the chart. */
    addTick(x: number, text: string): void {
        const anchor = x < 0.04 ? 'start' : x > 0.96 ? 'end' : 'middle';
        this.labels.append(
            shape('text', {x: percent(x), y: '100%', dy: 14, 'text-anchor': anchor}, text));
    }

    /** A line across the chart, with its text to the left. */
    addLevel(y: number, text: string): void {
        this.addMark('path', {class: 'grid', d: `M0 ${y}H1`});
        this.labels.append(
            shape('text', {x: -6, y: percent(y), dy: 4, 'text-anchor': 'end'}, text));
    }

    /** Returns what moves the band to a part, or with no part hides it. */
    addBand(name: string): (part?: Part) => void {
        const band = this.addMark('rect', {class: name, height: 1});
        return ({left, right} = {left: 0, right: 0}) => {
            band.setAttribute('x', String(left));
            band.setAttribute('width', String(right - left));
        };
    }

    shareAcross(event: MouseEvent): number {
        const {left, width} = this.area.getBoundingClientRect();
        return Math.min(Math.max((event.clientX - left) / width, 0), 1);
    }

    addPointer<Kind extends Part>({parts, describe, activate, extend}: Pointing<Kind>): void {
        const {area} = this;
        const moveBand = this.addBand('pointed');
        let [cursor, anchor] = [-1, 0];
        const point = (index: number, event?: MouseEvent) => {
            const {left, bottom, width} = area.getBoundingClientRect();
            const part = parts[cursor = index];
            moveBand(part);
            showTip(event ?? {x: left + part.left * width, y: bottom}, describe(part));
        };
        const leave = () => {
            moveBand();
            hideTip();
        };
        area.classList.toggle('activates', !!activate);
        area.addEventListener('pointermove',
            event => point(anchor = partAt(parts, this.shareAcross(event)), event));
        area.addEventListener('click',
            event => activate?.(parts[partAt(parts, this.shareAcross(event))]));
        area.addEventListener('pointerleave', leave);
        area.addEventListener('blur', leave);
        area.addEventListener('keydown', event => {
            const step = KEY_STEPS.get(event.key);
            if (event.altKey || event.ctrlKey || event.metaKey)
                return;
            if (step) {
                point(Math.min(Math.max(cursor + step, 0), parts.length - 1));
                if (event.shiftKey)
                    extend?.(parts[Math.min(anchor, cursor)], parts[Math.max(anchor, cursor)]);
                else
                    anchor = cursor;
            } else if (event.key === 'Enter' && cursor >= 0) {
                (activate ?? (part => extend?.(part, part)))(parts[cursor]);
            } else {
                return;
            }
            event.preventDefault();
            event.stopPropagation();
        });
    }
}
