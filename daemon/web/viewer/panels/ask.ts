// Asks the engine's questions, and reads their rows.
import {Answer, Note, Row, rowOf} from '../../common/answer';
import {FlameData} from '../../common/flame_view';
import {HistogramData} from '../../common/histogram';
import {Options, requestJson} from '../api';

/** The name of a question, and its options as profctl spells them. */
export type Question = Options & {question: string};

/** The engine's notes suggest flags, which the panels do not have. */
function forPanels(note: Note): Note {
    const text = note.code === 'command' ? note.text : note.text
        .replace(/; (?=--\w)/, '; in profctl, ')
        .replace(/(^|\. )(?=--\w)/, '$1In profctl, ')
        .replace(/\b(ask) (?=with --\w)/i, '$1 profctl ');
    return {...note, text};
}

export async function ask(question: Question, signal: AbortSignal): Promise<Answer> {
    const answer = await requestJson<Answer>('ask', question, signal);
    return {...answer, notes: answer.notes.map(forPanels)};
}

/** The graph is null if there is nothing to draw, and the table's notes then say why. */
export function askFlame(options: Options,
    signal: AbortSignal): Promise<{graph: FlameData | null; table: Answer}> {
    return requestJson('flame', options, signal);
}

export function askHistogram(options: Options,
    signal: AbortSignal): Promise<{graph: HistogramData; table: Answer}> {
    return requestJson('histogram', options, signal);
}

export function rowsOf(answer: Answer): Row[] {
    return answer.rows.map((_, index) => rowOf(answer, index));
}

/** A time as an option. A negative one would count back from the end. */
export function ns(time: number): string {
    return `${Math.max(Math.round(time), 0)}ns`;
}

/** The option that turns on the switch of that name, if there is one. */
export function switchOn(name: string | undefined): Options {
    return name ? {[name]: 'true'} : {};
}

/** The first of `keys` that holds a number. */
export function numberAt(row: Row, ...keys: string[]): number | undefined {
    return keys.map(key => row[key]).find((cell): cell is number => typeof cell === 'number');
}

/** The answer as a table shows it, without the columns of `keys`. Its rows keep those cells. */
export function hiding(answer: Answer, ...keys: string[]): Answer {
    const columns = answer.columns.map(column =>
        keys.includes(column.key) ? {...column, title: null} : column);
    return {...answer, columns};
}
