// The names beside the tracks, with their buttons. Only those in sight are in the document.
import {button, element} from '../../common/dom';
import {visibleText} from '../../common/units';
import {Process} from '../listing';
import {Viewer} from '../viewer';
import {PlacedGroup} from './layout';
import {AXIS_HEIGHT, Rows} from './rows';
import {TRACK_TYPES} from './tracks/types';

const NAME_HEIGHT = 24;

function without(ids: string[], id: string): string[] {
    return ids.filter(other => other !== id);
}

function detailOf({isHeading, isPinned, process, tid}: PlacedGroup): string {
    if (isHeading) return String(process.pid);
    return [tid || '', isPinned ? visibleText(process.name) : ''].join(' ').trim();
}

function processTip({command, state, cause}: Process): string {
    return `${visibleText(command)}\n${state} ${visibleText(cause)}`;
}

export class Headings {
    private readonly pinned = element('div', {class: 'pinned'});
    private readonly scrolled = element('div', {class: 'scrolled'});
    readonly element = element(
        'div',
        {class: 'headings', role: 'group', 'aria-label': 'Tracks'},
        this.pinned,
        this.scrolled,
    );
    private made = new Map<PlacedGroup, HTMLElement>();

    constructor(private readonly viewer: Viewer) {}

    show(rows: Rows): void {
        this.pinned.style.top = `${AXIS_HEIGHT}px`;
        this.pinned.style.height = `${rows.scrolledTop - AXIS_HEIGHT}px`;
        this.scrolled.style.top = `${rows.scrolledTop}px`;
        const groups = rows.shown.map(({group}) => group);
        if (groups.length !== this.made.size || groups.some(group => !this.made.has(group)))
            this.replace(groups);
        for (const {group, top, clipTop} of rows.shown) {
            const made = this.made.get(group);
            made?.style.setProperty('top', `${top - clipTop}px`);
            // The name stays in sight while a tall group scrolls by.
            const hidden = Math.min(Math.max(clipTop - top, 0), group.height - NAME_HEIGHT);
            made?.style.setProperty('--hidden', `${hidden}px`);
            made?.classList.toggle('cut', hidden > 0);
        }
    }

    private replace(groups: PlacedGroup[]): void {
        const focused = this.element.contains(document.activeElement) && document.activeElement?.id;
        this.made = new Map(groups.map(group => [group, this.made.get(group) ?? this.make(group)]));
        const of = (isPinned: boolean): HTMLElement[] =>
            [...this.made].filter(([group]) => group.isPinned === isPinned).map(([, made]) => made);
        this.pinned.replaceChildren(...of(true));
        this.scrolled.replaceChildren(...of(false));
        if (focused) {
            const successor =
                document.getElementById(focused) ?? this.element.closest<HTMLElement>('[tabindex]');
            successor?.focus({preventScroll: true});
        }
    }

    private make(group: PlacedGroup): HTMLElement {
        const {id, isFolded, isPinned, isHeading, process} = group;
        const title = visibleText(group.title);
        const fold = button(
            '',
            () => {
                const [folded, unfolded] = [
                    this.viewer.state.folded,
                    this.viewer.state.unfolded,
                ].map(ids => without(ids, id));
                (isFolded ? unfolded : folded).push(id);
                this.viewer.update({folded, unfolded});
            },
            {
                id: `fold-${id}`,
                class: 'fold',
                'aria-expanded': String(!isFolded),
                title: isHeading ? processTip(process) : title,
            },
        );
        fold.append(element('b', {}, title), element('small', {}, detailOf(group)));
        const pin =
            !isHeading &&
            button(
                '',
                () => {
                    const pinned = without(this.viewer.state.pinned, id);
                    this.viewer.update({pinned: isPinned ? pinned : [...pinned, id]});
                },
                {
                    id: `pin-${id}`,
                    class: 'pin',
                    'aria-pressed': String(isPinned),
                    'aria-label': `Pin ${title}`,
                    title: 'Pin to the top',
                },
            );

        const made = element('div', {class: isHeading ? 'group process' : 'group'});
        made.style.height = `${group.height}px`;
        for (const strip of group.strips.filter(({top}) => top >= NAME_HEIGHT - 8)) {
            const label = element('span', {class: 'strip'}, TRACK_TYPES[strip.track.kind].title);
            label.style.top = `${strip.top}px`;
            label.style.lineHeight = `${strip.rowHeight}px`;
            made.append(label);
        }
        made.append(element('div', {class: 'name'}, fold, pin));
        return made;
    }
}
