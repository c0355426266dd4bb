// One zone or span: its figures against its namesakes, the zones around and inside it, its source.
import {Answer, Row} from '../../common/answer';
import {button, element} from '../../common/dom';
import {HistogramData, histogramFigure} from '../../common/histogram';
import {noteElements, Table} from '../../common/table';
import {countText, durationText, timeText, visibleText} from '../../common/units';
import {Item} from '../state';
import {Viewer} from '../viewer';
import {ask, askHistogram, hiding, ns, numberAt, Question, rowsOf} from './ask';
import {findNext, inProcess, zonesAt} from './calls';
import {explanationPart} from './explanation';
import {Panel, section, sideBySide} from './panel';
import {callOf, goTo, nearest, originOf, selectedItem} from './places';
import {showZone} from './ranking';
import {rangeOption} from './scope';
import {sourcePart} from './source';
import {facts, lines, replaceKeepingFocus, stackList, titleOf} from './widgets';

const CHILDREN = 200;
const MOST_PARENTS = 256;
const SPANS_AT_ONCE = 10000;

/** The drawing knows a span only by its times. One that was open may have ended since. */
async function findSpan(viewer: Viewer, item: Item, signal: AbortSignal): Promise<Row | undefined> {
    const origin = originOf(viewer, item.process);
    const [start, end] = [item.start - origin, item.end - origin];
    const spans = rowsOf(await ask({
        question: 'calls', run: viewer.process(item.process)?.run, 'process-key': item.process,
        search: item.name, at: ns((start + end) / 2), top: SPANS_AT_ONCE,
    }, signal)).filter(row => row.kind === 'span' && row.start_ns === start);
    return nearest(spans, row => Number(row.end_ns) - end);
}

async function askAbout(viewer: Viewer, item: Item, signal: AbortSignal): Promise<Answer> {
    const question = {
        question: 'call', run: viewer.process(item.process)?.run, 'process-key': item.process,
        top: CHILDREN,
    };
    const startingAt = (start: number) => ({'starts-after': ns(start), 'starts-before': ns(start)});
    if (item.kind !== 'spans') {
        return ask({
            ...question, ...startingAt(item.start - originOf(viewer, item.process)),
            'thread-key': item.key, 'at-depth': item.row,
        }, signal);
    }
    const span = await findSpan(viewer, item, signal);
    if (!span)
        throw new Error('This span has no figures: it has not ended, or is no longer stored.');
    return ask({
        ...question, ...startingAt(Number(span.start_ns)), zone: String(span.name),
        'thread-key': Number(span.thread_key), under: ns(Number(span.duration_ns) + 1),
    }, signal);
}

/** Takes each number as it was written, since JSON.parse() would round a long id. */
function attributesOf(call: Row): [string, HTMLElement][] {
    const member = /("(?:[^"\\]|\\.)*"):(?:("(?:[^"\\]|\\.)*")|([^,}]+))/g;
    const unquoted = (json = '""'): string => String(JSON.parse(json));
    return [...String(call.attributes ?? '').matchAll(member)].map(([, key, text, other]) =>
        [visibleText(unquoted(key)), lines(other ?? unquoted(text))]);
}

function factsOf(call: Row): HTMLElement {
    const duration = Number(call.duration_ns);
    const part = (key: string): string => `${durationText(Number(call[key]))}` +
        (duration > 0 ? ` (${Math.round(100 * Number(call[key]) / duration)}%)` : '');
    const paused = Number(call.end_ns) - Number(call.start_ns) - duration;
    return facts(
        ['Lasted', durationText(duration)],
        ['Self', call.kind === 'zone' && part('self_ns')],
        ['Running', call.running_ns !== duration && part('running_ns')],
        ['Paused', paused > 0 && durationText(paused)],
        ['Started', timeText(Number(call.start_ns))],
        [call.kind === 'span' ? 'Ended on' : 'Thread',
            `${visibleText(String(call.thread))} (${call.tid})`],
        ['Process', `${visibleText(String(call.process))} (${call.pid})`],
        ['Value', call.value !== null && String(call.value)],
        ['Text', call.text !== null && lines(String(call.text))],
        ...attributesOf(call),
        ['Stack', call.stack !== null && stackList(String(call.stack))]);
}

function standingOf(call: Row): string {
    if (call.count === null)
        return 'Tracing of this function stopped, so its other calls are not known.';
    const count = Number(call.count);
    if (count === 0)
        return 'No call of this name has finished.';
    if (count === 1 && call.state === 'closed')
        return 'It is the only call of this name.';
    const ratio = Number(call.duration_ns) / Number(call.p50_ns);
    const place = Number(call.duration_ns) >= Number(call.max_ns) ? 'The longest'
        : `Longer than ${Math.floor(100 * Number(call.shorter) / count)}%`;
    const factor = ratio >= 99.5 ? countText(Math.round(ratio)) : ratio.toPrecision(2);
    const times = Number.isFinite(ratio) ? `; ${factor}× the median` : '';
    return `${place} of ${countText(count, 'call')}${times}.`;
}

function namesakesPart(panel: Panel, call: () => Row | null): HTMLElement {
    const {viewer} = panel;
    const standing = element('p', {class: 'verdict'});
    const figure = element('div');
    let shown: {zone: string; data: HistogramData} | undefined;
    const draw = (): void => {
        const own = call();
        standing.textContent = own && standingOf(own);
        if (!shown || own?.name !== shown.zone)
            return;
        const {zone, data} = shown;
        const wholeRun = {...rangeOption(null), run: `${own.run}`, process: '', thread: ''};
        replaceKeepingFocus(figure, histogramFigure(zone, data,
            bar => showZone(viewer, zone, bar, wholeRun), Number(own.duration_ns)));
    };
    const loader = panel.loader(figure, {
        input: () => {
            const own = call();
            return own?.count ? {run: Number(own.run), zone: String(own.name)} : null;
        },
        fetch: askHistogram,
        show: ({graph}, {zone}) => {
            shown = {zone: String(zone), data: graph};
            draw();
        },
    });
    panel.watch(call, draw);
    return section('Against its namesakes', standing, loader.element);
}

/** The rows of `call`, with the children's names indented. */
function family(answer: Answer): Answer {
    const name = answer.columns.findIndex(({key}) => key === 'name');
    const labels =
        rowsOf(answer).map(row => (row.role === 'child' ? '   ' : '') + String(row.name));
    return hiding({
        ...answer,
        columns: [{...answer.columns[name], key: 'label'}, ...answer.columns],
        rows: answer.rows.map((cells, index) => [labels[index], ...cells]),
        notes: answer.notes.filter(({code}) => code === 'more_rows'),
    }, 'name', 'role', 'start_ns', 'place');
}

export function zonePanel(viewer: Viewer): Panel {
    const panel = new Panel(viewer, 'zone');
    /** The fields of `call`. They are of the last selection while the next one is loading. */
    let call: Row | null = null;
    let shownItem: Item | undefined;

    const goToRelative = (row: Row): void => {
        const item = call && callOf(viewer, call);
        if (!item || row.role !== 'child')
            return goTo(viewer, callOf(viewer, {...call, ...row}));
        const inset = Math.min(1, (item.end - item.start) >> 1);
        const place =
            {...item, row: item.row + 1, start: item.start + inset, end: item.end - inset};
        const longest = {zone: String(row.name), top: 1};
        panel.goToFound(async signal => (await zonesAt(viewer, place, longest, signal))[0] ?? null,
            'Those calls are not stored individually.');
    };
    const step = (label: string, direction: number): HTMLElement => button(label, () => {
        const from = call && callOf(viewer, call);
        if (from) {
            panel.goToFound(
                signal => findNext(viewer, {zone: from.name}, from.start, direction, signal),
                `There is no ${direction > 0 ? 'later' : 'earlier'} call of this name.`);
        }
    }, {class: 'button'});

    const title = element('h2');
    const own = element('div', {class: 'scrolls'});
    const relatives = new Table({
        label: 'Parents and children',
        activate: goToRelative,
        tone: ({role}) => role === 'call' ? 'strong' : role === 'parent' ? 'faint' : undefined,
        rowsAtOnce: MOST_PARENTS + 1 + CHILDREN,
    });
    const isExplained = (): boolean => !!panel.option('explain');
    const details = [
        namesakesPart(panel, () => isExplained() ? null : call),
        section('Parents and children', relatives.element),
        sourcePart(panel, () => call && !isExplained() ? {
            process: Number(call.process_key), site: Number(call.site_key), line: Number(call.line),
        } : null),
    ];
    const verdict = element('p', {class: 'verdict'});
    const explain = (): Question | null => call && isExplained() ? {
        question: 'explain', ...inProcess(viewer, Number(call.process_key)),
        zone: String(call.name), thread: Number(call.tid), at: ns(Number(call.start_ns)),
    } : null;
    const explanation = section(null, verdict,
        explanationPart(panel, verdict, explain, async question => question));
    explanation.classList.add('wide');
    panel.watch(() => [!!call, isExplained()], ([isFound, explained]) => {
        details.forEach(part => part.hidden = !isFound || explained);
        explanation.hidden = !isFound || !explained;
    });

    const parts = sideBySide(section('This call', own), ...details, explanation);
    const loader = panel.loader(parts, {
        input: () => selectedItem(viewer),
        fetch: (item, signal) => askAbout(viewer, item, signal),
        show: (answer, item) => {
            call = answer.rows.length > 0 ? answer.fields ?? null : null;
            const state = call?.state === 'open' ? 'not ended' : call?.state === 'abandoned'
                ? 'abandoned' : call?.kind === 'span' ? 'a span' : '';
            title.replaceChildren(...titleOf(String(call?.name ?? item.name),
                (call && numberAt(call, 'color')) ?? null, state));
            const notes = answer.notes.filter(({code}) => !['detail', 'more_rows'].includes(code));
            own.replaceChildren(call ? factsOf(call) : '', ...noteElements(notes));
            relatives.show(family(answer));
            panel.sync();
            if (item !== shownItem)
                relatives.element.querySelector('.strong td')?.scrollIntoView({block: 'center'});
            shownItem = item;
        },
    });
    panel.toolbar.append(title, step('Previous call', -1), step('Next call', 1),
        panel.toggle('explain', 'Explain this call'));
    panel.body.append(loader.element);
    return panel;
}
