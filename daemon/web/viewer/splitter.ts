// The line between the timeline and the panels, which sets their heights.
import {element} from '../common/dom';
import {onDrag} from './timeline/drag';

const FIRST_PERCENT = 38;
const KEY_STEP: Record<string, number | undefined> = {ArrowUp: 5, ArrowDown: -5};

export function splitter(below: HTMLElement): HTMLElement {
    const made = element('div', {
        class: 'splitter',
        role: 'separator',
        tabindex: 0,
        'aria-label': 'Height of the panels',
    });
    let percent = 0;
    const resize = (wanted: number): void => {
        percent = Math.min(Math.max(wanted, 4), 80);
        below.style.height = `${percent}%`;
        made.setAttribute('aria-valuenow', String(Math.round(percent)));
    };
    onDrag(made, () => ({move: event => resize(100 - (100 * event.clientY) / window.innerHeight)}));
    made.addEventListener('keydown', event => resize(percent + (KEY_STEP[event.key] ?? 0)));
    resize(FIRST_PERCENT);
    return made;
}
