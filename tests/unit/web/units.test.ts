import assert from 'node:assert/strict';
import {test} from 'node:test';
import {bytesText, countText, durationText, numberIn, timeText, visibleText}
    from '../../../daemon/web/common/units';

test('a duration has three digits', () => {
    assert.deepEqual([0, 999, 1000, 9994, 9996, 999_499, 999_500, -1500, 4e12].map(durationText),
        ['0 ns', '999 ns', '1.00 us', '9.99 us', '10.0 us', '999 us', '1.00 ms', '-1.50 us',
            '4000 s']);
});

test('an exact half is rounded to even, as printf does', () => {
    assert.deepEqual([1125, 1375, 10_250, 100_500, 101_500, -1125].map(durationText),
        ['1.12 us', '1.38 us', '10.2 us', '100 us', '102 us', '-1.12 us']);
    assert.equal(bytesText(1152), '1.12 KiB');
});

test('counts and moments', () => {
    assert.deepEqual([countText(1234567), countText(1, 'call'), countText(2000, 'call')],
        ['1,234,567', '1 call', '2,000 calls']);
    assert.equal(timeText(1_234_567_890), '1.234568 s');
});

test('control and direction characters are spelled out', () => {
    assert.equal(visibleText('a\n\x1b\x85\u202eé'), 'a\\n\\x1b\\u0085\\u202eé');
});

test('a worded number is read back', () => {
    assert.deepEqual(['+1.5 ms', '2 KiB', '-3.0%', '1,000', 'draw'].map(numberIn),
        [1.5e6, 2048, -3, 1000, NaN]);
});
