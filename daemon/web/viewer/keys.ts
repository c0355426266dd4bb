// Every key of the viewer. The help is made from the same table.
import {Speed} from './timeline/motion';
import {Timeline} from './timeline/timeline';

/** What the keys act on, beside the timeline. */
export interface Controls {
    timeline: Timeline;
    focusSearch(): void;
    focusTrackFilter(): void;
    focusPanels(): void;
    findNext(direction: number): void;
    toggleOnlyMatches(): void;
    toggleHelp(): void;
}

interface Binding {
    /** Places on the keyboard (KeyW), which are the same in every layout; or else characters. */
    keys: string[];
    act(controls: Controls, event: KeyboardEvent): void;
}

export interface KeyGroup {
    shown: string[];
    help: string;
    bindings: Binding[];
}

function held(speed: Speed, ...keys: string[]): Binding {
    return {keys, act: ({timeline}, event) => timeline.motion.press(event, speed)};
}

function step(along: number, down: number, ...keys: string[]): Binding {
    return {keys, act: ({timeline}) => timeline.picker.step(along, down)};
}

function single(shown: string, key: string, help: string, act: Binding['act']): KeyGroup {
    return {shown: [shown], help, bindings: [{keys: [key], act}]};
}

export const MOVING_KEYS: KeyGroup[] = [
    {
        shown: ['W', 'S'],
        help: 'zoom in, out; also + and -',
        bindings: [held({zoom: -4}, 'KeyW', '+', '='), held({zoom: 4}, 'KeyS', '-')],
    },
    {
        shown: ['A', 'D'],
        help: 'go left, right; also ← and →',
        bindings: [held({pan: -1}, 'KeyA', 'ArrowLeft'), held({pan: 1}, 'KeyD', 'ArrowRight')],
    },
    {
        shown: ['↑', '↓'],
        help: 'scroll the tracks; also Page Up and Page Down',
        bindings: [
            held({scroll: -700}, 'ArrowUp'),
            held({scroll: 700}, 'ArrowDown'),
            {keys: ['PageUp'], act: ({timeline}) => timeline.scrollBy(-0.8 * timeline.height)},
            {keys: ['PageDown'], act: ({timeline}) => timeline.scrollBy(0.8 * timeline.height)},
        ],
    },
    single('F', 'f', 'fit the selection, or else everything', ({timeline: {camera, viewer}}) =>
        viewer.state.selection ? camera.fit(viewer.state.selection) : camera.fitAll(),
    ),
    single('0', '0', 'fit everything', ({timeline}) => timeline.camera.fitAll()),
    single('L', 'l', 'follow what is running now', ({timeline}) => timeline.viewer.openRuns([])),
];

export const SELECTING_KEYS: KeyGroup[] = [
    single('Enter', 'Enter', 'select the zone in the middle', ({timeline}) =>
        timeline.picker.pickMiddle(),
    ),
    {
        shown: [',', '.'],
        help: 'select the one before, after; also Shift with ← and →',
        bindings: [step(-1, 0, ',', 'Shift+ArrowLeft'), step(1, 0, '.', 'Shift+ArrowRight')],
    },
    {
        shown: ['Shift+↑', 'Shift+↓'],
        help: 'select the one above, below',
        bindings: [step(0, -1, 'Shift+ArrowUp'), step(0, 1, 'Shift+ArrowDown')],
    },
    single(
        'M',
        'm',
        'make a range of the selection, or else of the time in sight',
        ({timeline: {camera, viewer}}) => {
            const {selection} = viewer.state;
            const {start, end} = selection && selection.kind !== 'range' ? selection : camera.range;
            viewer.select({
                kind: 'range',
                start: Math.round(Math.max(start, 0)),
                end: Math.round(Math.max(end, 0)),
            });
        },
    ),
    single('Esc', 'Escape', 'clear the selection', ({timeline}) => timeline.viewer.select(null)),
];

export const FINDING_KEYS: KeyGroup[] = [
    single('/', '/', 'search for zones', controls => controls.focusSearch()),
    {
        shown: ['N', 'Shift+N'],
        help: 'the next match, the one before',
        bindings: [
            {keys: ['n'], act: controls => controls.findNext(1)},
            {keys: ['N'], act: controls => controls.findNext(-1)},
        ],
    },
    single('O', 'o', 'show only the matching zones', controls => controls.toggleOnlyMatches()),
    single('T', 't', 'filter the tracks', controls => controls.focusTrackFilter()),
    single('P', 'p', 'go to the panels; Esc comes back', controls => controls.focusPanels()),
    single('?', '?', 'this help', controls => controls.toggleHelp()),
];

const BINDINGS = [...MOVING_KEYS, ...SELECTING_KEYS, ...FINDING_KEYS].flatMap(
    ({bindings}) => bindings,
);
/** Buttons, lists and the panels have their own use for these. */
const TIMELINE_ONLY = /^(Arrow|Page|Enter)/;

function bindingOf(event: KeyboardEvent): Binding | undefined {
    const names = [event.shiftKey ? `Shift+${event.code}` : event.code, event.key];
    return names.map(name => BINDINGS.find(({keys}) => keys.includes(name))).find(Boolean);
}

export function listenToKeys(controls: Controls): void {
    const {element} = controls.timeline;
    window.addEventListener('keydown', event => {
        const {target} = event;
        if (
            event.defaultPrevented ||
            event.ctrlKey ||
            event.metaKey ||
            event.altKey ||
            !(target instanceof Element)
        )
            return;
        const isOnTimeline = target === element || target === document.body;
        if (target.closest('dialog') && event.key !== '?') return;
        if (event.key === 'Escape' && !isOnTimeline) {
            event.preventDefault();
            element.focus();
            return;
        }
        const isOnHeading = element.contains(target) && event.key !== 'Enter';
        if (
            target.matches('input, textarea, select') ||
            (TIMELINE_ONLY.test(event.key) && !isOnTimeline && !isOnHeading)
        )
            return;
        const binding = bindingOf(event);
        if (binding) {
            event.preventDefault();
            binding.act(controls, event);
        }
    });
}
