// The report's script. Without it, the page still has its tables and its flame graphs.
import {element} from '../common/dom';
import {FlameView} from '../common/flame_view';
import {HistogramData, histogramFigure} from '../common/histogram';
import {exactly} from '../common/search';
import {Table} from '../common/table';
import {countText} from '../common/units';
import {drawTrend} from './trend';
import {all, readFlame, readTable} from './written';

const HISTOGRAMS_SHOWN = 8;

const field = element('input', {type: 'search', placeholder: 'Search (/)', 'aria-label': 'Search'});
const status = element('span', {role: 'status'});
const tables: Table[] = [];
const flames: FlameView[] = [];

function search(text: string): void {
    field.value = text;
    const rows = tables.reduce((sum, table) => sum + table.search(text), 0);
    flames.forEach(view => view.search(text));
    const hasBox = flames.some(view => view.flame.hasMatch);
    status.textContent = !text ? '' : rows ? countText(rows, 'matching row')
        : hasBox ? 'No row matches' : 'Nothing matches';
    status.classList.toggle('nothing', !rows && !hasBox);
}

/** Returns what shows the histograms of the first of the ranking's rows, given their indices. */
function startHistograms(names: string[]): (order: number[]) => void {
    const [shelf] = all('#latency .charts');
    const histograms = JSON.parse(shelf.dataset.histograms ?? '') as (HistogramData | null)[];
    return order => {
        const figures = order.flatMap(row => {
            const data = histograms[row];
            return data ? [{name: names[row], data}] : [];
        }).slice(0, HISTOGRAMS_SHOWN).map(({name, data}) => histogramFigure(name, data));
        shelf.replaceChildren(...figures.length ? figures
            : [element('p', {class: 'note'}, 'No traced zone matches.')]);
    };
}

function startTable(written: HTMLTableElement): void {
    const answer = readTable(written);
    const names = answer.rows.map(row => String(row[row.length - 1] ?? ''));
    const section = written.closest('section');
    const showHistograms = section?.id === 'zones' ? startHistograms(names) : undefined;
    const follow = (name: string) =>
        search(!name || field.value === exactly(name) ? '' : exactly(name));
    const table: Table = new Table({
        label: section?.querySelector('h2')?.textContent ?? '',
        activate: names.some(Boolean) ? (_, index) => follow(names[index]) : undefined,
        changed: () => showHistograms?.(table.order),
        // All, so that printing and the browser's own search have them.
        rowsAtOnce: answer.rows.length,
    });
    table.show(answer);
    showHistograms?.(table.order);
    written.parentElement?.replaceWith(table.element);
    tables.push(table);
}

function startFlame(picture: Element): void {
    const view = new FlameView();
    let before = picture.parentElement?.previousElementSibling;
    while (before && !before.matches('header'))
        before = before.previousElementSibling;
    before?.append(view.controls);
    picture.parentElement?.replaceWith(view.element);
    view.show(readFlame(picture));
    flames.push(view);
}

function addMenu(): void {
    const links = all('section').map(section =>
        element('a', {href: `#${section.id}`}, all('h2', section)[0].textContent));
    all('main')[0].before(element('nav', {}, ...links,
        element('div', {class: 'search'}, status, field)));
    field.addEventListener('input', () => search(field.value));
    addEventListener('keydown', event => {
        if (event.key === '/' && event.target !== field) {
            event.preventDefault();
            field.select();
        } else if (event.key === 'Escape') {
            flames.forEach(view => view.flame.zoomOut());
            search('');
            field.blur();
        }
    });
}

addMenu();
document.querySelectorAll('table').forEach(startTable);
all('.flame').forEach(startFlame);
all('.trend').forEach(drawTrend);
