import type { PublishRequest, Target } from '../../api/client';
import { excerpt, stoppedError } from '../../api/errors';
import { LIMITS } from '../../api/limits';
import type { Field } from '../../fields/field';
import { cutAtBreak } from '../../host/cutText';
import { Problem } from '../../host/problem';
import { checkBytes, gaveNothing, isBlank, toText, toTrimmed } from '../../host/values';
import { toVector } from '../../host/vector';
import type { Run } from '../operation';
import * as form from './form';
import { requireField } from './inputFields';
import { readMetadata } from './metadata';
import { hasControl, withinLimits, type Entry } from './metadataLimits';

const LONGEST_SPLIT_BYTES = 10_000_000;
/** Holds the room of the time, which is written when the message is first sent. */
const SOME_TIME = new Date(0).toISOString();

/** What one input item is to store. It is plain data, since a failed execution keeps it. */
export interface Draft {
	target: Target;
	/** One for each message. A vector without text has one empty text. */
	texts: string[];
	partBytes: number;
	vector?: number[];
	/** Without what the node adds. */
	metadata: Entry[];
	metadataChanges: string[];
	key: string;
	/** The user gave the key. */
	ownKey: boolean;
	ack: string;
	addsTime: boolean;
	/** Absent unless it is to wait until searchable. */
	waitMs?: number;
	warnings: string[];
}

/** Parts within `bytes`. They join up to `text`, but from version 1.2 none is only white space. */
async function split({ loop, parameters }: Run, text: string, bytes: number): Promise<string[]> {
	const size = Buffer.byteLength(text);
	if (size <= bytes) return [text];
	if (size > LONGEST_SPLIT_BYTES) {
		throw new Problem(
			`Text is ${size} bytes; ${form.SPLIT.label} takes up to ${LONGEST_SPLIT_BYTES}`,
			'Divide it into several items first.',
		);
	}
	const parts: string[] = [];
	let start = 0;
	await loop.each(Infinity, () => {
		const part = cutAtBreak(text.slice(start), bytes);
		if (parameters.version < 1.2 || !isBlank(part)) parts.push(part);
		return (start += part.length) < text.length;
	});
	// Half a text must not be taken for the whole by a later try.
	if (start < text.length) throw stoppedError();
	return parts;
}

function checkText(text: string, hasVector: boolean): string {
	const fix = hasVector
		? 'Shorten it. Text that comes with a vector cannot be split.'
		: `Shorten it, or turn on ${form.SPLIT.label} in Options.`;
	checkBytes(text, LIMITS.textBytes, form.TEXT.label, fix);
	return text;
}

function checkKey(key: string): void {
	checkBytes(key, LIMITS.idempotencyKeyBytes, form.KEY.label, 'Shorten it.');
	if (!hasControl(key)) return;
	throw new Problem(`${form.KEY.label} holds a newline or another control character`, 'Remove it.');
}

function fromInput(
	run: Run,
	field: Field<string | undefined>,
	item: number,
	mayBeEmpty = false,
): unknown {
	const name = field.read(run.parameters, item);
	if (name === undefined) return undefined;
	const value = requireField(run.items, item, name, field.label);
	if (!isBlank(value)) return value;
	if (mayBeEmpty) return undefined;
	throw new Problem(
		`${field.label} names "${excerpt(name)}", which is empty in this item`,
		'Fill the field, or filter such items out first.',
	);
}

function givenOrPicked(
	run: Run,
	given: Field<unknown>,
	picked: Field<string | undefined>,
	item: number,
): unknown {
	const values = [given.read(run.parameters, item), fromInput(run, picked, item)];
	if (values.includes(undefined)) return values[0] ?? values[1];
	throw new Problem(`${given.label} and ${picked.label} are both set`, 'Remove one of them.');
}

/** Beside a vector the text may be empty. A field that is not there at all is still a mistake. */
function readText(run: Run, item: number, hasVector: boolean): unknown {
	const { parameters } = run;
	const fromField = form.TEXT_SOURCE.read(parameters) === 'field';
	let text: unknown;
	if (fromField) text = fromInput(run, form.TEXT_FIELD, item, hasVector);
	else if (!hasVector) text = form.TEXT.read(parameters, item);
	else {
		text = form.TEXT.raw(parameters, item);
		const { path, label } = form.TEXT;
		if (
			text === undefined
				? parameters.isExpression(path)
				: !isBlank(text) && parameters.gaveNothing(path, text)
		)
			throw gaveNothing(label);
	}
	if (!isBlank(text)) return text;
	if (hasVector) return undefined;
	const { label } = fromField ? form.TEXT_FIELD : form.TEXT;
	throw new Problem(`${label} is empty`, `Fill in ${label}, or give a Vector in Options.`);
}

function readPartBytes({ parameters }: Run, item: number): number | undefined {
	const size = form.PART_SIZE.read(parameters, item);
	// Whoever adds only a Part Size means the text to be split.
	const splits = form.SPLIT.isSet(parameters)
		? form.SPLIT.read(parameters, item)
		: size !== undefined;
	return splits ? (size ?? LIMITS.textBytes) : undefined;
}

/** The metadata that the node writes itself. `part` counts from 1. */
function addedMetadata(part: number, parts: number, time: string | false): Entry[] {
	const added: Entry[] = [];
	if (parts > 1) added.push(['part', String(part)], ['parts', String(parts)]);
	if (time) added.push(['published_at', time]);
	return added;
}

const keyOf = (key: string, part: number, parts: number): string =>
	parts > 1 ? `${key}#${part}` : key;

/** Reads and checks an item. Nothing is sent. */
export async function readDraft(run: Run, runId: string, item: number): Promise<Draft> {
	const { parameters } = run;
	const target = run.connection(item).target(item);
	const addsTime = form.ADD_TIME.read(parameters, item);
	const rawVector = givenOrPicked(run, form.VECTOR, form.VECTOR_FIELD, item);
	const rawText = readText(run, item, rawVector !== undefined);
	const rawKey = givenOrPicked(run, form.KEY, form.KEY_FIELD, item);
	const vector =
		rawVector === undefined ? undefined : toVector(rawVector, target.dimensions, form.VECTOR.label);
	const text = rawText === undefined ? '' : toText(rawText, form.TEXT.label);
	const partBytes = readPartBytes(run, item);
	const texts =
		partBytes && !vector ? await split(run, text, partBytes) : [checkText(text, !!vector)];
	const key = rawKey === undefined ? `${runId}:${item}` : toTrimmed(rawKey, form.KEY.label);

	// The last part has the longest key and the most metadata, so what fits it fits all.
	const last = texts.length;
	checkKey(keyOf(key, last, last));
	const { entries, warnings } = readMetadata(run, item);
	const added = addedMetadata(last, last, addsTime && SOME_TIME);
	const { metadata, changes } = withinLimits(entries, added, form.FIT.read(parameters, item));
	return {
		target,
		texts,
		partBytes: partBytes ?? LIMITS.textBytes,
		vector,
		metadata,
		metadataChanges: changes,
		key,
		ownKey: rawKey !== undefined,
		ack: form.ACK.read(parameters, item),
		addsTime,
		waitMs: form.WAIT.read(parameters, item)
			? form.WAIT_LIMIT.read(parameters, item) * 1000
			: undefined,
		warnings:
			changes.length > 0
				? [...warnings, 'Some metadata was changed to fit: see "metadata_changes".']
				: warnings,
	};
}

/** The request for one part, which counts from 0. */
export function requestOf(draft: Draft & { publishedAt?: string }, part: number): PublishRequest {
	const { target, texts, vector, key, ack, addsTime, publishedAt = SOME_TIME } = draft;
	const added = addedMetadata(part + 1, texts.length, addsTime && publishedAt);
	const entries = [...draft.metadata, ...added];
	return {
		...target,
		items: [{ text: texts[part] || undefined, vector }],
		metadata: entries.length > 0 ? Object.fromEntries(entries) : undefined,
		idempotency_key: keyOf(key, part + 1, texts.length),
		ack,
	};
}
