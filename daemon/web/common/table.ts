// The one table: it shows any answer, and sorts, searches and takes the arrow keys.
import {Answer, Cell, cellText, Note, numbersOf, Row, rowOf, shownColumns, sortedOrder, Style}
    from './answer';
import {button, Child, element} from './dom';
import {Finder, finderOf} from './search';
import {numberIn, visibleText} from './units';

export interface TableOptions {
    label: string;
    /** A row was clicked, or Enter was pressed on it. `index` is its place in the answer. */
    activate?: (row: Row, index: number) => void;
    /** A class for the row. widgets.css has `bad`, `warning`, `good`, `faint` and `strong`. */
    tone?: (row: Row) => string | undefined;
    /** The rows were sorted or searched. */
    changed?: () => void;
    /** A column of names keeps room for this many characters, even if the table must scroll. */
    nameWidth?: number;
    /** How many rows are made at a time. More are made as the user scrolls. */
    rowsAtOnce?: number;
}

const LONGEST_CELL = 400;
/** A column of text gives up room to the others, down to about this many characters. */
const NARROWEST_TEXT = 14;
const KEY_STEPS = new Map([['ArrowDown', 1], ['ArrowUp', -1], ['PageDown', 10], ['PageUp', -10],
    ['End', Infinity], ['Home', -Infinity]]);
let tablesMade = 0;

export function noteElements(notes: Note[]): HTMLElement[] {
    return notes.map(note => {
        const pieces = visibleText(note.text).split(/`((?:profctl|record) [^`]*)`/);
        const children = note.code === 'command' ? [element('code', {}, pieces.join('').trim())]
            : pieces.map((piece, at) => at % 2 ? element('code', {}, piece) : piece);
        const stress = note.inexact ? ' inexact' : note.code === 'deadlock' ? ' deadlock' : '';
        return element('p', {class: `note${stress}`}, ...children);
    });
}

function marked(text: string, finder: Finder | null): Child[] {
    const [start, end] = finder?.(text) ?? [0, 0];
    return start === end ? [text]
        : [text.slice(0, start), element('mark', {}, text.slice(start, end)), text.slice(end)];
}

/** Short strings that are all numbers, such as "+1.5 ms", are laid out as numbers are. */
function isOfText(cells: Cell[]): boolean {
    return cells.some(cell => typeof cell === 'string' && cell.length > 1 &&
        (cell.length > NARROWEST_TEXT || Number.isNaN(numberIn(cell))));
}

interface ShownColumn {
    at: number;
    isText: boolean;
    /** Each row's share of the largest value, if this column has the bars. */
    bars?: number[];
}

export class Table {
    private readonly head = element('tr');
    private readonly body = element('tbody');
    private readonly grid = element('table', {role: 'grid', tabindex: 0},
        element('thead', {}, this.head), this.body);
    private readonly scroller = element('div', {class: 'rows'}, this.grid);
    private readonly noMatch = element('p', {class: 'note', hidden: true}, 'No row matches.');
    private readonly notes = element('div', {class: 'notes'});
    readonly element = element('div', {class: 'answer'}, this.scroller, this.noMatch, this.notes);

    private readonly id = `table-${++tablesMade}`;
    private answer: Answer = {columns: [], rows: [], notes: []};
    private columns: ShownColumn[] = [];
    private sorting?: {key: string, isRising: boolean};
    private finder: Finder | null = null;
    /** The indices in the answer of the rows that the search leaves, as they are sorted. */
    order: number[] = [];
    /** The keyboard's place in `order`. */
    private cursor = -1;

    constructor(private readonly options: TableOptions) {
        this.grid.setAttribute('aria-label', options.label);
        this.grid.classList.toggle('activates', !!options.activate);
        this.grid.addEventListener('keydown', event => this.takeKey(event));
        this.body.addEventListener('click', event => {
            const row = (event.target as Element).closest('tr');
            // A drag that selects text ends in a click too.
            if (row && getSelection()?.isCollapsed !== false) {
                this.moveCursor(row.sectionRowIndex);
                this.activate();
            }
        });
        this.scroller.addEventListener('scroll', () => {
            const {scrollTop, scrollHeight, clientHeight} = this.scroller;
            if (scrollTop + 2 * clientHeight > scrollHeight)
                this.makeRows(this.body.rows.length + 1);
        });
    }

    /** The sorting, the search and the place are kept from the last answer. */
    show(answer: Answer): void {
        this.answer = answer;
        this.columns = shownColumns(answer).map(at => ({at, isText: isOfText(this.cellsOf(at))}));
        this.head.replaceChildren(...this.columns.map(column => this.heading(column)));
        this.notes.replaceChildren(...noteElements(answer.notes));
        const {scrollTop} = this.scroller;
        this.arrange(this.body.rows.length, this.cursor);
        this.scroller.scrollTop = scrollTop;
    }

    /** Leaves only the rows with a text that matches (see search.ts), and returns their number. */
    search(text: string): number {
        this.finder = finderOf(text);
        this.rearrange();
        return this.order.length;
    }

    private cellsOf(at: number): Cell[] {
        return this.answer.rows.map(row => row[at]);
    }

    private heading({at, isText}: ShownColumn): HTMLElement {
        const {key, title} = this.answer.columns[at];
        const sort = () => {
            const isRising = this.sorting?.key === key ? !this.sorting.isRising
                : !numbersOf(this.cellsOf(at));
            this.sorting = {key, isRising};
            this.rearrange();
        };
        return element('th', {class: isText && 'text'}, button(visibleText(title ?? ''), sort));
    }

    private matches(row: Cell[]): boolean {
        const {finder, answer} = this;
        // A name that is shown with a remark, or in a path, is also in the column "name".
        return !finder || row.some((cell, at) => typeof cell === 'string' &&
            (answer.columns[at].title !== null || answer.columns[at].key === 'name') &&
            finder(visibleText(cell)));
    }

    /** The bars go to the sorted column, if that is one of numbers. */
    private placeBars(sorted: ShownColumn | undefined): void {
        const styled = this.columns.filter(({at}) => this.answer.columns[at].style & Style.BAR);
        const barred = styled.length && sorted && !sorted.isText ? [sorted] : styled;
        for (const column of this.columns) {
            const numbers = barred.includes(column) ? numbersOf(this.cellsOf(column.at)) : null;
            const largest = numbers?.reduce((most, number) => Math.max(most, number), 0);
            column.bars = largest ? numbers?.map(number => number / largest) : undefined;
        }
    }

    /** A grid fills its short columns first, so long names are cut before a source line is. */
    private trackOf({at, isText, bars}: ShownColumn): string {
        if (!isText)
            return `minmax(max-content, ${bars ? '11rem' : 'auto'})`;
        const {key, title, unit} = this.answer.columns[at];
        const longest = this.answer.rows.reduce(
            (most, row) => Math.max(most, cellText(row[at], unit).length), title?.length ?? 0);
        const isName = key === 'name' || key === 'label';
        const least = isName && this.options.nameWidth || NARROWEST_TEXT;
        return longest <= least ? 'minmax(max-content, auto)' : `minmax(${least}ch, auto)`;
    }

    private rearrange(): void {
        this.arrange(0, -1);
        this.scroller.scrollTop = 0;
        this.options.changed?.();
    }

    private arrange(leastRows: number, cursor: number): void {
        const {answer, sorting} = this;
        const sorted = this.columns.find(({at}) => answer.columns[at].key === sorting?.key);
        const order = sorted && sorting ? sortedOrder(this.cellsOf(sorted.at), sorting.isRising)
            : [...answer.rows.keys()];
        this.order = order.filter(index => this.matches(answer.rows[index]));
        this.placeBars(sorted);
        this.columns.forEach((column, place) => this.head.cells[place].setAttribute('aria-sort',
            column !== sorted ? 'none' : sorting?.isRising ? 'ascending' : 'descending'));
        this.grid.style.gridTemplateColumns = this.columns.map(c => this.trackOf(c)).join(' ');
        this.scroller.hidden = this.order.length === 0;
        this.noMatch.hidden = this.order.length > 0 || answer.rows.length === 0;
        this.body.replaceChildren();
        this.makeRows(Math.max(leastRows, 1));
        this.moveCursor(Math.min(cursor, this.order.length - 1));
    }

    private makeRows(least: number): void {
        const {rowsAtOnce = 200, tone} = this.options;
        const end = Math.ceil(least / rowsAtOnce) * rowsAtOnce;
        this.body.append(...this.order.slice(this.body.rows.length, end).map(index =>
            element('tr', {class: tone?.(rowOf(this.answer, index))},
                ...this.columns.map(column => this.makeCell(index, column)))));
    }

    private makeCell(index: number, {at, isText, bars}: ShownColumn): HTMLElement {
        const {unit, style} = this.answer.columns[at];
        const whole = cellText(this.answer.rows[index][at], unit);
        if (!isText) {
            const cell = element('td', {class: bars && 'bar'}, whole);
            if (bars)
                cell.style.setProperty('--bar', `${100 * Math.max(bars[index], 0)}%`);
            return cell;
        }
        const text = whole.length > LONGEST_CELL ? `${whole.slice(0, LONGEST_CELL)}…` : whole;
        const cutting = style & Style.WRAP ? ' wraps' : style & Style.KEEP_END ? ' keeps-end' : '';
        return element('td', {class: `text${cutting}`, title: text.length > NARROWEST_TEXT && text},
            element('span', {}, ...marked(text, this.finder)));
    }

    private moveCursor(place: number): void {
        const last = this.body.querySelector('[aria-selected]');
        for (const name of ['id', 'aria-selected'])
            last?.removeAttribute(name);
        this.cursor = place;
        const row = this.body.rows.item(place);
        row?.setAttribute('id', this.id);
        row?.setAttribute('aria-selected', 'true');
        this.grid.setAttribute('aria-activedescendant', row ? this.id : '');
    }

    private activate(): void {
        const index = this.order[this.cursor];
        if (index !== undefined)
            this.options.activate?.(rowOf(this.answer, index), index);
    }

    private takeKey(event: KeyboardEvent): void {
        const step = KEY_STEPS.get(event.key);
        if (event.altKey || event.ctrlKey || event.metaKey)
            return;
        if (step) {
            // End goes to the last row that is made, which makes more.
            const place = Math.min(Math.max(this.cursor + step, 0), this.body.rows.length - 1);
            this.makeRows(place + 2);
            this.moveCursor(place);
            this.grid.focus({preventScroll: true});
            this.body.rows[place].cells[0].scrollIntoView({block: 'nearest'});
        } else if (event.key === 'Enter' && event.target === this.grid) {
            this.activate();
        } else {
            return;
        }
        event.preventDefault();
        event.stopPropagation();
    }
}
