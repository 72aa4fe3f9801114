import type { IDataObject } from 'n8n-workflow';
import { digest } from '../api/digest';
import { isObject, type JsonObject } from '../api/json';
import { Problem } from '../host/problem';
import { FORMAT } from '../trigger/store/entries';
import type * as Today from '../trigger/store/entries';
import type { Marker } from '../trigger/store/marker';

// Turns what earlier releases stored of a trigger into today's entries: format 1 (0.1.0, in static data),
// format 2 (0.2.0) and format 3 (0.3.0). They kept no query, only a digest of it: see earlierSource.ts.

const JOURNAL_FORMATS = [2, 3, 4, 5, FORMAT];
/** Formats 4 (0.4.0) and 5 (0.5.0) lack only some optional fields, so their entries are read as they are. */
const SAME_ENTRIES_SINCE = 4;

/** The source of an earlier release. It is known once the trigger listens to the same again. */
export const EARLIER = 'earlier';
/** As `lookedBack`, it stands for whatever Look Back the form has. */
export const ANY_LOOK_BACK = '*';

/** `earlierId` is the digest by which an earlier release knew the source `EARLIER`. */
export type EarlierHead = Today.Head & { earlierId?: string };

type Pending = Pick<Today.Heard, 'id' | 'from' | 'refused'> & {
	json: Pick<Today.Heard, 'score' | 'seq' | 'lead' | 'recovered'>;
	retried?: boolean;
};
type Span = Omit<Today.Span, 'source'>;
type Gap = Span & {
	cause?: string;
	kind?: string;
	reported?: boolean;
	told?: boolean;
	unread?: boolean;
};
type Head = Pick<Today.Head, 'start' | 'closedAt' | 'lookedBack' | 'lastId'> & {
	revision?: number;
	life?: string;
	queryId?: string;
	subject?: string;
	catchUp?: boolean;
};
type Recovery = { listen?: boolean; span?: Span; ids?: string[]; idsFrom?: number };
type Line = Partial<{
	head: Head;
	coverage: { floor: number; gaps: Gap[] };
	forgottenUntil: number;
	seen: string[];
	mark: Today.Mark;
	at: number;
	read: Pending;
	started: string[];
	refused: string[];
	ended: string[];
	owed: Pending[];
	why: string;
	listed: boolean;
	report: Recovery & Pick<Today.Report, 'what' | 'details'> & { loss: string };
	id: string;
	stored: string;
	unaddressed: Recovery;
}>;

function checkFormat(format: unknown, known: number[]): void {
	if (known.includes(format as number)) return;
	throw new Problem(
		`This trigger's saved state has format ${format}, from a later n8n-nodes-semantik`,
		'Update the package. Or, to start without the state, replace the node with a copy that has another name.',
	);
}

/** What a report of 0.3.0 holds for its Retry has no source, and lists all of its IDs. */
export function recoveryAsToday(
	saved: Recovery | Today.Recovery,
	source = EARLIER,
): Today.Recovery {
	const { ids, idsFrom = 0, span, listen } = saved as Recovery;
	const debt = ids?.length
		? { key: digest(ids), count: ids.length, ids, from: idsFrom }
		: undefined;
	const today = saved as Today.Recovery;
	return {
		listen,
		span: span && { source, ...span },
		debt: today.debt ?? debt,
		source: today.source,
		isPowerless: today.isPowerless,
	};
}

function fromHead(
	head: Head,
	{ floor, gaps }: NonNullable<Line['coverage']>,
): Today.JournalEntry[] {
	const { start, closedAt, lastId, queryId = head.subject || undefined } = head;
	// Format 2 told its life by the time of its close, and counted no revisions.
	const life = head.life ?? (!queryId ? 'new' : closedAt === undefined ? 'open' : 'closed');
	const fromGap = ({ from, lostAt, to, unread, ...gap }: Gap): Today.Gap => {
		const cause = (gap.cause ?? (gap.kind === 'stop' ? 'closed' : gap.kind)) as Today.Gap['cause'];
		const asked =
			cause === 'lookBack' || cause === 'retry' ? ({ round: 1, runs: 'new' } as const) : undefined;
		const reported = gap.reported ?? gap.told;
		return { source: EARLIER, from, lostAt, to, cause, action: 'run', reported, unread, asked };
	};
	const trigger: EarlierHead = {
		start,
		revision: head.revision ?? closedAt ?? 0,
		// They wrote `closed` for a restart too, and `paused` once a minute had passed.
		life: life === 'paused' ? 'closed' : life === 'closed' ? 'shutDown' : (life as 'new' | 'open'),
		source: queryId && EARLIER,
		firstSource: queryId && EARLIER,
		earlierId: queryId,
		round: 1,
		lookedBack: head.lookedBack && ANY_LOOK_BACK,
		lastId,
	};
	return [{ gaps: gaps.map(fromGap), floor }, { trigger }];
}

/** Gives a call that turns each line of a journal, in order, into today's entries. */
export function entryReader(): (line: JsonObject) => Today.JournalEntry[] {
	let format = FORMAT;
	/** The matches that were given up and are in no report yet, and the time of the last line that had one. */
	const unlisted = new Map<string, Today.JournalEntry & { note: Today.Note }>();
	let lastAt = 0;
	const noted = (ids: string[], mark?: Today.Mark): Today.JournalEntry => ({
		noted: ids,
		note: { mark, at: lastAt, round: 0 },
	});
	const owed = (
		{ id, from, json }: Pending,
		why: string,
		reported?: boolean,
	): Today.JournalEntry => {
		const mark = why === 'notRun' ? 'notRun' : 'cut';
		const debt = { key: `${mark} ${!!reported}`, source: EARLIER, from, reported };
		const entry = {
			noted: [id],
			note: { mark, at: lastAt, round: 0, debt },
			scores: [json.score ?? null],
		};
		if (!reported) unlisted.set(id, entry as Today.JournalEntry & { note: Today.Note });
		return entry as Today.JournalEntry;
	};

	function fromEarlier(line: Line): Today.JournalEntry[] {
		lastAt = line.at ?? lastAt;
		if (line.head)
			return [{ forgottenUntil: line.forgottenUntil ?? 0 }, ...fromHead(line.head, line.coverage!)];
		if (line.seen && format === 3) return [noted(line.seen, line.mark)];
		// Format 2 marked an ID by writing "own", or a number for one that was left out, before it.
		if (line.seen) {
			return line.seen.map((text) => {
				const [, prefix, id = text] = /^(own|\d+) (.*)$/s.exec(text) ?? [];
				return noted([id], prefix === 'own' ? 'own' : prefix ? 'leftOut' : undefined);
			});
		}
		if (line.read) {
			const { id, from, json, retried: again, refused } = line.read;
			const { score, seq, lead, recovered } = json;
			const heard = {
				id,
				source: EARLIER,
				at: lastAt,
				from,
				score,
				seq,
				lead,
				recovered,
				again,
				refused,
			};
			return [{ heard }];
		}
		if (line.started) return [{ stage: 'begun', ids: line.started }];
		if (line.refused) return [{ stage: 'refused', ids: line.refused }];
		if (line.ended) {
			for (const id of line.ended) unlisted.delete(id);
			return [noted(line.ended.filter((id) => !ranWithoutText.has(id)))];
		}
		if (line.owed) {
			if (line.why === 'noText') for (const { id } of line.owed) ranWithoutText.add(id);
			return line.owed.map((match) => owed(match, line.why!, line.listed || line.why === 'noText'));
		}
		if (line.report) {
			const { loss, what, details, ids = [] } = line.report;
			const listed = ids.flatMap((id) => {
				const entry = unlisted.get(id);
				const debt = entry && { ...entry.note.debt!, key: digest(ids), reported: true };
				return entry ? [{ ...entry, note: { ...entry.note, debt } }] : [];
			});
			const today = (loss === 'noText' ? 'cut' : loss) as Today.Report['loss'];
			return [
				...listed,
				{ unsent: { ...recoveryAsToday(line.report), loss: today, what, details }, id: line.id! },
			];
		}
		if (line.unaddressed) return [{ withoutData: [recoveryAsToday(line.unaddressed)] }];
		return line.stored ? [{ stored: line.stored }] : [];
	}
	/** These ran, and Retry on their report is to run them again with their text. */
	const ranWithoutText = new Set<string>();

	return (line) => {
		if (!('format' in line))
			return format >= SAME_ENTRIES_SINCE ? [line as Today.JournalEntry] : fromEarlier(line);
		checkFormat((format = line.format as number), JOURNAL_FORMATS);
		return [];
	};
}

export function markerAsToday(marker: Marker & { journalFailed?: boolean }): Marker {
	checkFormat(marker.format, JOURNAL_FORMATS);
	if (marker.format >= SAME_ENTRIES_SINCE) return marker;
	const entries = (JSON.parse(marker.checkpoint ?? '[]') as JsonObject[]).flatMap(entryReader());
	const head = entries.findLast((entry) => 'trigger' in entry)?.trigger;
	return {
		...marker,
		revision: marker.journalFailed ? Infinity : (marker.revision ?? head?.revision ?? 0),
		lookedBack: marker.lookedBack && ANY_LOOK_BACK,
		checkpoint: marker.checkpoint && JSON.stringify(entries),
	};
}

/**
 * Takes what 0.1.0 kept out of static data. Gives its entries if it is newer than `journalUntil`,
 * the end of the journal. Each match that was read after `since` and ran is in `ids`.
 */
export function takeFormat1(
	staticData: IDataObject,
	owner: string,
	journalUntil = 0,
): Today.JournalEntry[] | undefined {
	const { state } = staticData;
	if (!isObject(state)) return undefined;
	if (state.owner === owner) checkFormat(state.version, [1]);
	delete staticData.state;
	const { subject, since, savedAt, ids } = state as {
		subject: string;
		since: number;
		savedAt: number;
		ids: string[];
	};
	if (state.owner !== owner || savedAt <= journalUntil) return undefined;
	const gaps = [{ from: since, lostAt: savedAt, cause: 'closed' }];
	return [
		{ noted: ids, note: { at: savedAt, round: 0 } },
		{ forgottenUntil: since },
		...fromHead({ start: 0, life: 'closed', queryId: subject }, { floor: since, gaps }),
	];
}
