import assert from 'node:assert/strict';
import {test} from 'node:test';
import {Process, Track, TrackKind} from '../../../daemon/web/viewer/listing';
import {stateIn} from '../../../daemon/web/viewer/state';
import {boxAt, forEachBox} from '../../../daemon/web/viewer/timeline/boxes';
import {groupsBetween, groupsOf, layOut} from '../../../daemon/web/viewer/timeline/layout';
import {decodeTiles, tileIndex, tileStart} from '../../../daemon/web/viewer/timeline/tile';
import {stepsIn} from '../../../daemon/web/viewer/timeline/tracks/values';

const track = (kind: TrackKind, key: number, name = '', tid = 0): Track => ({
    kind,
    key,
    name,
    tid,
    unit: '',
    rows: 2,
});

function part(kind: TrackKind, start: number, cells: Buffer, count: number) {
    const text = JSON.stringify({
        final: true,
        rows: [[kind, 1, 0, 0, count]],
        heights: {},
        sites: {1: ['a', 0], 2: ['b', 0]},
    });
    const reply = Buffer.concat([Buffer.alloc(4), Buffer.from(text), cells]);
    reply.writeUInt32LE(text.length);
    const [tile] = decodeTiles(new Uint8Array(reply).buffer, [track(kind, 1)], start, 1);
    return {tile, start, end: start + 1024};
}

/** Each cell is [start, duration, site, count, busy, flags]. */
function boxes(start: number, ...cells: number[][]) {
    const bytes = Buffer.alloc(24 * cells.length);
    cells.forEach(([at, duration, site, count, busy, flags], i) => {
        [at, duration, 0, 0, busy].forEach((value, field) =>
            bytes.writeFloatLE(value, 24 * i + 4 * field),
        );
        bytes.writeUInt32LE(site, 24 * i + 8);
        bytes.writeUInt32LE(count, 24 * i + 12);
        bytes[24 * i + 23] = flags;
    });
    return part('zones', start, bytes, cells.length);
}

function drawn(parts) {
    const all: unknown[] = [];
    forEachBox(parts, 0, box => all.push([box.site.name, box.start, box.end, box.isCut]));
    return all;
}

test('a tile is placed exactly, at times that a number cannot hold', () => {
    const origin = (1n << 59n) + 1n;
    assert.equal(tileStart(origin, 0, tileIndex(origin, 0, 600)), 511);
});

test('an item that spans tiles is one box, and two that meet at an edge are two', () => {
    const parts = [
        boxes(0, [0, 10, 2, 1, 0, 1], [1000, 24, 1, 1, 0, 2]),
        boxes(1024, [0, 1024, 1, 1, 0, 3]),
        boxes(2048, [0, 52, 1, 1, 0, 1], [1000, 24, 2, 1, 0, 0]),
        boxes(3072, [0, 28, 2, 1, 0, 0]),
    ];
    assert.deepEqual(drawn(parts), [
        ['b', 0, 10, true],
        ['a', 1000, 2100, false],
        ['b', 3048, 3072, false],
        ['b', 3072, 3100, false],
    ]);
});

test('a coarser tile stands in for only the time that is missing', () => {
    const coarse = boxes(0, [100, 50, 2, 1, 0, 0], [400, 300, 1, 1, 0, 0], [900, 50, 2, 1, 0, 0]);
    assert.deepEqual(drawn([{...coarse, end: 512}]), [
        ['b', 100, 150, false],
        ['a', 400, 512, true],
    ]);
});

test('a click near a long call among short ones picks the long one', () => {
    const cells = Array.from({length: 100}, (_, i) => [
        2 * i,
        i === 50 ? 1.5 : 0.01,
        i === 50 ? 2 : 1,
        9,
        1,
        0,
    ]);
    const parts = [boxes(0, ...cells)];
    assert.deepEqual(
        [97, 104, 120].map(time => boxAt(parts, 0, time, 4)?.site.name),
        ['b', 'b', 'a'],
    );
    assert.equal(boxAt(parts, 0, 300, 4), null);
});

test('a plot begins with the value that holds at the start of the view', () => {
    const values = (start: number, ...cells: number[][]) =>
        part('plot', start, Buffer.from(new Float64Array(cells.flat()).buffer), cells.length);
    const parts = [
        values(0, [-1, 1, 1, 1], [10, 0, 9, 2], [600, 3, 8, 4]),
        values(1024, [-1, 4, 4, 4], [100, 5, 5, 5], [900, 6, 6, 6]),
    ];
    assert.deepEqual(
        stepsIn(parts, {start: 500, end: 1500}).map(({min, max, last}) => [min, max, last]),
        [
            [2, 2, 2],
            [3, 8, 4],
            [5, 5, 5],
        ],
    );
});

function laidOut(tracks: Track[], address: string) {
    const process = {id: 1, pid: 40, name: 'game', tracks} as Process;
    return layOut([groupsOf(process)], stateIn(address), (_, {rows}) => rows);
}

const GAME = [
    track('plot', 9, 'enemies'),
    track('zones', 2, 'audio', 41),
    track('zones', 1, 'main', 40),
    track('cpu', 7, 'main', 40),
    track('frames', 5, 'frame'),
];
const summary = ({groups}) =>
    groups.map(({title, strips}) =>
        [title, ...strips.map(strip => strip.track.kind + strip.rows)].join(' '),
    );

test("a thread's tracks go together, and fold, pin and filter together", () => {
    assert.deepEqual(summary(laidOut(GAME, '').scrolled), [
        'game',
        'frame frames2',
        'main cpu2 zones2',
        'audio zones2',
        'enemies plot2',
    ]);
    const layout = laidOut(GAME, 'folded=1.t40&pinned=1.plot9&tracks=MAI');
    assert.deepEqual(summary(layout.pinned), ['enemies plot2']);
    assert.deepEqual(summary(layout.scrolled), ['game', 'main zones1']);
    assert.deepEqual(summary(laidOut(GAME, 'folded=1').scrolled), ['game']);
});

test('thousands of threads start folded, and only those in sight are handled', () => {
    const threads = Array.from({length: 5000}, (_, i) => track('zones', i, `t${i}`, 100 + i));
    const {scrolled} = laidOut(threads, 'unfolded=1.t4100');
    const {top} = scrolled.groups[4000];
    assert.deepEqual(summary({groups: groupsBetween(scrolled, top + 1, top + 70)}), [
        't3999 zones1',
        't4000 zones2',
        't4001 zones1',
    ]);
});
