import assert from 'node:assert/strict';
import {test} from 'node:test';
import {State, stateIn, stateText} from '../../../daemon/web/viewer/state';
import {nameMatcher} from '../../../daemon/web/viewer/timeline/search';

test('the address holds all of the state, whatever the texts in it', () => {
    const odd = 'a_b*c&d=e #%+ é\n';
    const state: State = {
        runs: [3, 5],
        range: {start: -20, end: 123_456_789_012},
        selection: {
            kind: 'fiber_runs',
            process: 7,
            key: 2,
            row: 3,
            site: 9,
            detail: 1,
            name: odd,
            start: 5,
            end: 8,
        },
        search: odd,
        onlyMatches: true,
        trackFilter: odd,
        folded: ['7', '7.t12'],
        unfolded: ['7.f2'],
        pinned: ['7.plot4'],
        panel: 'sql',
        options: {sql: odd},
    };
    assert.deepEqual(stateIn(stateText(state)), state);
    assert.equal(stateText(stateIn('')), '');
});

test('a damaged address gives the usual view', () => {
    for (const text of [
        'run=x_-1',
        'range=9_3',
        'range=1',
        'range=0_Infinity',
        'selection=zones*1*2',
        'selection=what*1*2*1*1*1*1*1*a',
        '%',
    ])
        assert.deepEqual(stateIn(text), stateIn(''), text);
});

test('a search finds a part of a name, or a glob of all of it', () => {
    const names = ['Physics::run', 'draw', 'operator[]', 'a.b', 'redraw2'];
    const found = (text: string) => names.filter(nameMatcher(text));
    assert.deepEqual(found('PHYS'), ['Physics::run']);
    assert.deepEqual(found('dr*'), ['draw']);
    assert.deepEqual(found('*draw[!a-z]'), ['redraw2']);
    assert.deepEqual(found('r[]'), ['operator[]']);
    assert.deepEqual(found('?.?'), ['a.b']);
    assert.deepEqual(found('[z-a]'), []);
});
