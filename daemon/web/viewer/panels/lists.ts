// The panels that are a table whose rows lead to their moment.
import {Cell, Row} from '../../common/answer';
import {element} from '../../common/dom';
import {GapRow, LOCK_WAIT, SEVERITIES} from '../details';
import {Viewer} from '../viewer';
import {hiding, rowsOf} from './ask';
import {Choices, Panel, section, TableSource} from './panel';
import {goTo, momentOf} from './places';
import {ScopedPanel} from './scope';
import {stackList} from './widgets';

const ROWS = 1000;

export function toneOfSeverity(severity: Cell): string | undefined {
    return severity === 'warning' ? severity
        : severity === 'error' || severity === 'fatal' ? 'bad' : undefined;
}

/** A table, and beside it the call stack of the row that was chosen, or else of the first. */
function appendWithStack(panel: Panel, source: TableSource): void {
    const frames = element('div', {class: 'scrolls', tabindex: 0, 'aria-label': 'Call stack'});
    const part = section('Call stack', frames);
    let shown: Cell | undefined;
    const show = (row?: Row): void => {
        part.hidden = !row?.frames;
        if (row?.frames !== shown)
            frames.replaceChildren(stackList(String(row?.frames ?? '')));
        shown = row?.frames;
    };
    show();
    const table = panel.table({
        ...source,
        activate: (row, index) => {
            show(row);
            if (!row.frames)
                source.activate?.(row, index);
        },
        adapt: answer => {
            const rows = rowsOf(answer);
            show(rows.find(row => shown && row.frames === shown) ?? rows[0]);
            return answer;
        },
    });
    panel.body.classList.add('with-stack');
    panel.body.append(section(null, table.element), part);
}

export function messagesPanel(viewer: Viewer): Panel {
    const panel = new ScopedPanel(viewer, 'messages');
    const severities: Choices = SEVERITIES.map((severity, rank) =>
        [severity, rank === 0 ? 'any' : severity === 'fatal' ? severity : `${severity} or worse`]);
    const sorts: Choices = [['time', 'the earliest'], ['severity', 'the most severe']];
    panel.toolbar.append(panel.input('grep', 'Text', 'regular expression'),
        panel.select('severity', 'Severity', () => severities),
        panel.select('messages', 'First', () => sorts));
    panel.body.append(section(null, panel.table({
        label: 'Messages',
        question: () => panel.question('messages', {
            grep: panel.option('grep'), severity: panel.chosen('severity', severities),
            sort: panel.chosen('messages', sorts), top: ROWS,
        }),
        tone: row => toneOfSeverity(row.severity),
        activate: row => goTo(viewer, momentOf(viewer, row, 'events',
            {detail: SEVERITIES.indexOf(String(row.severity))})),
        idle: panel.idle,
    }).element));
    return panel;
}

export function locksPanel(viewer: Viewer): Panel {
    const panel = new ScopedPanel(viewer, 'locks');
    const views: Choices = [
        ['lock', 'lock'], ['holder', 'line that takes it'], ['stack', 'call stack'],
        ['thread', 'thread'],
    ];
    const sorts: Choices = [
        ['', 'automatic'], ['wait', 'time waited'], ['blocking', 'time that others waited'],
        ['hold', 'time held'], ['count', 'times taken'], ['contended', 'times contended'],
    ];
    const activate = (row: Row): void => {
        if (typeof row.wait_max_time_ns !== 'number') {
            viewer.emit('message', 'wait_max_time_ns' in row
                ? 'No thread had to wait for that lock.'
                : 'Only the row of a lock leads to a moment, its longest wait.');
            return;
        }
        const wait = {
            ...row, start_ns: row.wait_max_time_ns, duration_ns: row.wait_max_ns,
            tid: row.wait_max_tid,
        };
        goTo(viewer, momentOf(viewer, wait, 'locks', {detail: LOCK_WAIT}));
    };
    panel.toolbar.append(panel.select('locks', 'A row for each', () => views),
        panel.select('locks-sort', 'Rank by', () => sorts));
    appendWithStack(panel, {
        label: 'Locks',
        question: () => panel.question('locks', {
            by: panel.chosen('locks', views), sort: panel.chosen('locks-sort', sorts) || undefined,
            top: ROWS,
        }),
        activate,
        idle: panel.idle,
    });
    return panel;
}

export function memoryPanel(viewer: Viewer): Panel {
    const panel = new ScopedPanel(viewer, 'memory');
    const views: Choices = [['pool', 'pool'], ['path', 'line'], ['stack', 'call stack']];
    const sorts: Choices = [
        ['live', 'live bytes'], ['peak', 'bytes at the peak'], ['total', 'bytes allocated'],
        ['count', 'blocks'],
    ];
    const activate = (row: Row): void => {
        if (typeof row.peak_time_ns === 'number')
            goTo(viewer, momentOf(viewer, {...row, time_ns: row.peak_time_ns}, 'memory'));
        else
            viewer.emit('message', 'Only the row of a pool leads to a moment, its peak.');
    };
    panel.toolbar.append(panel.select('memory', 'A row for each', () => views),
        panel.select('memory-sort', 'Rank by', () => sorts));
    appendWithStack(panel, {
        label: 'Memory',
        question: () => panel.question('memory', {
            by: panel.chosen('memory', views), sort: panel.chosen('memory-sort', sorts), top: ROWS,
        }),
        activate,
        idle: panel.idle,
    });
    return panel;
}

export function framesPanel(viewer: Viewer): Panel {
    const panel = new ScopedPanel(viewer, 'frames');
    const rates = panel.table({
        label: 'Frame rates',
        question: () => panel.question('frames', {top: ROWS}),
        activate: row => viewer.setOptions({frames: String(row.name)}),
        adapt: answer => hiding(answer, 'place'),
        idle: panel.idle,
    });
    const worst = panel.table({
        label: 'The worst frames',
        question: () =>
            panel.question('frames', {by: 'frame', zone: panel.option('frames'), top: ROWS}),
        activate: row => goTo(viewer, momentOf(viewer, row, 'frames'), true),
        adapt: answer => ({...answer, notes: []}),
    });
    panel.toolbar.append(panel.input('frames', 'Name', 'name or glob'));
    panel.body.append(section('Rates', rates.element), section('The worst', worst.element));
    return panel;
}

export function missesPanel(viewer: Viewer): Panel {
    const panel = new ScopedPanel(viewer, 'misses');
    panel.body.append(section(null, panel.table({
        label: 'Deadline misses',
        question: () => panel.question('misses', {top: ROWS}),
        activate: row => goTo(viewer,
            momentOf(viewer, row, 'gaps', {row: GapRow.Misses, site: Number(row.miss)}), true),
        idle: panel.idle,
    }).element));
    return panel;
}
