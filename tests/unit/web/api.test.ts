import assert from 'node:assert/strict';
import {test} from 'node:test';
import {request} from '../../../daemon/web/viewer/api';

test('a request that the server would drop is refused with its cause', () =>
    assert.rejects(request('ask', {question: 'sql', sql: 'é'.repeat(11_000)}), /too long/));
