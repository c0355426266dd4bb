// The one tooltip. Screen readers read it out, so it also tells where the keyboard is.
import {element} from './dom';

let tip: HTMLElement | undefined;

/** The first line is its heading. `x` and `y` are in the window. */
export function showTip({x, y}: {x: number, y: number}, lines: string[]): void {
    tip ??= document.body.appendChild(element('aside', {class: 'tip', role: 'status'}));
    tip.replaceChildren(...lines.map(line => element('div', {}, line)));
    const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
    const isLow = y + tip.offsetHeight + 24 > innerHeight;
    tip.style.transform = `translate(${Math.max(Math.min(x + 14, room), 0)}px, ` +
        `${Math.max(y + (isLow ? -tip.offsetHeight - 12 : 16), 0)}px)`;
}

export function hideTip(): void {
    tip?.replaceChildren();
}
