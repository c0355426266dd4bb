// Reads back what profctl wrote into the page for readers who run no scripts.
import {Answer, Cell, Column} from '../common/answer';
import {FlameData} from '../common/flame';

export function all(selector: string, root: ParentNode = document): HTMLElement[] {
    return Array.from(root.querySelectorAll(selector));
}

/** `picture` is from flame_write(). */
export function readFlame(picture: Element): FlameData {
    return JSON.parse(picture.querySelector('metadata')?.textContent ?? '') as FlameData;
}

/** `table` is from render_html(). Each row's whole name is added as the hidden column "name". */
export function readTable(table: HTMLTableElement): Answer {
    const columns: Column[] = [...table.rows[0].cells].map(({textContent, dataset}, at) => ({
        key: String(at),
        title: textContent,
        unit: dataset.unit ?? '',
        style: Number(dataset.style ?? 0),
    }));
    const cellOf = ({textContent, dataset: {value}}: HTMLElement, at: number): Cell =>
        value && (columns[at].unit || value === textContent) ? Number(value)
            : textContent === '-' ? null : textContent;
    const rows = [...table.tBodies[0].rows].map(row =>
        [...[...row.cells].map(cellOf), row.dataset.name ?? null]);
    return {columns: [...columns, {key: 'name', title: null, unit: '', style: 0}], rows, notes: []};
}
