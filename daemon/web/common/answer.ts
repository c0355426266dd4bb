// The answer to a question, as table/table.h holds it, and how its cells read and sort.
import {bytesText, countText, dateText, durationText, numberIn, timeText, visibleText}
    from './units';

export type Cell = null | boolean | number | string;
/** By column key, with the columns that are not shown too. */
export type Row = Record<string, Cell>;

/** The bits of enum column_style that the browser heeds. */
export const Style = {BAR: 1, IF_ANY: 4, KEEP_END: 8, WRAP: 32};

export interface Column {
    key: string;
    /** A column without one is not shown. */
    title: string | null;
    unit: string;
    style: number;
}

export interface Note {
    code: string;
    text: string;
    inexact: boolean;
}

export interface Answer {
    title?: string | null;
    columns: Column[];
    rows: Cell[][];
    fields?: Row;
    notes: Note[];
}

export function rowOf(answer: Answer, index: number): Row {
    return Object.fromEntries(answer.columns.map(({key}, at) => [key, answer.rows[index][at]]));
}

const WORDINGS = new Map<string, (value: number) => string>([
    ['count', countText],
    ['duration_ns', durationText],
    ['time_ns', timeText],
    ['bytes', bytesText],
    ['unix_ns', dateText],
]);

/** As render_cell() words it. */
export function cellText(cell: Cell, unit: string): string {
    if (cell === null)
        return '-';
    if (typeof cell === 'string')
        return visibleText(cell);
    if (typeof cell === 'boolean')
        return cell ? 'yes' : 'no';
    const wording = WORDINGS.get(unit);
    if (!wording)
        return String(cell);
    return Number.isInteger(cell) ? wording(cell) : String(Number(cell.toPrecision(6)));
}

/** The indices of the columns that people are shown. */
export function shownColumns({columns, rows}: Answer): number[] {
    return [...columns.keys()].filter(at => columns[at].title !== null &&
        (!(columns[at].style & Style.IF_ANY) || rows.some(row => row[at])));
}

/**
 * A column's numbers, with -Infinity where a row has none; or null if the column is of words. Some
 * answers word their numbers themselves, so a column of strings may be one of numbers.
 */
export function numbersOf(cells: Cell[]): number[] | null {
    const numbers = cells.map(cell =>
        cell === null ? NaN : typeof cell === 'string' ? numberIn(cell) : Number(cell));
    const found = numbers.filter(number => !Number.isNaN(number)).length;
    const words = cells.filter((cell, at) =>
        typeof cell === 'string' && cell.length > 1 && Number.isNaN(numbers[at])).length;
    return found > words ? numbers.map(number => Number.isNaN(number) ? -Infinity : number) : null;
}

/** The indices of `cells` in sorted order. Equal cells keep their order. */
export function sortedOrder(cells: Cell[], isRising: boolean): number[] {
    const numbers = numbersOf(cells);
    const collator = new Intl.Collator(undefined, {numeric: true});
    const compare = (a: number, b: number) => numbers ? numbers[a] - numbers[b] || 0
        : collator.compare(String(cells[a] ?? ''), String(cells[b] ?? ''));
    return [...cells.keys()].sort((a, b) => isRising ? compare(a, b) : compare(b, a));
}
