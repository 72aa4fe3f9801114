import type { IDataObject } from 'n8n-workflow';
import { isObject, type JsonObject } from '../../api/json';
import type { Gap } from './coverage';
import type { Entry, Head } from './entries';
import { checkFormat, type Marker } from './marker';

/** What 0.1.0 kept in static data, under `state`. */
export type Format1 = { subject: string; since: number; savedAt: number; ids: string[] };

export function readFormat1({ state }: IDataObject, owner: string): Format1 | undefined {
	if (!isObject(state) || state.owner !== owner) return undefined;
	checkFormat(state.version, [1]);
	return state as Format1;
}

/** Each match that was read after `since` and ran is in `ids`. `savedAt` is when the last one did. */
export const fromFormat1 = ({ subject, since, savedAt, ids }: Format1): Entry[] => [
	{ seen: ids, at: savedAt },
	{
		head: { start: 0, revision: 0, life: 'closed', queryId: subject },
		coverage: { floor: since, gaps: [{ from: since, lostAt: savedAt, cause: 'closed' }] },
		forgottenUntil: since,
	},
];

type Head2 = Omit<Head, 'revision' | 'life'> & { subject: string; closedAt?: number };
type Gap2 = Omit<Gap, 'cause'> & {
	kind: 'fault' | 'stop' | 'lookBack';
	told?: true;
	pace?: number;
};

/** Format 2 counted no revisions. The time of the close tells its journal and checkpoint apart as well. */
function fromHead2({ start, subject, catchUp, lookedBack, lastId, closedAt }: Head2): Head {
	const life = !subject ? 'new' : closedAt === undefined ? 'open' : 'closed';
	return { start, revision: closedAt ?? 0, life, queryId: subject, catchUp, lookedBack, lastId };
}

const fromGap2 = ({ kind, told, pace, ...rest }: Gap2): Gap => ({
	...rest,
	cause: kind === 'stop' ? 'closed' : kind,
	reported: told,
	busy: !!pace,
});

/** A line that 0.2.0 wrote. It marked an id by writing "own", or a number for one left out, before it. */
export function fromFormat2(entry: JsonObject): Entry[] {
	if ('head' in entry) {
		const { floor, gaps } = entry.coverage as { floor: number; gaps: Gap2[] };
		const coverage = { floor, gaps: gaps.map(fromGap2) };
		return [{ ...entry, head: fromHead2(entry.head as Head2), coverage } as Entry];
	}
	if (!('seen' in entry)) return [entry as Entry];
	return (entry.seen as string[]).map((text): Entry => {
		const [, prefix, id = text] = /^(own|\d+) (.*)$/s.exec(text) ?? [];
		const mark = prefix === 'own' ? 'own' : prefix ? 'leftOut' : undefined;
		return { seen: [id], at: entry.at as number, mark };
	});
}

export function fromMarker2(marker: Marker & { journalFailed?: boolean }): Marker {
	const entries = (JSON.parse(marker.checkpoint ?? '[]') as JsonObject[]).flatMap(fromFormat2);
	const revision = entries.findLast((entry) => 'head' in entry)?.head.revision ?? 0;
	return {
		...marker,
		revision: marker.journalFailed ? Infinity : revision,
		checkpoint: marker.checkpoint && JSON.stringify(entries),
	};
}
