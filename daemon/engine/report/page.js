// Makes the report's tables sort and search, and starts its graphs. Without this script the page
// still has its tables and its flame graph.

const HISTOGRAMS_SHOWN = 8;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent
 * @param {Tag} tag
 * @param {string} [text]
 */
function addElement(parent, tag, text) {
    const element = parent.appendChild(document.createElement(tag));
    element.textContent = text || '';
    return element;
}

/**
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
function all(selector) {
    return Array.from(document.querySelectorAll(selector));
}

const tip = addElement(document.body, 'aside');

/**
 * @param {MouseEvent} event
 * @param {string[]} lines
 */
function showTip(event, lines) {
    tip.replaceChildren();
    lines.forEach(line => addElement(tip, 'div', line));
    const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
    const isLow = event.clientY + tip.offsetHeight + 24 > innerHeight;
    tip.style.translate = `${Math.max(Math.min(event.clientX + 14, room), 0)}px ` +
        `${event.clientY + (isLow ? -tip.offsetHeight - 12 : 16)}px`;
}

function hideTip() {
    tip.replaceChildren();
}

/**
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} heading
 */
function sortRows(table, heading) {
    const keyed = Array.from(table.tBodies[0].rows, row => {
        const cell = row.cells[heading.cellIndex];
        const text = cell.textContent || '';
        const value = cell.dataset.value ? Number(cell.dataset.value) : numberIn(text);
        return {row, text, value: Number.isNaN(value) ? -Infinity : value};
    });
    // Some answers word their numbers themselves, so a column of text may be one of numbers.
    const filled = keyed.filter(each => each.text.length > 1 || each.value > -Infinity);
    const isText = filled.filter(each => each.value > -Infinity).length * 2 <= filled.length;
    const isRising = heading.ariaSort ? heading.ariaSort === 'descending' : isText;
    for (const each of table.rows[0].cells)
        each.ariaSort = null;
    heading.ariaSort = isRising ? 'ascending' : 'descending';
    const collator = new Intl.Collator(undefined, {numeric: true});
    keyed.sort((a, b) => (isRising ? 1 : -1) *
        (isText ? collator.compare(a.text, b.text) : a.value - b.value || 0));
    table.tBodies[0].append(...keyed.map(each => each.row));
    if (isText || !table.querySelector('td[style]'))
        return;
    const largest = keyed.reduce((most, each) => Math.max(most, each.value), 0);
    for (const {row, value} of keyed) {
        for (const cell of row.cells)
            cell.removeAttribute('style');
        if (value > 0)
            row.cells[heading.cellIndex].style.setProperty('--bar', percent(value / largest));
    }
}

/**
 * @param {HTMLTableElement} table
 * @param {() => void} sorted
 */
function makeSortable(table, sorted) {
    for (const heading of table.rows[0].cells) {
        const title = heading.textContent || '';
        heading.replaceChildren();
        addElement(heading, 'button', title);
        heading.addEventListener('click', () => {
            sortRows(table, heading);
            sorted();
        });
    }
}

/** Returns a function that shows the histograms of the ranking's first rows, as they then stand. */
function linkHistograms() {
    const [shelf] = all('#latency .charts');
    const figures = all('.histogram');
    const figuresByRow = new Map(all('#zones tbody tr').map((row, index) => [row, figures[index]]));
    return () => {
        figures.forEach(figure => figure.hidden = true);
        const shown = all('#zones tbody tr:not([hidden])')
            .map(row => /** @type {HTMLElement} */ (figuresByRow.get(row)))
            .filter(figure => !('uncounted' in figure.dataset));
        for (const figure of shown.slice(0, HISTOGRAMS_SHOWN)) {
            if (figure.children.length === 1)
                drawHistogram(figure);
            figure.hidden = false;
            shelf.append(figure);
        }
    };
}

/** Returns a function that searches it. */
function startFlame() {
    const picture = document.querySelector('.flame');
    if (!(picture instanceof SVGElement))
        return () => {};
    const [header] = all('#flame-graph header');
    const status = addElement(header, 'span');
    const reset = addElement(header, 'button', 'Zoom out');
    let matched = '';
    const flame = new Flame(picture, () => {
        reset.hidden = flame.focus === flame.root;
        status.textContent = matched || (reset.hidden ? 'Click a zone to zoom' : '');
    });
    reset.addEventListener('click', () => flame.zoom(flame.root));
    if (flame.hasBase) {
        const swap = addElement(header, 'button', 'Show the base');
        swap.addEventListener('click', () => {
            flame.swapSides();
            swap.textContent = flame.side ? 'Show this run' : 'Show the base';
        });
    }
    picture.addEventListener('pointermove', event => {
        const frame = flame.frameAt(event);
        showTip(event, frame ? flame.describe(frame) : []);
    });
    picture.addEventListener('pointerleave', hideTip);
    flame.draw();
    return (/** @type {string} */ text) => {
        matched = flame.find(text);
        status.textContent = matched;
    };
}

/** Returns its search field. */
function addMenu() {
    const menu = document.createElement('nav');
    all('main')[0].before(menu);
    for (const section of all('section'))
        addElement(menu, 'a', all(`#${section.id} h2`)[0].innerText).href = `#${section.id}`;
    return Object.assign(addElement(menu, 'input'),
        {type: 'search', placeholder: 'Search zones', ariaLabel: 'Search zones'});
}

function startPage() {
    const search = addMenu();
    const searchFlame = startFlame();
    const showHistograms = linkHistograms();
    const zones = /** @type {HTMLTableRowElement[]} */ (all('#zones tbody tr'));
    /** @param {HTMLTableRowElement} row */
    const nameIn = row => (row.cells[0].textContent || '').replace(/ ~$/, '');
    const applySearch = () => {
        const wanted = search.value.toLowerCase();
        zones.forEach(row => row.hidden = !nameIn(row).toLowerCase().includes(wanted));
        searchFlame(search.value);
        showHistograms();
    };
    search.addEventListener('input', applySearch);
    for (const row of zones)
        row.cells[0].addEventListener('click', () => {
            search.value = search.value === nameIn(row) ? '' : nameIn(row);
            applySearch();
        });
    for (const table of document.querySelectorAll('table'))
        makeSortable(table, showHistograms);
    showHistograms();
    all('.trend').forEach(drawTrend);
}

startPage();
