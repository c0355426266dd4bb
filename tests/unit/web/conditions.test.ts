import assert from 'node:assert/strict';
import {test} from 'node:test';
import {conditionFor, conditionsIn} from '../../../daemon/web/viewer/conditions';

test('a search is split into conditions, and a name is none', () => {
    assert.equal(conditionsIn(' route=/cart  rows > 100 '), 'route=/cart\nrows > 100');
    assert.equal(conditionsIn('text=SELECT a, b* id!=7'), 'text=SELECT a, b*\nid!=7');
    for (const name of ['physics', 'operator==', 'operator=', 'vector<int>::at', ''])
        assert.equal(conditionsIn(name), null);
});

test('any value makes one condition', () => {
    const condition = conditionFor('text', 'WHERE a=1 AND "b"=*\n');
    assert.equal(condition, String.raw`text="WHERE a=1 AND \"b\"=*\n"`);
    assert.equal(conditionsIn(`${condition} id=1`), `${condition}\nid=1`);
});
