// A flame graph in a web page, with its buttons and its tooltip.
import {button, element} from './dom';
import {ChosenBox, Flame, FlameData} from './flame';
import {hideTip, showTip} from './tip';

export type {ChosenBox, FlameData} from './flame';

export class FlameView {
    readonly flame: Flame;
    private readonly status = element('span', {role: 'status'});
    private readonly zoomOut = this.control(() => this.flame.zoomOut());
    private readonly swapSides = this.control(() => this.flame.swapSides());
    private readonly turnOver = this.control(() => this.flame.turnOver());
    readonly controls = element('span', {class: 'flame-controls'},
        this.status, this.zoomOut, this.swapSides, this.turnOver);
    private readonly canvas = element('div', {class: 'canvas'});
    readonly element = element('div', {class: 'flame-view'}, this.controls, this.canvas);

    constructor({choose}: {choose?: (box: ChosenBox) => void} = {}) {
        let drawnWidth = 0;
        this.flame = new Flame({
            width: () => drawnWidth = this.canvas.clientWidth,
            drawn: () => this.showState(),
            point: (drawing, lines, event) => {
                const {left, bottom} = drawing.getBoundingClientRect();
                showTip(event ?? {x: left, y: bottom - 8}, lines);
            },
            leave: hideTip,
            choose,
        });
        this.canvas.append(this.flame.picture);
        // A frame later, since drawing changes the height that is being observed.
        new ResizeObserver(() => requestAnimationFrame(() => {
            if (this.canvas.clientWidth !== drawnWidth)
                this.flame.draw();
        })).observe(this.canvas);
        this.showState();
    }

    show(data: FlameData): void {
        this.flame.show(data);
    }

    search(text: string): void {
        this.flame.search(text);
    }

    private control(press: () => void): HTMLElement {
        return button('', () => {
            press();
            this.flame.revealCursor();
        }, {class: 'button'});
    }

    private showState(): void {
        const {flame} = this;
        this.status.textContent = flame.matchText || (flame.isZoomed ? '' : 'Click a box to zoom');
        this.zoomOut.textContent = 'Zoom out';
        this.zoomOut.hidden = !flame.isZoomed;
        this.swapSides.textContent = flame.showsBase ? 'Show this run' : 'Show the base';
        this.swapSides.hidden = !flame.hasBase;
        this.turnOver.textContent = flame.isBottomUp ? 'Top down' : 'Bottom up';
    }
}
