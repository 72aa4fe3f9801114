import { createHash } from 'node:crypto';
import type { Version } from '../format';

// How a set's catalogue is kept in its namespace. A later release must still read this.
//
// No query matches everything, so a set can be listed only through messages that a known text finds.
// That text is an anchor, and is stored once as a message. An entry is a message with the anchor's
// vector, whose text is JSON. One search gives only so much, so the catalogue has numbered volumes,
// each with an anchor of its own. Anchors and entries have the metadata below.

export const CATALOGUE = 'n8n_example_catalogue';

export interface Entry {
	id: string;
	/** How many entries its writer had found. A reader that finds fewer knows that a search has left some out. */
	after: number;
	/** Versions that are about to be stored. So whatever votes is listed, also after a kill. */
	versions?: Version[];
	/** The IDs of the entries whose versions are all stored. */
	finishes?: string[];
}

export const metadataOf = (set: string, volume: number): Record<string, string> => ({
	[CATALOGUE]: set,
	volume: String(volume),
});

/** No ticket is near a handful of these, and two handfuls are not near each other. */
const WORDS = `basalt lichen oboe nebula heron quartz tundra sonnet walrus fjord saffron isotope
	gargoyle plankton zither meteor juniper obelisk narwhal fresco geyser tapir cobalt madrigal
	savanna papyrus ibis magma thistle sextant lagoon minaret otter pulsar gypsum ballad
	mangrove trireme lemur glacier sorrel neutrino totem kestrel agate prairie lute comet
	fennel ziggurat gecko monsoon pewter haiku atoll bison fossil aurora myrtle pagoda
	cicada granite eclipse bassoon`.split(/\s+/);
const WORDS_AN_ANCHOR = 10;

export function anchorOf(set: string, volume: number): string {
	const bytes = createHash('sha256').update(`${volume} ${set}`).digest();
	const chosen = Array.from(bytes, (byte) => WORDS[byte % WORDS.length]);
	return [...new Set(chosen)].slice(0, WORDS_AN_ANCHOR).join(' ');
}
