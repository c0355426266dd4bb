import assert from 'node:assert/strict';
import {test} from 'node:test';
import {
    keptNear,
    levelOf,
    showing,
    spanOf,
    zoomed,
} from '../../../daemon/web/viewer/timeline/range';
import {momentText, ticksOf} from '../../../daemon/web/viewer/timeline/ticks';

const whole = {start: 0, end: 1e6};

test('a zoom keeps the time under the mouse in its place', () => {
    assert.deepEqual(zoomed({start: 1000, end: 5000}, 0.5, 2000, whole), {start: 1500, end: 3500});
});

test('a zoom stops at the whole run, and at 50 ns', () => {
    assert.deepEqual(zoomed({start: 1000, end: 5000}, 1e9, 2000, whole), whole);
    assert.equal(spanOf(zoomed({start: 1000, end: 5000}, 1e-9, 3000, whole)), 50);
});

test('half of the view always has data', () => {
    assert.deepEqual(keptNear({start: 5e6, end: 5e6 + 200}, whole), {
        start: 1e6 - 100,
        end: 1e6 + 100,
    });
    assert.deepEqual(keptNear({start: -900, end: -700}, whole), {start: -100, end: 100});
});

test('showing an item zooms only if it would be too small or too large', () => {
    const range = {start: 0, end: 10_000};
    assert.equal(showing(range, {start: 2000, end: 3000}), range);
    assert.deepEqual(showing(range, {start: 20_000, end: 21_000}), {start: 15_500, end: 25_500});
    assert.deepEqual(showing(range, {start: 2000, end: 2100}), {start: 1900, end: 2200});
    assert.deepEqual(showing(range, {start: 20_000, end: 20_000}), {start: 15_000, end: 25_000});
});

test('a bucket is one to two pixels wide', () => {
    for (let span = 1500; span < 1e16; span *= 1.7) {
        const pixels = (2 ** levelOf({start: 0, end: span}, 1500) * 1500) / span;
        assert.ok(pixels >= 1 && pixels < 2, `${span} ns: ${pixels} pixels`);
    }
});

test('the labels of an axis differ at every zoom, and none is before the start', () => {
    for (let span = 50; span < 1e15; span *= 3) {
        for (const start of [-span / 2, 86_400e9]) {
            const labels = ticksOf({start, end: start + span}, 1500).filter(tick => tick.label);
            assert.ok(labels.length >= 2 && labels.length <= 13, `${span} ns: ${labels.length}`);
            assert.equal(new Set(labels.map(tick => tick.label)).size, labels.length);
            assert.ok(labels[0].time >= 0);
        }
    }
    assert.deepEqual(
        [momentText(1_234_560_000, 20_000), momentText(120e9, 10e9)],
        ['1.234 56 s', '120 s'],
    );
});
