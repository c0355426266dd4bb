// The one flame graph. It is SVG alone, so that it also works in a file that is no web page.
import {colorOfName, cssColor} from './colors';
import {shape} from './dom';
import {bottomUp, Box, changeShader, figuresOf, FlameData, isMatch, layOut, matchedTime, pathOf,
    Placed, readBoxes} from './flame_boxes';
import {Finder, finderOf} from './search';
import {visibleText} from './units';

export type {FlameData} from './flame_boxes';

export interface ChosenBox {
    name: string;
    /** The names of its callers and then its own, outermost first; empty for the root. */
    path: string[];
}

export interface FlameOptions {
    /** The picture's width in pixels. */
    width: () => number;
    drawn: (height: number) => void;
    /** The mouse, or the keyboard if there is no `event`, has come to a box. */
    point: (drawing: SVGElement, lines: string[], event?: MouseEvent) => void;
    leave?: () => void;
    /** A box was clicked, or Enter was pressed on it. */
    choose?: (box: ChosenBox) => void;
}

// flame_picture.c draws rows of the same height.
const ROW_HEIGHT = 18;
const NARROWEST_PIXELS = 0.8;
const NARROWEST_OUTLINED_PIXELS = 3;
const NARROWEST_LABEL_PIXELS = 22;
const LONGEST_LABEL = 400;
const NO_DATA: FlameData = {names: ['all'], counts: 'call', boxes: [[0, 0, 0, 0, 0]]};

function labelOf(box: Box): string {
    const name = visibleText(box.name);
    return name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL)}…` : name;
}

export class Flame {
    private readonly layer = shape('g');
    readonly picture = shape('svg', {class: 'flame', width: '100%', tabindex: 0,
        role: 'application',
        'aria-label': 'Flame graph. The arrow keys move, Enter zooms in, and Escape zooms out.'},
    this.layer);

    isBottomUp = false;
    /** Whether the widths are the base's, in which paths that have gone can be seen. */
    showsBase = false;
    private data = NO_DATA;
    private boxes = readBoxes(NO_DATA);
    private root = this.boxes[0];
    private focus = this.root;
    private cursor = this.root;
    private finder: Finder | null = null;
    private shadeOf?: (box: Box) => string;
    private drawings = new Map<Box, Placed & {drawing: SVGElement}>();
    private boxesByDrawing = new WeakMap<Element, Box>();

    constructor(private readonly options: FlameOptions) {
        const {picture} = this;
        picture.addEventListener('click', event => this.choose(this.boxAt(event)));
        picture.addEventListener('pointermove', event => this.point(this.boxAt(event), event));
        picture.addEventListener('pointerleave', () => options.leave?.());
        picture.addEventListener('blur', () => options.leave?.());
        picture.addEventListener('keydown', event => this.takeKey(event));
    }

    get hasBase(): boolean {
        return this.root.sides.length > 1;
    }

    get isZoomed(): boolean {
        return this.focus !== this.root;
    }

    /** How much of the time the search matches, as a sentence; empty without a search. */
    get matchText(): string {
        const time = this.finder && matchedTime(this.boxes[0], this.side, this.finder);
        const whole = this.data.counts === 'block' ? 'memory' : 'time';
        return time === null ? '' : time ? `${this.shareText(time)} of the ${whole} matches`
            : 'No box matches';
    }

    get hasMatch(): boolean {
        const {finder} = this;
        return !!finder && this.boxes.some(box => isMatch(box, finder));
    }

    /** The zoom is kept as far as its path is still there. */
    show(data: FlameData): void {
        const path = pathOf(this.focus);
        this.data = data;
        this.boxes = readBoxes(data);
        this.chooseRoot();
        this.showsBase &&= this.hasBase;
        let focus = this.root;
        for (const {name} of path) {
            const child = focus.children.find(each => each.name === name && this.totalOf(each));
            if (!child)
                break;
            focus = child;
        }
        this.zoom(focus);
    }

    turnOver(): void {
        this.isBottomUp = !this.isBottomUp;
        this.chooseRoot();
        this.zoomOut();
    }

    swapSides(): void {
        this.showsBase = !this.showsBase;
        this.zoom(this.totalOf(this.focus) ? this.focus : this.root);
    }

    zoomOut(): void {
        this.zoom(this.root);
    }

    /** Marks the boxes that match; see search.ts. */
    search(text: string): void {
        this.finder = finderOf(text);
        this.draw();
    }

    draw(): void {
        const pixels = Math.max(this.options.width(), 1);
        const placed = layOut(this.focus, this.side, NARROWEST_PIXELS / pixels);
        const rows = placed.reduce((most, {row}) => Math.max(most, row + 1), 0);
        const focusRow = pathOf(this.focus).length;
        this.layer.replaceChildren();
        this.drawings.clear();
        for (const place of placed) {
            const y = (this.isBottomUp ? rows - 1 - place.row : place.row) * ROW_HEIGHT;
            const drawing = this.drawBox(place, y, pixels, place.row < focusRow);
            this.drawings.set(place.box, {...place, drawing});
            this.boxesByDrawing.set(this.layer.appendChild(drawing), place.box);
        }
        this.moveCursor(this.drawings.has(this.cursor) ? this.cursor : this.focus);
        this.picture.setAttribute('height', String(rows * ROW_HEIGHT));
        this.options.drawn(rows * ROW_HEIGHT);
    }

    private get side(): number {
        return Number(this.showsBase);
    }

    private chooseRoot(): void {
        this.root = this.isBottomUp ? bottomUp(this.boxes) : this.boxes[0];
        this.shadeOf = !this.hasBase ? undefined
            : changeShader(this.root, this.isBottomUp ? this.root.children : this.boxes);
    }

    private totalOf(box: Box): number {
        return box.sides[this.side].total;
    }

    private shareText(ns: number): string {
        const percent = 100 * ns / (this.totalOf(this.root) || 1);
        return percent > 0 && percent < 0.05 ? 'Under 0.1%' : `${percent.toFixed(1)}%`;
    }

    private drawBox({box, left, width}: Placed, y: number, pixels: number, isCaller: boolean) {
        const shade = this.shadeOf?.(box) ?? (box.parent ? '' : 'same');
        const state = !this.finder ? (isCaller ? 'faint' : '')
            : isMatch(box, this.finder) ? 'found' : 'faint';
        // An inner <svg> cuts its label off at its edge, whatever the font.
        return shape('svg', {x: `${100 * left}%`, y, width: `${100 * width}%`, height: ROW_HEIGHT,
            class: `${shade} ${state}`, fill: !shade && cssColor(colorOfName(box.name))},
        shape('rect', {width: '100%', height: '100%', rx: 3,
            class: width * pixels < NARROWEST_OUTLINED_PIXELS && 'thin'}),
        width * pixels >= NARROWEST_LABEL_PIXELS && shape('text', {x: 4, y: 13}, labelOf(box)));
    }

    private boxAt(event: Event): Box | undefined {
        const drawing = (event.target as Element).closest('svg');
        return drawing ? this.boxesByDrawing.get(drawing) : undefined;
    }

    private point(box: Box | undefined, event?: MouseEvent): void {
        const drawing = box && this.drawings.get(box)?.drawing;
        if (box && drawing) {
            this.options.point(drawing, [labelOf(box),
                `${this.shareText(this.totalOf(box))} of all`,
                ...figuresOf(box, this.data.counts)], event);
        } else {
            this.options.leave?.();
        }
    }

    private zoom(box: Box): void {
        this.focus = this.cursor = box;
        this.draw();
    }

    private choose(box: Box | undefined): void {
        if (!box)
            return;
        this.zoom(box);
        this.revealCursor();
        const path = pathOf(box).map(({name}) => name);
        this.options.choose?.({name: box.name, path: this.isBottomUp ? path.reverse() : path});
    }

    /** Scrolls to the keyboard's box, which after a zoom is the one that was zoomed into. */
    revealCursor(): void {
        this.drawings.get(this.cursor)?.drawing.scrollIntoView({block: 'nearest'});
    }

    private moveCursor(box: Box): void {
        this.drawings.get(this.cursor)?.drawing.classList.remove('cursor');
        this.drawings.get(this.cursor = box)?.drawing.classList.add('cursor');
    }

    /** The box that an arrow key leads to; the cursor's own at an edge. */
    private neighbour(key: string): Box {
        const {cursor, drawings} = this;
        if (key === 'ArrowLeft' || key === 'ArrowRight') {
            const row = [...drawings.values()]
                .filter(each => each.row === drawings.get(cursor)?.row).map(({box}) => box);
            return row[row.indexOf(cursor) + (key === 'ArrowLeft' ? -1 : 1)] ?? cursor;
        }
        const isToRoot = (key === 'ArrowUp') !== this.isBottomUp;
        const next = isToRoot ? cursor.parent : cursor.children.find(box => drawings.has(box));
        return next ?? cursor;
    }

    private takeKey(event: KeyboardEvent): void {
        if (event.altKey || event.ctrlKey || event.metaKey)
            return;
        if (event.key.startsWith('Arrow'))
            this.moveCursor(this.neighbour(event.key));
        else if (event.key === 'Enter')
            this.choose(this.cursor);
        else if (event.key === 'Escape' && this.isZoomed)
            this.zoomOut();
        else
            return;
        event.preventDefault();
        event.stopPropagation();
        this.revealCursor();
        this.point(this.cursor);
    }
}
