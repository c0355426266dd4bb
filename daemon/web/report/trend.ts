// Draws the figures that trends.c writes: frame times, plots and live memory.
import {Chart, Part, roundValues} from '../common/chart';
import {element} from '../common/dom';
import {countText, timeText, valueText} from '../common/units';
import {readSlots, Slot, widenToFrames} from './trend_slots';

type Scale = (value: number) => number;

/** A plot holds its last value until the next, so it is drawn in steps. */
function drawSteps(chart: Chart, slots: Slot[], yOf: Scale): void {
    const line = slots.map((slot, at) => `${at ? 'H' : 'M'}${slot.left}` +
        `${at ? 'V' : ' '}${yOf(slot.mean)}H${slot.right}` +
        (slots[at + 1]?.place === slot.place + 1 ? '' : `V${yOf(slot.last)}`)).join('') + 'H1';
    const ranges = slots.map(({left, right, least, greatest}) =>
        `M${left} ${yOf(least)}V${yOf(greatest)}H${right}V${yOf(least)}z`).join('');
    chart.addMark('path', {class: 'under', d: `${line}V${yOf(0)}H${slots[0].left}z`});
    chart.addMark('path', {class: 'range', d: ranges});
    chart.addMark('path', {class: 'line', d: line});
}

/** Each bar is a slot's slowest frame. Those over twice the usual stand out. */
function drawFrames(chart: Chart, slots: Slot[], yOf: Scale, gap: number): void {
    const usual = slots.map(slot => slot.mean).sort((a, b) => a - b)[slots.length >> 1];
    for (const {left, right, greatest} of slots) {
        const y = yOf(greatest);
        chart.addMark('rect', {class: greatest > 2 * usual ? 'bar tail' : 'bar',
            x: left, y, width: right - left - gap, height: 1 - y});
    }
}

/** Dragging across a chart gives the command for that time. Returns what chooses a range. */
function addRangeChooser(figure: HTMLElement, chart: Chart, timeAt: Scale): (range: Part) => void {
    const {area} = chart;
    const moveBand = chart.addBand('chosen');
    const command = figure.appendChild(element('code', {class: 'command'}));
    const flagText = (us: number) => `${Math.max(us, 0) / 1000}ms`;
    const choose = (range: Part) => {
        moveBand(range);
        command.textContent = `${figure.dataset.command} ` +
            `--since ${flagText(Math.floor(timeAt(range.left) / 1000))} ` +
            `--until ${flagText(Math.ceil(timeAt(range.right) / 1000))}`;
    };
    let anchor = 0;
    area.addEventListener('pointerdown', event => {
        anchor = chart.shareAcross(event);
        area.setPointerCapture(event.pointerId);
        moveBand();
        command.textContent = '';
    });
    area.addEventListener('pointermove', event => {
        const x = chart.shareAcross(event);
        if (area.hasPointerCapture(event.pointerId) && x !== anchor)
            choose({left: Math.min(anchor, x), right: Math.max(anchor, x)});
    });
    return choose;
}

export function drawTrend(figure: HTMLElement): void {
    const {slots: data = '', unit = ''} = figure.dataset;
    const [start, step, length] =
        ['start', 'step', 'length'].map(key => Number(figure.dataset[key]));
    const isFrames = figure.classList.contains('frames');
    const slots = isFrames ? widenToFrames(readSlots(data, length), length, step)
        : readSlots(data, length);
    const greatest = Math.max(...slots.map(slot => slot.greatest));
    const low = Math.min(0, ...slots.map(slot => slot.least));
    const high = greatest > 0 ? greatest : low < 0 ? 0 : 1;
    // Halved first, since the difference of two doubles may overflow.
    const yOf: Scale = value => 1 - 0.94 * (value / 2 - low / 2) / (high / 2 - low / 2 || 1);
    const timeAt: Scale = x => start + x * step * length;

    const [caption] = figure.children;
    const chart = new Chart(`${caption.textContent} over time. Shift chooses a range`);
    caption.append(
        element('span', {}, `${isFrames ? 'worst' : 'peak'} ${valueText(greatest, unit)}`));
    figure.append(chart.area);
    for (const value of roundValues(low, high, 4, unit === 'bytes')) {
        const isScaled = value && (unit === 'ns' || unit === 'bytes');
        chart.addLevel(yOf(value), valueText(value, isScaled ? unit : ''));
    }
    for (const ns of roundValues(start, timeAt(1), 6)) {
        chart.addTick((ns - start) / (step * length),
            ns ? `${Number((ns / 1e9).toFixed(9))} s` : '0');
    }
    if (isFrames)
        drawFrames(chart, slots, yOf, 0.15 / length);
    else
        drawSteps(chart, slots, yOf);

    const choose = addRangeChooser(figure, chart, timeAt);
    chart.addPointer({
        parts: slots,
        describe: slot => {
            const [least, mean, most] =
                [slot.least, slot.mean, slot.greatest].map(value => valueText(value, unit));
            const when = `${isFrames ? 'ended at' : 'at'} ${timeText(timeAt(slot.place / length))}`;
            const count = countText(slot.count, isFrames ? 'frame' : 'value');
            return least === most ? [most, when]
                : [`${least} to ${most}`, `mean ${mean} of ${count}`, when];
        },
        // A slot to spare on the left, so that the range holds the whole of a frame.
        extend: ({left}, {right}) => choose({left: left - 1 / length, right}),
    });
}
