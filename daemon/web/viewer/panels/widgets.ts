// Small pieces that several panels show.
import {colorOfName, cssColor} from '../../common/colors';
import {Child, element} from '../../common/dom';
import {visibleText} from '../../common/units';

const FOCUSABLE = 'button, [tabindex]';

/** Pairs of a label and a value. Those without a value are left out. */
export function facts(...pairs: [string, Child][]): HTMLElement {
    return element('dl', {class: 'panel-facts'}, ...pairs.flatMap(([label, value]) =>
        value ? [element('dt', {}, label), element('dd', {}, value)] : []));
}

/** Users' text that may have several lines. */
export function lines(text: string): HTMLElement {
    return element('pre', {}, text.split('\n').map(visibleText).join('\n'));
}

/** A call stack has a line for each frame: "name (file:line)", or only the name. */
export function stackList(stack: string): HTMLElement {
    return element('ol', {class: 'call-stack'}, ...stack.split('\n').map(visibleText).map(frame => {
        const [, name = frame, place] = /^(.*) \((?:[^()]*\/)?([^/()]*:\d+)\)$/.exec(frame) ?? [];
        return element('li', {title: frame}, name, place && element('span', {}, ` ${place}`));
    }));
}

/** A name beside the colour that the timeline gives it. */
export function titleOf(name: string, color: number | null, ...more: Child[]): HTMLElement[] {
    const swatch = element('span', {class: 'swatch'});
    swatch.style.background = cssColor(color ?? colorOfName(name));
    const shown = visibleText(name);
    const aside = element('span', {class: 'aside'}, ...more);
    return [swatch, element('b', {title: shown}, shown), aside];
}

/** If the focus was in what is replaced, it goes to the same place in what is new. */
export function replaceKeepingFocus(parent: HTMLElement, ...children: Node[]): void {
    const place = [...parent.querySelectorAll(FOCUSABLE)].findIndex(each => each.matches(':focus'));
    parent.replaceChildren(...children);
    parent.querySelectorAll<HTMLElement>(FOCUSABLE)[place]?.focus({preventScroll: true});
}
