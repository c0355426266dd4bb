// Why a frame, a miss or a call took as long as it did. The rows lead to the zones.
import {Answer, Note} from '../../common/answer';
import {element} from '../../common/dom';
import {noteElements, Table} from '../../common/table';
import {visibleText} from '../../common/units';
import {Item} from '../state';
import {Viewer} from '../viewer';
import {ask, ns, Question, rowsOf} from './ask';
import {inProcess} from './calls';
import {Panel, section, sideBySide} from './panel';
import {callOf, goTo, momentOf, originOf, selectedItem} from './places';

const ROWS = 100;

/** The notes, but for the two that say how to export the moment, which is in sight here. */
function remarksOf({notes, fields}: Answer): Note[] {
    const command = notes.findIndex(({code}) => code === 'command');
    return fields?.export ? notes.filter((_, at) => at !== command && at !== command - 1) : notes;
}

/** `question` gives the options that pick what `input` stands for. `verdict` gets the title. */
export function explanationPart<Input>(panel: Panel, verdict: HTMLElement,
    input: () => Input | null,
    question: (input: Input, signal: AbortSignal) => Promise<Question>): HTMLElement {
    const {viewer} = panel;
    const table = new Table({
        label: 'Explanation',
        activate: row => goTo(viewer, callOf(viewer, row) ?? momentOf(viewer, row)),
        tone: row => row.level ? 'faint' : undefined,
    });
    const notes = element('div', {class: 'scrolls'});
    const remarks = section('Notes', notes);
    const parts = sideBySide(section(null, table.element), remarks);
    parts.classList.add('explanation');
    panel.watch(input, () => verdict.textContent = '');
    return panel.loader(parts, {
        input,
        fetch: async (wanted, signal): Promise<Answer> =>
            ask({...await question(wanted, signal), top: ROWS}, signal),
        show: answer => {
            verdict.textContent = verdict.title = visibleText(answer.title ?? '');
            const isEmpty = answer.rows.length === 0;
            table.show({...answer, notes: isEmpty ? remarksOf(answer) : []});
            notes.replaceChildren(...noteElements(remarksOf(answer)));
            remarks.hidden = isEmpty || !notes.hasChildNodes();
        },
    }).element;
}

/** The drawing knows a frame only by its time, and explain needs its number. */
async function frameQuestion(viewer: Viewer, item: Item, signal: AbortSignal): Promise<Question> {
    const origin = originOf(viewer, item.process);
    const [start, end] = [item.start - origin, item.end - origin];
    const process = inProcess(viewer, item.process);
    const frame = rowsOf(await ask({
        question: 'frames', ...process, by: 'frame', since: ns(end - 1), until: ns(end + 1),
        top: ROWS,
    }, signal)).find(row => String(row.name).startsWith(item.name) && row.start_ns === start);
    if (!frame)
        throw new Error('This frame has no figures: it has not ended, or is no longer stored.');
    return {question: 'explain', ...process, zone: String(frame.name), frame: Number(frame.number)};
}

/** For a selected frame or miss. */
export function explanationPanel(viewer: Viewer): Panel {
    const panel = new Panel(viewer, 'explanation');
    const [verdict, aside] = [element('b'), element('span', {class: 'aside'})];
    panel.watch(() => selectedItem(viewer),
        item => aside.textContent = item?.kind === 'gaps' ? `deadline miss ${item.site}` : '');
    panel.toolbar.append(element('h2', {}, verdict, aside));
    panel.body.append(explanationPart(panel, verdict, () => selectedItem(viewer),
        async (item, signal) => item.kind === 'frames' ? frameQuestion(viewer, item, signal)
            : {question: 'explain', miss: item.site}));
    return panel;
}
