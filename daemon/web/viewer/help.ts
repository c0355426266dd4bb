// The list of keys and of what the mouse does.
import {button, element} from '../common/dom';
import {FINDING_KEYS, KeyGroup, MOVING_KEYS, SELECTING_KEYS} from './keys';

type Entry = Pick<KeyGroup, 'shown' | 'help'>;

const MOUSE: Entry[] = [
    {shown: ['Wheel'], help: 'zoom; with Shift, or over the names, scroll'},
    {shown: ['Drag'], help: 'move; with Shift, or on the axis, select a range'},
    {shown: ['Click'], help: 'select; twice, fit it'},
];

function section(title: string, entries: Entry[]): HTMLElement {
    return element(
        'section',
        {},
        element('h3', {}, title),
        element(
            'dl',
            {},
            ...entries.flatMap(({shown, help}) => [
                element('dt', {}, ...shown.map(key => element('kbd', {}, key))),
                element('dd', {}, help),
            ]),
        ),
    );
}

/** Returns a function that opens or closes it. */
export function addHelp(): () => void {
    const dialog: HTMLDialogElement = element(
        'dialog',
        {class: 'help', 'aria-label': 'Help'},
        element(
            'header',
            {},
            element('h2', {}, 'Keys'),
            button('Close', () => dialog.close()),
        ),
        element(
            'div',
            {},
            section('Moving', MOVING_KEYS),
            section('Selecting', SELECTING_KEYS),
            section('Finding', FINDING_KEYS),
            section('Mouse', MOUSE),
        ),
        element(
            'p',
            {},
            'Where zones are too narrow to show, the colour is that of the longest, ',
            'and is paler the less time they fill. A red flag marks one that is far longer than ',
            'those around it. Stripes mark time with lost or deleted events.',
        ),
    );
    document.body.append(dialog);
    return () => (dialog.open ? dialog.close() : dialog.showModal());
}
