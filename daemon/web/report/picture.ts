// The script of a flame graph that is a file of its own.
import {shape} from '../common/dom';
import {Flame} from '../common/flame';
import {all, readFlame} from './written';

const root = document.documentElement;
const [written] = all('.flame');
const top = Number(written.getAttribute('y'));

function control(press: () => void): SVGElement {
    const made = shape('tspan', {dx: 16, tabindex: 0, role: 'button'});
    made.addEventListener('click', press);
    made.addEventListener('keydown', event => event.key === 'Enter' && press());
    return made;
}

const swapSides = control(() => flame.swapSides());
const turnOver = control(() => flame.turnOver());
const search = control(() => flame.search(prompt('Mark the boxes whose names have:') ?? ''));
const flame: Flame = new Flame({
    width: () => root.clientWidth || innerWidth,
    drawn: height => {
        root.setAttribute('height', String(top + height));
        swapSides.textContent = flame.showsBase ? 'Show this run' : 'Show the base';
        turnOver.textContent = flame.isBottomUp ? 'Top down' : 'Bottom up';
        search.textContent = flame.matchText || 'Search';
    },
    point: (_, lines) => details.textContent = lines.join(' · '),
    leave: () => details.textContent = '',
});
// export_svg.c leaves the last line of the heading empty for this.
const details = shape('text', {class: 'details', x: 8, y: top - 8, role: 'status'});

root.setAttribute('width', '100%');
flame.picture.setAttribute('y', String(top));
flame.show(readFlame(written));
written.replaceWith(details, flame.picture, shape('text', {class: 'controls', x: '98%', y: 22},
    flame.hasBase && swapSides, turnOver, search));
addEventListener('keydown', event => event.key === 'Escape' && flame.zoomOut());
addEventListener('resize', () => flame.draw());
