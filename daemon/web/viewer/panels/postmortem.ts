// How the run ended, or what it was doing at the end of the range: crashes, deadlocks, open zones.
import {Row} from '../../common/answer';
import {CRASH, LOCK_WAIT, SEVERITIES} from '../details';
import {Selection} from '../state';
import {Viewer} from '../viewer';
import {toneOfSeverity} from './lists';
import {Panel, section} from './panel';
import {goTo, momentOf} from './places';
import {ScopedPanel} from './scope';

const THREADS = 100;

function placeOf(viewer: Viewer, row: Row): Selection | null {
    switch (row.kind) {
    case 'zone':
        return momentOf(viewer, row, 'zones', {row: Number(row.depth)});
    case 'deadlock':
    case 'lock':
        return momentOf(viewer, row, 'locks',
            row.state === 'held' ? {row: 1} : {detail: LOCK_WAIT});
    case 'message':
        return momentOf(viewer, row, 'events', {detail: SEVERITIES.indexOf(String(row.state))});
    case 'crash':
        return momentOf(viewer, row, 'events', {detail: CRASH});
    case 'span':
        return momentOf(viewer, row);
    default:
        // A duration here is one that ended at that time.
        return momentOf(viewer, {...row, duration_ns: null});
    }
}

function toneOf({kind, state}: Row): string | undefined {
    if (kind === 'process' || kind === 'thread' || kind === 'fiber')
        return 'strong';
    return kind === 'crash' || kind === 'deadlock' || state === 'waiting' ? 'bad'
        : toneOfSeverity(state);
}

export function postmortemPanel(viewer: Viewer): Panel {
    const panel = new ScopedPanel(viewer, 'postmortem');
    panel.body.append(section(null, panel.table({
        label: 'Postmortem',
        question: () => panel.question('postmortem', {since: undefined, top: THREADS}),
        activate: row => goTo(viewer, placeOf(viewer, row)),
        tone: toneOf,
        idle: panel.idle,
    }).element));
    return panel;
}
