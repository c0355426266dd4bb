// The timeline. Each frame is drawn from the tiles at hand, and never waits for the server.
import {element} from '../../common/dom';
import {conditionsIn} from '../conditions';
import {Listing, NO_LISTING, Track} from '../listing';
import {Range, Selection, State} from '../state';
import {Viewer} from '../viewer';
import {Camera} from './camera';
import {Flows} from './flows';
import {Headings} from './headings';
import {Motion} from './motion';
import {Overview} from './overview';
import {drawSelection, paintRows} from './paint';
import {Picker} from './picking';
import {Picture} from './picture';
import {Pointer} from './pointer';
import {levelOf, middleOf, shifted, showing, spanOf} from './range';
import {AXIS_HEIGHT, Rows} from './rows';
import {nameMatcher} from './search';
import {Theme, readTheme} from './theme';
import {Site} from './tile';
import {TileCache, TilePart} from './tile_cache';
import {Painter} from './tracks/track_type';

const LAYOUT_FIELDS = ['folded', 'unfolded', 'pinned', 'trackFilter'] as const;
const DRAWN_FIELDS = [...LAYOUT_FIELDS, 'range', 'selection', 'search', 'onlyMatches'] as const;
const SCROLL_MARGIN = 40;

export class Timeline {
    readonly camera: Camera;
    readonly rows: Rows;
    readonly motion = new Motion(this);
    readonly picker = new Picker(this);
    readonly pointer: Pointer;
    readonly overview: Overview;
    readonly element: HTMLElement;
    private readonly picture = new Picture(element('canvas'));
    private readonly scrollbar = element('div', {class: 'scrollbar', tabindex: -1}, element('div'));
    private readonly cache = new TileCache(() => this.requestFrame());
    private readonly flows: Flows;
    private readonly headings: Headings;
    private theme: Theme = readTheme(this.picture.context);
    private listing: Listing = NO_LISTING;
    private isFrameRequested = false;
    /** More has been stored than the cache's version stands for. */
    private isBehind = false;
    /** The user has changed something that no frame has shown yet. */
    private isStale = true;
    private isDimmed: (site: Site) => boolean = () => false;
    private overviewTimer = 0;
    private lastFailure = '';
    private scrollbarTop = 0;

    constructor(readonly viewer: Viewer) {
        this.camera = new Camera(viewer);
        this.rows = new Rows(viewer, this.cache);
        this.flows = new Flows(viewer, () => this.requestFrame());
        this.headings = new Headings(viewer);
        this.overview = new Overview(this.camera, this.cache);
        this.element = element(
            'div',
            {
                class: 'timeline',
                role: 'application',
                tabindex: 0,
                'aria-label': 'Timeline',
                'aria-busy': 'true',
                'aria-description': 'Press ? for the keys.',
            },
            this.headings.element,
            this.picture.canvas,
            this.scrollbar,
        );
        this.pointer = new Pointer(this, this.picture.canvas);
        this.takeSearch();
        this.scrollbar.addEventListener('scroll', () => this.takeScrollbar());
        new ResizeObserver(() => this.redraw()).observe(this.picture.canvas);
        viewer.on('state', before => this.takeState(before));
        viewer.on('listing', () => this.takeListing());
        viewer.on('reveal', selection => this.reveal(selection));
        viewer.on('stored', () => {
            this.isBehind = true;
            this.requestFrame();
        });
    }

    get height(): number {
        return this.picture.canvas.clientHeight;
    }

    /** After a change that the user made. */
    redraw(): void {
        this.isStale = true;
        this.element.setAttribute('aria-busy', 'true');
        this.requestFrame();
    }

    takeTheme(): void {
        this.theme = readTheme(this.picture.context);
        this.redraw();
    }

    scrollBy(pixels: number): void {
        if (pixels === 0) return;
        this.rows.scrollTop += pixels;
        this.redraw();
    }

    /** Moves as little as it can, and keeps the zoom. */
    bringIntoSight(selection: Selection): void {
        const {range} = this.camera;
        if (selection.end < range.start || selection.start > range.end)
            this.camera.moveTo(shifted(range, middleOf(selection) - middleOf(range)));
        if (selection.kind === 'range') return;
        const place = this.rows.locate(
            ({process, track}) =>
                process.id === selection.process &&
                track.kind === selection.kind &&
                track.key === selection.key,
            selection.row,
        );
        if (place && !place.isPinned) {
            const below = Math.max(place.bottom + SCROLL_MARGIN - this.height, 0);
            this.scrollBy(Math.min(place.top - SCROLL_MARGIN - this.rows.scrolledTop, below));
        }
    }

    private reveal(selection: Selection): void {
        this.camera.moveTo(showing(this.camera.range, selection));
        if (selection.kind !== 'range') {
            const fits = ({kind, key}: Track): boolean =>
                kind === selection.kind && key === selection.key;
            const group = this.rows.groupWith(selection.process, fits);
            const track = group?.tracks.find(fits);
            if (group && track) {
                const {folded, unfolded, trackFilter} = this.viewer.state;
                const shown = (): boolean | undefined =>
                    [...this.rows.layout.pinned.groups, ...this.rows.layout.scrolled.groups].find(
                        ({id}) => id === group.id,
                    )?.isFolded;
                this.rows.growTo(group.process, track, selection.row + 1);
                this.rows.layOut();
                if (shown() !== false) {
                    this.viewer.update({
                        folded: folded.filter(
                            id => id !== group.id && id !== String(group.process.id),
                        ),
                        unfolded: [...new Set([...unfolded, group.id])],
                        trackFilter: shown() === undefined ? '' : trackFilter,
                    });
                }
            }
        }
        this.bringIntoSight(selection);
    }

    private takeState(before: State): void {
        const {state} = this.viewer;
        if (LAYOUT_FIELDS.some(field => state[field] !== before[field])) this.rows.layOut();
        if (state.search !== before.search) this.takeSearch();
        if (
            state.runs !== before.runs ||
            DRAWN_FIELDS.some(field => state[field] !== before[field])
        )
            this.redraw();
    }

    /** Its event also comes, late, after paint() has moved it. That must not undo a key since. */
    private takeScrollbar(): void {
        const top = Math.round(this.scrollbar.scrollTop);
        if (top !== this.scrollbarTop) this.scrollBy(top - this.rows.scrollTop);
        this.scrollbarTop = top;
    }

    private takeSearch(): void {
        const {search} = this.viewer.state;
        const matches = nameMatcher(search);
        const known = new WeakMap<Site, boolean>();
        const isByName = search !== '' && !conditionsIn(search);
        this.isDimmed = site => {
            if (!isByName) return false;
            if (!known.has(site)) known.set(site, !matches(site.name));
            return known.get(site) === true;
        };
    }

    private takeListing(): void {
        const {listing} = this.viewer;
        const isSame =
            listing.store === this.listing.store && listing.origin === this.listing.origin;
        this.listing = listing;
        if (!isSame) {
            this.cache.reset(listing.origin);
            this.rows.scrollTop = 0;
        }
        this.catchUp();
        this.rows.regroup(isSame);
        this.overview.list(listing);
        this.redraw();
    }

    private catchUp(): void {
        this.isBehind = false;
        this.cache.version++;
        this.cache.storedEnd = this.camera.storedEnd = this.listing.end_ns;
    }

    private requestFrame(): void {
        if (this.isFrameRequested) return;
        this.isFrameRequested = true;
        requestAnimationFrame(() => {
            this.motion.step();
            this.isFrameRequested = false;
            this.frame();
        });
    }

    private painterOf(picture: Picture, range: Range): Painter {
        const perNs = picture.width / spanOf(range);
        return {
            picture,
            range,
            theme: this.theme,
            isDimmed: this.isDimmed,
            xOf: time => (time - range.start) * perNs,
            endOf: process =>
                process.state === 'running' ? this.camera.storedEnd : process.end_ns,
        };
    }

    /** Asks for all that the frame needs. Returns the tiles of each shown process's gaps. */
    private gather(): Map<number, TilePart[]> {
        const {range} = this.camera;
        const level = levelOf(range, Math.max(this.picture.canvas.clientWidth, 1));
        this.cache.beginFrame();
        this.rows.gather(range, level, this.height);
        const gaps = new Map<number, TilePart[]>();
        for (const process of new Set(this.rows.shown.map(({group}) => group.process))) {
            const track = process.tracks.find(({kind}) => kind === 'gaps');
            if (track)
                gaps.set(
                    process.id,
                    this.cache.parts({process, track, firstRow: 0, match: ''}, range, level),
                );
        }
        if (this.rows.shown.some(({group}) => group.tracks.some(({kind}) => kind === 'events')))
            this.flows.want(range, this.camera.storedEnd);
        return gaps;
    }

    private frame(): void {
        const {cache} = this;
        const gaps = this.gather();
        const isCurrent = cache.missing + cache.outdated === 0;
        // While following, a picture stays until the next is whole, so the end does not flicker.
        if (isCurrent || this.isStale || !this.camera.isFollowing) this.paint(gaps, isCurrent);
        if (isCurrent && this.isBehind) {
            this.catchUp();
            this.gather();
            if (cache.missing + cache.outdated === 0) this.requestFrame();
        }
        const overviewLags = this.overview.draw(this.theme, (picture, range) =>
            this.painterOf(picture, range),
        );
        window.clearTimeout(this.overviewTimer);
        if (overviewLags) this.overviewTimer = window.setTimeout(() => this.requestFrame(), 500);
        cache.fetchWanted();
        const isListed =
            this.listing !== NO_LISTING &&
            (this.viewer.state.runs.length === 0 ||
                this.viewer.state.runs.every(run => this.viewer.run(run)));
        const isWhole = this.camera.isFollowing
            ? isCurrent
            : cache.missing === 0 && !this.flows.isFetching;
        if (isWhole && isListed && !this.motion.isMoving)
            this.element.setAttribute('aria-busy', 'false');
        if (cache.failure !== this.lastFailure)
            this.viewer.emit('message', (this.lastFailure = cache.failure));
        if (this.motion.isMoving) this.requestFrame();
    }

    private paint(gaps: Map<number, TilePart[]>, isCurrent: boolean): void {
        const {range, storedEnd} = this.camera;
        const {rows, scrollbar} = this;
        this.isStale = false;
        this.picture.begin(this.theme.ground);
        const painter = this.painterOf(this.picture, range);
        paintRows(painter, rows, gaps);
        this.flows.draw(painter, rows, AXIS_HEIGHT);
        if (this.viewer.state.selection) drawSelection(painter, this.viewer.state.selection, rows);
        this.headings.show(rows);
        scrollbar.style.setProperty(
            '--content',
            `${rows.scrolledTop + rows.layout.scrolled.height}px`,
        );
        if (this.scrollbarTop !== rows.scrollTop) {
            scrollbar.scrollTop = rows.scrollTop;
            this.scrollbarTop = Math.round(scrollbar.scrollTop);
        }
        this.pointer.hover();
        Object.assign(
            this.element.dataset,
            {start: range.start, end: range.end},
            isCurrent && {storedEnd},
        );
    }
}
