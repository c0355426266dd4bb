// Draws the figures that histograms.c and trends.c write.

/**
 * A chart's drawing area. Marks use coordinates from 0 to 1, and stretch with the window.
 * @typedef {{frame: HTMLElement, marks: SVGElement, labels: SVGElement}} Area
 * @typedef {{place: number, count: number, least: number, mean: number, greatest: number,
 *            last: number}} Slot
 */

/** @param {number} share */
function percent(share) {
    return `${(100 * share).toFixed(3)}%`;
}

/**
 * @param {HTMLElement} figure
 * @returns {Area}
 */
function addArea(figure) {
    const frame = addElement(figure, 'div');
    const labels = addShape(frame, 'svg', {});
    const marks = addShape(labels, 'svg', {viewBox: '0 0 1 1', preserveAspectRatio: 'none'});
    return {frame, marks, labels};
}

/**
 * @param {Area} area
 * @param {number} x
 * @param {string} text
 */
function addTick(area, x, text) {
    const anchor = x < 0.04 ? 'start' : x > 0.96 ? 'end' : 'middle';
    addShape(area.labels, 'text', {x: percent(x), y: '100%', dy: 14, 'text-anchor': anchor}, text);
}

/**
 * @param {Area} area
 * @param {MouseEvent} event
 */
function shareAcross(area, event) {
    const box = area.frame.getBoundingClientRect();
    return Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1);
}

/**
 * @param {Area} area
 * @param {(x: number) => {left: number, right: number, lines: string[]}} describe
 */
function addPointer(area, describe) {
    const band = addShape(area.marks, 'rect', {class: 'pointed', height: 1});
    area.frame.addEventListener('pointermove', event => {
        const {left, right, lines} = describe(shareAcross(area, event));
        band.setAttribute('x', String(left));
        band.setAttribute('width', String(right - left));
        showTip(event, lines);
    });
    area.frame.addEventListener('pointerleave', () => {
        band.removeAttribute('width');
        hideTip();
    });
}

/** @param {HTMLElement} figure */
function drawHistogram(figure) {
    const {bars: data, p50, p99} = figure.dataset;
    if (!data) {
        addElement(figure, 'p', 'No call has finished.').className = 'note';
        return;
    }
    const numbers = data.split(' ').map(Number);
    const [first, last] = [numbers[0], numbers[numbers.length - 1]];
    /** @param {number} ns */
    const xOf = ns => Math.log((ns + 1) / (first + 1)) / Math.log((last + 1) / (first + 1));
    const bars = numbers.filter((_, index) => index % 2).map((count, index) => {
        const [start, end] = [numbers[2 * index], numbers[2 * index + 2]];
        const [left, right] = [xOf(start), xOf(end)];
        return {start, end, count, left, right, height: Math.sqrt(count / (right - left))};
    });
    const tallest = Math.max(...bars.map(bar => bar.height));
    const calls = bars.reduce((sum, bar) => sum + bar.count, 0);
    addElement(figure.children[0], 'span',
        `p50 ${durationText(Number(p50))} · p99 ${durationText(Number(p99))}`);
    const area = addArea(figure);
    for (const bar of bars.filter(each => each.count)) {
        const height = Math.max(bar.height / tallest, 0.025);
        const shade = bar.start > Number(p99) ? 'bar tail' : 'bar';
        const width = (bar.right - bar.left) * 0.9;
        addShape(area.marks, 'rect', {class: shade, x: bar.left, y: 1 - height, width, height});
    }
    for (const ns of [p50, p99])
        addShape(area.marks, 'path', {class: 'rank', d: `M${xOf(Number(ns))} 0V1`});
    for (const x of [0, 0.5, 1])
        addTick(area, x, durationText((first + 1) * ((last + 1) / (first + 1)) ** x - 1));
    addPointer(area, x => {
        const bar = bars.find(each => x <= each.right) || bars[bars.length - 1];
        const share = Number((100 * bar.count / calls).toPrecision(3));
        return {...bar, lines: [`${durationText(bar.start)} to ${durationText(bar.end)}`,
            `${countText(bar.count, 'call')}, ${share}%`]};
    });
}

/**
 * Round values from low to high, at most about so many.
 * @param {number} low
 * @param {number} high
 * @param {number} most
 * @param {boolean} [isBinary]
 */
function roundValues(low, high, most, isBinary) {
    const rough = high / most - low / most;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = isBinary ? 2 ** Math.ceil(Math.log2(rough))
        : power * ([1, 2, 5].find(factor => power * factor >= rough) || 10);
    const first = Math.ceil(low / step);
    return Array.from({length: most + 1}, (_, index) => (first + index) * step + 0)
        .filter(value => value <= high);
}

/**
 * @param {string} data
 * @returns {Slot[]}
 */
function readSlots(data) {
    return data.split(',').map(words => {
        const [place, count, least, ...rest] = words.split(' ').map(Number);
        const [mean, greatest, last] = rest.length ? rest : [least, least, least];
        return {place, count, least, mean, greatest, last};
    });
}

/**
 * A plot holds its last value until the next, so it is drawn in steps.
 * @param {Area} area
 * @param {Slot[]} slots
 * @param {number} length
 * @param {(value: number) => number} yOf
 */
function drawSteps(area, slots, length, yOf) {
    const line = slots.map((slot, index) => `${index ? 'H' : 'M'}${slot.place / length}` +
        `${index ? 'V' : ' '}${yOf(slot.mean)}H${(slot.place + 1) / length}` +
        (slots[index + 1] && slots[index + 1].place === slot.place + 1 ? '' : `V${yOf(slot.last)}`),
    ).join('') + 'H1';
    const ranges = slots.map(slot => `M${slot.place / length} ${yOf(slot.least)}` +
        `V${yOf(slot.greatest)}h${1 / length}V${yOf(slot.least)}z`).join('');
    const under = `${line}V${yOf(0)}H${slots[0].place / length}z`;
    addShape(area.marks, 'path', {class: 'under', d: under});
    addShape(area.marks, 'path', {class: 'range', d: ranges});
    addShape(area.marks, 'path', {class: 'line', d: line});
}

/**
 * Each bar is a slot's slowest frame. Those over twice the usual stand out.
 * @param {Area} area
 * @param {Slot[]} slots
 * @param {number} length
 * @param {(value: number) => number} yOf
 * @param {number} step A slot's ns.
 */
function drawFrameBars(area, slots, length, yOf, step) {
    const usual = slots.map(slot => slot.mean).sort((a, b) => a - b)[slots.length >> 1];
    slots.forEach((slot, index) => {
        const earliest = index ? slots[index - 1].place + 1 : 0;
        const start = Math.max(earliest, slot.place - Math.round(slot.greatest / step));
        const y = yOf(slot.greatest);
        addShape(area.marks, 'rect', {
            class: slot.greatest > 2 * usual ? 'bar tail' : 'bar',
            x: start / length,
            y,
            width: (slot.place + 0.85 - start) / length,
            height: 1 - y,
        });
    });
}

/**
 * Dragging across a chart gives the command for that stretch of time.
 * @param {HTMLElement} figure
 * @param {Area} area
 * @param {(x: number) => number} timeAt
 */
function addRangeChooser(figure, area, timeAt) {
    const band = addShape(area.marks, 'rect', {class: 'chosen', height: 1});
    const command = addElement(figure, 'code');
    /** @param {number} us */
    const flagText = us => `${Math.max(us, 0) / 1000}ms`;
    let anchor = 0;
    area.frame.addEventListener('pointerdown', event => {
        anchor = shareAcross(area, event);
        area.frame.setPointerCapture(event.pointerId);
        band.removeAttribute('width');
        command.textContent = '';
    });
    area.frame.addEventListener('pointermove', event => {
        if (!area.frame.hasPointerCapture(event.pointerId))
            return;
        const [left, right] = [anchor, shareAcross(area, event)].sort((a, b) => a - b);
        band.setAttribute('x', String(left));
        band.setAttribute('width', String(right - left));
        command.textContent = `profctl report -o part.html --run ${figure.dataset.run} ` +
            `--since ${flagText(Math.floor(timeAt(left) / 1000))} ` +
            `--until ${flagText(Math.ceil(timeAt(right) / 1000))}`;
    });
}

/** @param {HTMLElement} figure */
function drawTrend(figure) {
    const {slots: data = '', unit = ''} = figure.dataset;
    const [start, step, length] =
        ['start', 'step', 'length'].map(key => Number(figure.dataset[key]));
    const slots = readSlots(data);
    const isFrames = figure.classList.contains('frames');
    const greatest = Math.max(...slots.map(slot => slot.greatest));
    const low = Math.min(0, ...slots.map(slot => slot.least));
    const high = greatest > 0 ? greatest : low < 0 ? 0 : 1;
    /** @param {number} value Halved first, since the difference of two doubles may overflow. */
    const yOf = value => 1 - 0.94 * (value / 2 - low / 2) / (high / 2 - low / 2 || 1);
    /** @param {number} x */
    const timeAt = x => start + x * step * length;
    addElement(figure.children[0], 'span',
        `${isFrames ? 'worst' : 'peak'} ${valueText(greatest, unit)}`);
    const area = addArea(figure);
    for (const value of roundValues(low, high, 4, unit === 'bytes')) {
        addShape(area.marks, 'path', {class: 'grid', d: `M0 ${yOf(value)}H1`});
        addShape(area.labels, 'text', {x: -6, y: percent(yOf(value)), dy: 4, 'text-anchor': 'end'},
            valueText(value, !value ? '' : unit === 'ns' || unit === 'bytes' ? unit : ''));
    }
    for (const ns of roundValues(start, timeAt(1), 6))
        addTick(area, (ns - start) / (step * length),
            ns ? `${Number((ns / 1e9).toFixed(9))} s` : '0');
    (isFrames ? drawFrameBars : drawSteps)(area, slots, length, yOf, step);
    addPointer(area, x => {
        /** @param {Slot} slot */
        const distance = slot => Math.abs(slot.place + 0.5 - x * length);
        const slot = slots.reduce((best, each) => distance(each) < distance(best) ? each : best);
        const [least, mean, most] =
            [slot.least, slot.mean, slot.greatest].map(value => valueText(value, unit));
        const when = `at ${(timeAt(slot.place / length) / 1e9).toFixed(6)} s`;
        const count = countText(slot.count, isFrames ? 'frame' : 'value');
        const lines = least === most ? [most, when]
            : [`${least} to ${most}`, `mean ${mean} of ${count}`, when];
        return {left: slot.place / length, right: (slot.place + 1) / length, lines};
    });
    addRangeChooser(figure, area, timeAt);
}
