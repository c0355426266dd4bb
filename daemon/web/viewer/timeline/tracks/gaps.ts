// Losses, deadline misses and the time that retention has trimmed.
import {mix} from '../../../common/colors';
import {countText} from '../../../common/units';
import {GapRow} from '../../details';
import {Box} from '../boxes';
import {AMBER} from '../theme';
import {Look, describeInterval, paintIntervals} from './intervals';
import {TrackType} from './track_type';

/** What was lost, by the engine's enum loss_kind. */
const LOST = [
    'zone',
    'frame mark',
    'plot value',
    'message',
    'memory event',
    'lock event',
    'flow step',
    'event',
    'sample',
];

function label(box: Box, row: GapRow): string {
    if (row === GapRow.Losses) return `${countText(box.siteId, LOST[box.detail] ?? 'event')} lost`;
    if (row === GapRow.Misses) return `deadline miss ${box.siteId}`;
    return box.detail ? 'deleted by retention' : 'retention has kept only the outline';
}

const look: Look = {
    color: (_box, {theme}, {row}) => [theme.bad, AMBER, mix(theme.card, theme.faint, 0.3)][row],
    label: (box, {row}) => label(box, row),
};

export const gaps: TrackType = {
    title: 'losses and misses',
    isOfThread: false,
    rowHeight: 14,
    paint: (painter, row) => paintIntervals({...painter, isDimmed: () => false}, row, look, 3),
    describe: (box, {row}) => describeInterval(label(box, row), box, 'gap'),
};
