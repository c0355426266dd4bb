// How each kind of track is drawn.
import {TrackKind} from '../../listing';
import {frames} from './frames';
import {gaps} from './gaps';
import {events, samples} from './instants';
import {cpu, fiberRuns, locks, spans, zones} from './intervals';
import {TrackType} from './track_type';
import {values} from './values';

export const TRACK_TYPES: Record<TrackKind, TrackType> = {
    gaps,
    frames,
    spans,
    cpu,
    fiber_runs: fiberRuns,
    samples,
    events,
    locks,
    zones,
    fiber: zones,
    memory: values,
    plot: values,
};
