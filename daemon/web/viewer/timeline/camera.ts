// The time in sight: the state's range, or else the end of what is stored.
import {Range} from '../state';
import {Viewer} from '../viewer';
import {keptNear, middleOf, padded, shifted, showing, spanOf, zoomed} from './range';

const FIRST_LIVE_SPAN_NS = 2e9;

export class Camera {
    /** Where the picture's data ends. It lags the listing's end while tiles are on the way. */
    storedEnd = 0;
    private liveSpan = FIRST_LIVE_SPAN_NS;

    constructor(private readonly viewer: Viewer) {}

    get isFollowing(): boolean {
        return this.viewer.state.range === null && this.viewer.listing.live;
    }

    get whole(): Range {
        return padded({start: 0, end: this.storedEnd}, 0.005);
    }

    get range(): Range {
        if (!this.isFollowing) return this.viewer.state.range ?? this.whole;
        const end = Math.max(this.storedEnd, this.liveSpan);
        return {start: end - this.liveSpan, end};
    }

    moveTo(range: Range): void {
        const before = this.viewer.state.range;
        if (range.start === before?.start && range.end === before.end) return;
        if (this.viewer.listing.live) this.liveSpan = spanOf(range);
        this.viewer.update({range});
    }

    /** By a share of the view's width. */
    pan(share: number): void {
        const {range} = this;
        this.moveTo(keptNear(shifted(range, share * spanOf(range)), this.whole));
    }

    zoom(factor: number, around = middleOf(this.range)): void {
        this.moveTo(zoomed(this.range, factor, around, this.whole));
    }

    fit(target: Range): void {
        this.moveTo(spanOf(target) > 0 ? padded(target, 0.05) : showing(this.range, target));
    }

    fitAll(): void {
        this.moveTo(this.whole);
    }
}
