// A series over time as trends.c cuts it into slots, and the arithmetic of drawing it.
import {Part} from '../common/chart';

export interface Slot extends Part {
    place: number;
    count: number;
    least: number;
    mean: number;
    greatest: number;
    last: number;
}

/** `length` is the number of places, of which only those with a value have a slot. */
export function readSlots(data: string, length: number): Slot[] {
    return data.split(',').map(words => {
        const [place, count, least, ...rest] = words.split(' ').map(Number);
        const [mean, greatest, last] = rest.length ? rest : [least, least, least];
        return {place, count, least, mean, greatest, last,
            left: place / length, right: (place + 1) / length};
    });
}

/** A frame is in the slot where it ended, so its bar reaches back to where it began. */
export function widenToFrames(slots: Slot[], length: number, slotNs: number): Slot[] {
    return slots.map((slot, at) => ({...slot, left: Math.max(slots[at - 1]?.right ?? 0,
        (slot.place - Math.ceil(slot.greatest / slotNs)) / length)}));
}
