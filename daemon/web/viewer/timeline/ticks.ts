// Where the marks of a time axis go, and what they say.
import {Range} from '../state';
import {spanOf} from './range';

export interface Tick {
    time: number;
    /** Empty for a small mark. */
    label: string;
}

const MIN_PIXELS_APART = 130;
const SMALL_MARKS = 5;

/** The least of 1, 2 and 5 times a power of ten that is at least `ns`. */
export function roundStep(ns: number): number {
    const power = 10 ** Math.floor(Math.log10(Math.max(ns, 1)));
    return power * ([1, 2, 5].find(factor => factor * power >= ns) ?? 10);
}

/** In seconds, as profctl's --since takes it, with as many digits as `step` needs: 1.234 560 s */
export function momentText(ns: number, step: number): string {
    const decimals = Math.min(Math.max(9 - Math.floor(Math.log10(step)), 0), 9);
    const text = (ns / 1e9).toFixed(decimals);
    return `${text.replace(/\.\d+/, fraction => fraction.replace(/\d{3}(?=\d)/g, '$& '))} s`;
}

export function ticksOf(range: Range, pixels: number): Tick[] {
    const step = roundStep((spanOf(range) * MIN_PIXELS_APART) / pixels);
    const small = step / SMALL_MARKS;
    const first = Math.max(Math.floor(range.start / step), 0) * SMALL_MARKS;
    const count = Math.min(range.end / small - first + 1, pixels);
    return Array.from({length: count}, (_, i) => {
        const time = (first + i) * small;
        return {time, label: i % SMALL_MARKS === 0 ? momentText(time, step) : ''};
    });
}
